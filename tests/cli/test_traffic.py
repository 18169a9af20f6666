from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from jaxatc.atc.generators import listed
from jaxatc.cli.parser import parse

NM_PER_DEGREE = 60.0405


@pytest.fixture
def recording(tmp_path):
    """Two flights meet head-on at 450 kt on the 180th meridian. A week later, so do two more."""
    lines = ["timestamp,icao24,callsign,latitude,longitude,altitude,groundspeed,track"]
    for pair, start_s in enumerate([0, 7 * 86_400]):
        for callsign, sense in [(f"[b]E{pair}", 1), (f"W{pair}", -1)]:
            for time_s in range(0, 601, 10):
                lon = (sense * (time_s - 300) / 8 / NM_PER_DEGREE) % 360 - 180
                stamp = np.datetime64("2024-03-01T10:00:00") + start_s + time_s
                address = f"a{pair}000{sense + 1}"
                lines.append(f"{stamp}Z,{address},{callsign},0,{lon},35000,450,{180 - 90 * sense}")
    path = tmp_path / "pairs.csv"
    path.write_text("\n".join(lines))
    return path


def test_inspect_lists_flights_as_they_enter(jaxatc_command, recording):
    found = jaxatc_command.json("inspect", recording)
    assert [(f["time_s"], f["hdg_deg"]) for f in found["flights"]] == [
        (0, 270),
        (0, 90),
        (604_800, 270),
        (604_800, 90),
    ]
    assert found["skipped"] == []
    assert "[b]E0".lower() in jaxatc_command("inspect", recording).out.lower()


def test_inspect_tells_traffic_from_instances_and_joins_files(jaxatc_command, tmp_path):
    sample = pd.read_csv(Path(__file__).parents[2] / "examples" / "recording.csv")
    (tmp_path / "day").mkdir()
    sample[::2].to_json("day/a.json", orient="records")
    sample[1::2].to_csv("day/b.csv")
    for given in (["day/a.json"], ["day"], ["day/a.json", "day/b.csv"]):
        flights = jaxatc_command.json("inspect", *given)["flights"]
        assert {flight["callsign"] for flight in flights} == set(sample.callsign)


@pytest.mark.parametrize(
    ("words", "files"),
    [
        ("direct mvp --traffic pairs.csv day", ["pairs.csv", "day"]),
        ("--traffic day direct mvp", ["day"]),
        ("--traffic day pairs.csv direct mvp", ["day", "pairs.csv"]),
        ("--traffic day --json direct mvp", ["day"]),
    ],
)
def test_policies_may_come_before_or_after_the_files(jaxatc_command, recording, words, files):
    args = parse(["evaluate", *words.split()])
    assert (args.policies, args.traffic) == (["direct", "mvp"], list(map(Path, files)))


@pytest.mark.parametrize(("command", "name"), [("inspect", "a.scn"), ("sweep", "a.toml")])
def test_an_empty_file_is_called_so(jaxatc_command, tmp_path, command, name):
    (tmp_path / name).touch()
    message = jaxatc_command.refusal(command, name)
    assert "is empty" in message and "header" not in message


@pytest.mark.parametrize("words", [["sweep"], ["evaluate", "direct", "--env", "atc-stage1"]])
def test_only_a_stopped_sweep_talks_of_going_on(jaxatc_command, words):
    with mock.patch(f"jaxatc.cli.{words[0]}.run", side_effect=KeyboardInterrupt):
        assert ("goes on" in jaxatc_command(*words, status=130).err) == (words == ["sweep"])


def test_direct_loses_separation_for_as_long_as_geometry_says(
    jaxatc_command, recording, monkeypatch
):
    # One slot is too few. The figures must not show it.
    monkeypatch.setattr(listed, "SLOT_MARGIN", 0)
    monkeypatch.setattr(listed, "SPARE_SLOTS", 1)
    (result,) = jaxatc_command.json("evaluate", "direct", "--traffic", recording)["results"]
    assert (result["flights"], result["arrived"], result["los_events"]) == (4, 4, 2)
    assert result["los_seconds"] == pytest.approx(2 * 10 / 900 * 3600, abs=0.5)
    assert result["flight_hours"] == pytest.approx(4 * 600 / 3600, rel=0.03)
    assert result["entry_delay_s"] == 0

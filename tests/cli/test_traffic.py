import numpy as np
import pytest

from jaxatc.atc.generators import listed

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

"""One small scenario, flown once, through every way out: page, pictures, table and BlueSky."""

import dataclasses
import errno
import html

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import jaxatc
from jaxatc.atc.bluesky import Simulator
from tests.atc.files.reading import read_traffic
from tests.atc.replay_page import Page

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")  # inside BlueSky

MARKUP = "=</SCRIPT><IMG/SRC=X/ONERROR=DOCUMENT.TITLE=1>"
# Two meet head-on at 60 N, where the map's north and true north part. A third climbs nearby.
SCENARIO = f"""
0:00:00>CRE {MARKUP} B744 60 -1.5 88.7 FL300 M.8
0:00:00>ADDWPT {MARKUP} 60 1.5
0:00:00>CRE WEST B744 60 1.5 271.3 FL300 M.8
0:00:00>ADDWPT WEST 60 -1.5
0:01:00>CRE HIGH B744 59.5 1 0 FL330 M.8
0:01:00>ADDWPT HIGH 60 1
0:01:00>ADDWPT HIGH 60.4 0.5 FL350
"""
HEAD_ON_LOS_S = 10 / (2 * 471.5) * 3600
MEETING_S = 45.03 / 471.5 * 3600


@pytest.fixture(scope="module")
def traffic(tmp_path_factory):
    path = tmp_path_factory.mktemp("flights") / "three.scn"
    path.write_text(SCENARIO)
    return path


@pytest.fixture(scope="module")
def replay(traffic):
    return jaxatc.replay("direct", "pretrained", traffic=traffic)


def test_the_record_holds_the_loss_and_the_instructions_that_avoid_it(replay):
    direct, pretrained = replay.episodes
    assert (direct.metrics["los_events"], pretrained.metrics["los_events"]) == (1, 0)
    assert direct.rows.los_s.sum() == pytest.approx(2 * HEAD_ON_LOS_S, abs=0.5)
    said = direct.rows[direct.rows.instruction != ""]
    assert said[["callsign", "time_s", "instruction"]].to_numpy().tolist() == [
        ["HIGH", 60, "climb FL340"],
        ["HIGH", 75, "climb FL350"],
    ]
    count = pretrained.rows.instruction.str.count(r"[^,]+").sum()
    assert count == round(3 * pretrained.metrics["instructions_per_flight"]) > 2
    observing = (pretrained.neighbours >= 0).any(1)
    np.testing.assert_allclose(pretrained.attention[observing].sum(1), 1, rtol=1e-5)
    assert direct.attention is None


def test_a_click_shows_the_attention_that_a_network_gives_each_neighbour(replay, browser, tmp_path):
    page = Page(browser, replay, tmp_path)
    page.go_to(200)
    page.click(page.pixel_of("WEST", panel=1), panel=1)
    flown = replay.episodes[1]
    (row,) = flown.rows.index[(flown.rows.callsign == "WEST") & (flown.rows.time_s == 195)]
    names = flown.chart.callsigns[flown.neighbours[row, :2]]
    assert set(names) == {MARKUP, "HIGH"}
    assert {cells[0]: cells[3] for cells in page.rows(".observed", panel=1)} == {
        name: f"{weight:.0%}" for name, weight in zip(names, flown.attention[row, :2], strict=True)
    }
    assert {len(cells) for cells in page.rows(".observed", panel=0)} == {3}


def test_a_notebook_gets_the_same_page_in_a_sandbox(replay, tmp_path):
    replay.save(tmp_path / "replay.html")
    frame = replay._repr_html_()
    assert frame.startswith('<iframe sandbox="allow-scripts"') and frame.count("<") == 2
    assert (tmp_path / "replay.html").read_text() in html.unescape(frame)


def test_pictures_show_the_loss_in_red_on_its_own_side(replay, tmp_path):
    replay.save(tmp_path / "replay.png")
    replay.save(tmp_path / "replay.gif")
    red = (np.asarray(Image.open(tmp_path / "replay.png")) == (255, 77, 77)).all(-1)
    assert [half.any() for half in np.array_split(red, 2, axis=1)] == [True, False]
    assert Image.open(tmp_path / "replay.gif").n_frames > 30


def test_aircraft_that_share_a_callsign_read_back_apart(replay, tmp_path):
    flown = replay.episodes[0]
    alike = dataclasses.replace(flown, rows=flown.rows.assign(callsign="SAME"))
    type(replay)(replay.title, [alike]).save(tmp_path / "flown.csv")
    assert [f.callsign for f in read_traffic(tmp_path / "flown.csv").flights] == ["SAME"] * 3


def test_a_failed_save_keeps_the_earlier_file_and_names_it(replay, tmp_path, monkeypatch):
    def fill_the_disk(path, *_, **__):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "replay.html").write_text("earlier")
    monkeypatch.setattr(type(tmp_path), "write_text", fill_the_disk)
    with pytest.raises(OSError, match=r"No space left.*/replay\.html"):
        replay.save(tmp_path / "replay.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_the_table_reads_back_as_the_same_flights_and_holds_no_formula(replay, traffic, tmp_path):
    type(replay)(replay.title, replay.episodes[:1]).save(tmp_path / "flown.csv")
    assert set(pd.read_csv(tmp_path / "flown.csv").callsign) == {f"'{MARKUP}", "WEST", "HIGH"}
    pairs = zip(*(read_traffic(p).flights for p in (tmp_path / "flown.csv", traffic)), strict=True)
    for flown, planned in pairs:
        for name in ("time_s", "lat", "lon", "alt_ft", "hdg_deg", "tas_kt", "exit_alt_ft"):
            assert getattr(flown, name) == pytest.approx(getattr(planned, name), abs=0.02)


@pytest.mark.parametrize("index", [0, 1])
def test_bluesky_replays_the_written_scenario(replay, index, tmp_path):
    flown = replay.episodes[index]
    type(replay)(replay.title, [flown]).save(tmp_path / "flown.scn")
    simulator = Simulator()
    simulator.tell([f"PCALL {tmp_path / 'flown.scn'}"])
    track = flown.rows[(flown.rows.callsign == "WEST") & ~flown.rows.ended][1:]
    for row in track.itertuples():
        simulator.fly(15)
        body = simulator.bodies(["WEST"], flown.chart)
        east, north = body.position_nm.east[0], body.position_nm.north[0]
        assert np.hypot(east - row.east_nm, north - row.north_nm) < 0.5
        assert body.altitude_ft[0] == pytest.approx(
            row.alt_ft, abs=400
        )  # it takes 10 s to reverse a climb
    assert simulator.losses()["los_events"] == flown.metrics["los_events"]
    assert len(read_traffic(tmp_path / "flown.scn").flights) == 3


def test_in_closed_loop_blueskys_detector_counts_the_losses(traffic):
    table = jaxatc.evaluate("direct", "pretrained", "bluesky-mvp", traffic=traffic, bluesky=True)
    assert table.los_events["direct"] == 1 and table.los_events["pretrained"] == 0
    assert table.los_seconds["direct"] == pytest.approx(HEAD_ON_LOS_S, abs=1)
    assert table.los_seconds["bluesky-mvp"] < HEAD_ON_LOS_S / 2
    assert table.arrived.tolist() == [3, 3, 3]


@pytest.mark.slow
def test_the_swiss_hour_under_three_policies_is_under_4_mb(shared_data, tmp_path):
    hour = shared_data / "adsb" / "switzerland_busy.csv"
    jaxatc.replay("direct", "mvp", "pretrained", traffic=hour).save(tmp_path / "hour.html")
    assert (tmp_path / "hour.html").stat().st_size < 4e6

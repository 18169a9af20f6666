"""The replay's page in a browser, on a recording whose geometry has a closed form."""

import dataclasses
import itertools
import json
import math
import re

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
import shapely
from selenium.webdriver import Keys

import jaxatc
from tests.atc.replay_page import Page

RED, AMBER, VIOLET, COAST = (255, 77, 77), (224, 164, 88), (180, 148, 245), (76, 134, 179)
BRIGHT = (223, 231, 239)
MARKUP = "</SCRIPT><IMG/SRC=X/ONERROR=DOCUMENT.TITLE=1>"
POLICY, STORM = "<i>weave</i>", "<b>storm</b>"
START = pd.Timestamp("2024-06-01 23:58:00", tz="UTC")
LAT, LON, NM_PER_DEG, SPEED_KT = 52.3, 4.2, 6371 / 1.852 * math.pi / 180, 450
# Two pass head-on, off the Dutch coast. Their loss is 6 s long, and a decision falls inside it.
MEETING_S, MISS_NM = 210, 4.9434
HALF_LOSS_S = 3600 * math.sqrt(5**2 - MISS_NM**2) / (2 * SPEED_KT)
CROWD = [f"CROWD{index}" for index in range(8)]


def lon_at(east_nm):
    return LON + east_nm / (NM_PER_DEG * math.cos(math.radians(LAT)))


def flight(callsign, east_nm, sense, alt_ft, entry_s=0):
    """Along a meridian, north or south, and at `LAT` after `MEETING_S`."""
    return [
        {
            "timestamp": START + pd.Timedelta(seconds=entry_s + time_s),
            "callsign": callsign,
            "latitude": LAT + sense * SPEED_KT * (time_s - MEETING_S) / 3600 / NM_PER_DEG,
            "longitude": lon_at(east_nm),
            "altitude": alt_ft,
            "groundspeed": SPEED_KT,
            "track": 90 - 90 * sense,
        }
        for time_s in range(0, 2 * MEETING_S + 1, 60)
    ]


def weave(key, step):
    """15 degrees right, and back, for ever."""
    return jnp.array([2, 0, 0]) + step.action_mask[:, 0, 3:] * jnp.array([1, 0, 0])


def write_areas(path):
    def feature(west_nm, **properties):
        ring = shapely.box(lon_at(west_nm), LAT + 0.2, lon_at(west_nm + 8), LAT + 0.35)
        return {"type": "Feature", "properties": properties, "geometry": ring.__geo_interface__}

    features = [
        feature(-22, name="RANGE", lower="FL55", upper="FL95"),
        feature(8, name=STORM, altitudeHi1=12_000, movementDir=0, movementSpd=60),
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return str(path)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("page")


@pytest.fixture(scope="module")
def replay(folder):
    flights = [
        flight(MARKUP, 0, 1, 35_000),
        flight("SOUTH", MISS_NM, -1, 35_000),
        flight("HIGH", -12, 1, 37_000),
        flight("LATE", -25, -1, 33_000, entry_s=300),
        *(flight(name, 22 + i, 1, 30_000 + 1000 * i) for i, name in enumerate(CROWD)),
    ]
    found = jaxatc.replay(
        "direct",
        {POLICY: weave},
        traffic=pd.DataFrame(itertools.chain(*flights)),
        settings={"traffic.avoid": write_areas(folder / "areas.geojson")},
    )
    return dataclasses.replace(found, title="</title><u>title</u>")


@pytest.fixture
def page(browser, replay, folder):
    yield Page(browser, replay, folder)
    assert browser.get_log("browser") == []


def test_red_lasts_as_long_as_the_loss(page):
    assert pytest.approx(3, abs=0.01) == HALF_LOSS_S
    for off_s, red in [(-10, False), (-3.5, False), (-2.5, True), (2.5, True), (3.5, False)]:
        page.go_to(MEETING_S + off_s)
        assert (page.pixels(RED) > 0) == red, off_s


def test_rings_in_a_loss_are_not_filled(page):
    page.find(".losses tbody tr", 0).click()
    ring_px = math.dist(page.pixel_of(MARKUP), page.pixel_of("SOUTH")) / 2
    assert 0 < page.pixels(RED, least_alpha=1) < math.pi * ring_px**2


def test_the_json_and_the_page_list_the_loss(page, replay):
    (loss,) = (loss for loss in replay.result()["losses"] if loss["policy"] == "direct")
    assert json.loads(json.dumps(loss)) == {
        "policy": "direct",
        "a": MARKUP,
        "b": "SOUTH",
        "start_s": pytest.approx(MEETING_S - HALF_LOSS_S, abs=0.2),
        "end_s": pytest.approx(MEETING_S + HALF_LOSS_S, abs=0.2),
        "closest_nm": pytest.approx(MISS_NM, abs=0.005),
        "closest_s": pytest.approx(MEETING_S, abs=0.2),
        "vertical_ft": 0,
    }
    ((pair, start, end, *gaps),) = page.rows(".losses", 0)
    assert (pair, gaps) == (f"{MARKUP} SOUTH", ["4.94", "0"])
    assert start in ("00:01:26", "00:01:27") and end in ("00:01:32", "00:01:33")


def test_choosing_a_loss_goes_to_its_place_and_moment_in_every_panel(page):
    page.find(".losses tbody tr", 0).click()
    assert float(page.find("#scrub").get_property("value")) == pytest.approx(MEETING_S, abs=0.2)
    size = page.find(".radar", 0).rect
    pair = shapely.LineString([page.pixel_of(MARKUP), page.pixel_of("SOUTH")])
    assert pair.centroid.coords[0] == pytest.approx((size["width"] / 2, size["height"] / 2), abs=1)
    assert "4.94 NM" in dict(page.painted(".radar", 0))
    # Weaving moves them a few miles at most.
    assert pair.distance(shapely.Point(page.pixel_of("SOUTH", panel=1))) < pair.length


def test_neighbours_have_their_distance_and_height(page):
    page.go_to(MEETING_S)
    page.click(page.pixel_of("HIGH"))
    assert page.rows(".observed", 0)[:2] == [
        [MARKUP, "12.0", "\N{MINUS SIGN}2,000"],
        ["SOUTH", f"{12 + MISS_NM:.1f}", "\N{MINUS SIGN}2,000"],
    ]


def test_a_recording_has_a_coast_coordinates_and_utc(page):
    page.go_to(MEETING_S)
    assert (page.text("#clock"), page.text("#zone")) == ("00:01:30", "2024-06-02 UTC")
    assert page.pixels(COAST, ".ground") > 100
    page.pointing(page.pixel_of("CROWD7")).perform()
    lat, lon = re.fullmatch(r"(.+)°N (.+)°E", page.text(".pointer", 0)).groups()
    assert (float(lat), float(lon)) == pytest.approx((LAT, lon_at(29)), abs=0.01)


def test_areas_show_their_names_and_levels_and_weather_moves(page):
    page.go_to(120)
    page.run("show({ view: { eastNm: -10, northNm: 15, pxPerNm: 5 } })")
    before = dict(page.painted(".radar"))
    assert {"RANGE", "FL055\N{EN DASH}FL095", STORM, "ground\N{EN DASH}FL120"} <= before.keys()
    assert page.pixels(AMBER, least_alpha=20) > 1000 < page.pixels(VIOLET, least_alpha=20)
    page.go_to(0)
    first = dict(page.painted(".radar"))
    assert first["RANGE"] == before["RANGE"]
    assert before[STORM][1] - first[STORM][1] == pytest.approx(2 * 5, abs=1)  # 2 NM south


def test_a_sector_that_is_wider_than_its_traffic_is_drawn_whole(browser, replay, tmp_path):
    flown, ring_nm = replay.episodes[0], 150 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    flown = dataclasses.replace(flown, chart=dataclasses.replace(flown.chart, sector_nm=ring_nm))
    page = Page(browser, dataclasses.replace(replay, episodes=[flown]), tmp_path)
    side_px = 300 * page.run("return panels[0].camera.view.pxPerNm")
    assert page.pixels(BRIGHT, ".ground", least_alpha=60) > 3.5 * side_px  # four sides


def test_the_timeline_tells_two_seeds_of_one_network_apart(browser, replay, tmp_path):
    runs = [
        dataclasses.replace(flown, policy=f"runs/atc-stage4/deepsets/seed-{seed}/")
        for seed, flown in enumerate(replay.episodes)
    ]
    page = Page(browser, dataclasses.replace(replay, episodes=runs), tmp_path)
    assert {"deepset…d-0", "deepset…d-1"} <= dict(page.painted("#timeline canvas", None)).keys()


@pytest.mark.parametrize("scrolled_px", [300, -1000])
def test_labels_cover_no_other_and_no_aircraft_and_none_vanishes_unsaid(page, scrolled_px):
    page.go_to(100)
    page.scroll(page.pixel_of("CROWD4"), scrolled_px)
    painted, symbols = page.painted(".radar"), page.symbols()
    boxes = [shapely.box(*box).buffer(-0.1) for _, box in painted]
    assert not any(a.intersects(b) for a, b in itertools.combinations(boxes, 2))
    assert not shapely.MultiPoint(list(symbols.values())).buffer(2).intersects(boxes).any()
    labelled = sum(bool(re.fullmatch(r"\d{3}", text)) for text, _ in painted)
    hidden = int(page.text(".unlabelled", 0).partition(" ")[0] or 0)
    assert labelled + hidden == len(symbols) > 4
    assert hidden == 0 or scrolled_px > 0


def test_zoom_keeps_the_place_under_the_pointer(page):
    page.go_to(100)
    before = page.symbols()
    page.scroll(before["CROWD0"], -300)
    after = page.symbols()
    assert after["CROWD0"] == pytest.approx(before["CROWD0"], abs=1.5)
    apart = [math.dist(each["CROWD0"], each["CROWD7"]) for each in (before, after)]
    assert apart[1] > 1.5 * apart[0]


def test_the_log_offers_every_instruction_whole_and_a_turn_has_its_angle(page, replay):
    page.go_to(10_000)
    page.find(".tab[value=log]", 1).click()
    given = (replay.episodes[1].rows.instruction != "").sum()
    assert page.text(".more", 1) == f"Show {given - len(page.rows('.log', 1))} earlier"
    page.find(".more", 1).click()
    rows = page.rows(".log", 1)
    assert len(rows) == given > 200
    assert ["23:58:00", "HIGH", "turn right 15° to heading 015"] in rows
    cells = "[...document.querySelectorAll('.log, .log td')]"
    assert page.run(f"return {cells}.filter(e => e.scrollWidth > e.clientWidth)") == []


def test_it_steps_by_decision_and_plays_in_real_time(page):
    page.go_to(20)
    seen = []
    for button in ("#forward", "#forward", "#back"):
        page.find(button).click()
        seen.append(page.text("#clock"))
    page.find("body").send_keys(Keys.ARROW_LEFT)
    assert [*seen, page.text("#clock")] == ["23:58:30", "23:58:45", "23:58:30", "23:58:15"]

    page.find("#speed option[value='1']").click()
    # The page is handed its frames, a tenth of a second apart, so that no real time matters.
    page.run("""
        let next;
        window.requestAnimationFrame = (callback) => { next = callback; return 1; };
        play.click();
        for (let frame = 0; frame <= 25; frame++) next(100 * frame);
    """)
    assert (page.text("#clock"), page.text("#play")) == ("23:58:17", "Pause")


def test_the_profile_has_both_axes(page):
    assert {"FL320", "FL360", "00:00", "00:06"} <= dict(page.painted(".profile")).keys()


def test_a_search_finds_a_flight_that_has_yet_to_enter(page):
    page.find("#search").send_keys("nobody", Keys.ENTER)
    assert page.text("#found") == "No such callsign"
    page.find("#search").send_keys(Keys.BACKSPACE * 6, "lat", Keys.ENTER)
    assert page.text("#clock") == "00:03:00"
    assert page.text(".observed .note", 0).startswith("LATE · FL330 · 450 kt · track 180°")
    page.find("#search").send_keys(Keys.ESCAPE)
    assert not page.find("#chosen").is_displayed()
    page.browser.switch_to.active_element.send_keys(Keys.ARROW_RIGHT)
    assert page.text("#clock") == "00:03:15"


def test_a_selection_outlasts_a_stray_click_its_flight_and_a_reload(page):
    page.go_to(100)
    page.click(page.pixel_of("HIGH"))
    page.click([30, 200])
    page.find(".zoom-out", 0).click()
    page.go_to(500)
    assert page.text(".observed .note", 0).startswith("HIGH left at 00:0")
    before = page.symbols()
    page.wait_for(lambda: "t=500" in page.browser.current_url)
    page.browser.refresh()
    assert (page.text("#clock"), page.text("#chosen")[2:]) == ("00:06:20", "HIGH")
    assert page.symbols() == {"LATE": pytest.approx(before["LATE"], abs=0.1)}
    page.find("body").send_keys(Keys.ESCAPE)
    assert not page.find("#chosen").is_displayed()


def test_a_garbled_address_shows_the_start(page):
    page.browser.get("about:blank")
    page.browser.get(f"{page.path.as_uri()}#t=soon&flight=99&partner=1&pxPerNm=0&speed=-1&tab=x")
    assert page.text("#clock") == "23:58:00" and len(page.symbols()) == 11
    assert not page.find("#chosen").is_displayed()


def test_the_page_explains_its_terms(page):
    assert page.text(".about", 0).startswith("No control")
    page.find("[popovertarget=key]").click()
    assert all(term in page.find("#key").text for term in ("900 ft is the 1,000 ft", "318↑330"))


def test_names_with_markup_stay_text(page):
    page.go_to(MEETING_S)
    page.find("#search").send_keys("<img", Keys.ENTER)
    assert (page.browser.title, page.text("h2", 1)) == ("</title><u>title</u>", POLICY)
    assert page.text("#chosen")[2:] == page.rows(".log", 1)[0][1] == MARKUP
    assert page.run("return document.querySelectorAll('img, u, h2 *, td *').length") == 0


def test_it_works_in_a_notebooks_frame(page, replay, tmp_path):
    (tmp_path / "notebook.html").write_text(f"<meta charset=utf-8>{replay._repr_html_()}", "utf-8")
    page.browser.get((tmp_path / "notebook.html").as_uri())
    page.browser.switch_to.frame(0)
    page.find(".losses tbody tr", 0).click()
    assert page.pixels(RED) > 0

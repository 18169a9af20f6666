"""The losses that a replay lists, and the ground under them."""

import numpy as np
import pandas as pd
import pytest
import shapely

import jaxatc
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.globe import Plane
from jaxatc.atc.files.recording import Recording
from jaxatc.atc.views.geography import graticule_nm, outlines_nm
from jaxatc.atc.views.legs import Legs
from jaxatc.atc.views.losses import find_losses


def legs_of(*rows):
    """Each row has the fields of `Legs`, but for the duration."""
    flight, start_s, climb_s, position_nm, moved_nm, alt_ft, climbed_ft = zip(*rows, strict=True)
    columns = start_s, [15] * len(rows), climb_s, position_nm, moved_nm, alt_ft, climbed_ft
    return Legs(np.array(flight), *(np.array(column, float) for column in columns))


def test_a_climb_that_levels_off_within_a_leg_starts_the_loss_and_a_pair_can_lose_twice():
    still = [(0, start_s, 15, (0, 0), (0, 0), 35_000, 0) for start_s in (0, 15, 30, 45)]
    legs = legs_of(
        *still,
        (1, 0, 10, (3, 0), (1.5, 0), 34_000, 250),  # 900 ft below after 4 s, and 3.4 NM off
        (1, 15, 15, (4.5, 0), (1.5, 0), 34_250, 0),  # 5 NM off after 5 s
        (1, 30, 15, (6, 0), (-1.5, 0), 34_250, 0),
        (1, 45, 15, (4.5, 0), (-1.5, 0), 34_250, 0),
    )
    expected = [[0, 1, 4, 20, 3.4, 4, 900], [0, 1, 40, 60, 3, 60, 750]]
    np.testing.assert_allclose(find_losses(legs, 5, 900), expected, atol=1e-3)


def test_aircraft_exactly_the_minimum_apart_lose_nothing():
    legs = legs_of(*((i, 0, 15, (0, 0), (2, 0), 35_000 + 1000 * i, 375) for i in range(2)))
    assert [len(find_losses(legs, 5, height_ft)) for height_ft in (1000, 1001)] == [0, 1]


def test_a_lone_flight_loses_nothing():
    assert find_losses(legs_of((0, 0, 15, (0, 0), (2, 0), 35_000, 0)), 5, 900).empty


def test_the_list_adds_up_to_the_simulators_own_count_when_steps_are_long():
    env = jaxatc.airspace(jaxatc.Scenario.circle(12, 40), step_s=40, wind_kt=40)
    found = jaxatc.replay("random", env=env).result()
    (totals,), losses = found["results"], pd.DataFrame(found["losses"])
    assert len(losses) == totals["los_events"] > 5
    assert (losses.end_s - losses.start_s).sum() == pytest.approx(totals["los_seconds"], abs=0.1)


@pytest.mark.parametrize(
    ("kind", "lat", "lon"),
    [
        ("coasts", 52.46, 4.55),  # IJmuiden
        ("coasts", -16.8, 179.99),  # Taveuni, on the 180th meridian
        ("borders", 47.59, 7.59),  # Basel
        ("borders", 49.0, -105.0),  # Canada's, along a parallel
    ],
)
def test_the_map_passes_through_known_places_and_holds_only_what_is_near(kind, lat, lon):
    plane = Plane(np.array([lat + 0.3]), np.array([lon - 0.3]))
    lines = shapely.MultiLineString(outlines_nm(kind, plane, 100))
    assert lines.distance(shapely.Point(plane.position_nm(np.array(lat), np.array(lon)))) < 3
    assert max(line.distance(shapely.Point(0, 0)) for line in lines.geoms) < 101


@pytest.mark.parametrize(("lat", "lon"), [(-16.6, -120.0), (65.0, 0.0), (70.0, 0.0)])
def test_a_coast_that_crosses_the_date_line_does_not_circle_the_world(lat, lon):
    assert outlines_nm("coasts", Plane(np.array(lat), np.array(lon)), 100) == []


def test_the_open_ocean_has_only_a_grid_and_that_has_no_seam():
    plane = Plane(np.array([40.0]), np.array([180.0]))
    assert outlines_nm("coasts", plane, 300) == []
    assert {"40°N", "179°E", "179°W"} <= dict(graticule_nm(plane, 300)).keys()


@pytest.mark.parametrize(
    ("first_s", "start", "start_utc_s"),
    [
        (1_717_243_200, None, 1_717_243_200),
        (1_717_243_200, "12:01", 1_717_243_260),
        (0, None, None),
    ],
)
def test_utc_is_that_of_the_first_report_flown_if_the_file_has_a_date(first_s, start, start_utc_s):
    minutes = np.arange(5)
    reports = {"timestamp": first_s + 60 * minutes, "latitude": 46 + minutes / 8, "longitude": 8}
    recording = Recording(pd.DataFrame(reports | {"callsign": "A", "altitude": 35_000}))
    assert recording.traffic(TrafficConfig(start=start)).start_utc_s == start_utc_s

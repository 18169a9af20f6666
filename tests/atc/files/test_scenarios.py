import dataclasses
import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.controllers.baselines import direct
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.scenarios import to_scenario
from jaxatc.atc.files.traffic import Flight, Traffic
from jaxatc.atc.scenario import peak_airborne
from jaxatc.core.errors import InputError
from tests.atc.files.reading import read_traffic
from tests.compiling import play_episode

RADIUS_NM = 6371 / 1.852
# 60 NM in 10 minutes.
NORTH = Flight("A", 0.0, 46.0, 8.0, 35_025.0, 0.0, 360.0, (), 35_025.0, ((47.0, 8.0),))


def north(**changes):
    return dataclasses.replace(NORTH, **changes)


def scenario_of(*flights, density=1.0):
    return to_scenario(Traffic(flights, ()), TrafficConfig(density=density))


def fly_direct(scenario):
    env = AtcEnv(lambda key: scenario, peak_airborne(scenario) + 4, AtcConfig())
    return jax.jit(lambda key: play_episode(env, direct, key, key))(jax.random.key(0))


def destination(lat, lon, course_deg, distance_nm):
    """The closed form for a great circle."""
    lat, course, arc = math.radians(lat), math.radians(course_deg), distance_nm / RADIUS_NM
    sine = math.sin(lat) * math.cos(arc) + math.cos(lat) * math.sin(arc) * math.cos(course)
    east = math.atan2(
        math.sin(course) * math.sin(arc) * math.cos(lat), math.cos(arc) - math.sin(lat) * sine
    )
    return math.degrees(math.asin(sine)), (lon + math.degrees(east) + 180) % 360 - 180


@settings(derandomize=True, deadline=None, max_examples=60)
@given(
    lat=st.floats(-89.9, 89.9) | st.sampled_from([-89.9, 89.9]),
    lon=st.floats(-180, 180) | st.just(179.9),
    course_deg=st.floats(0, 360),
)
def test_distances_and_headings_survive_the_projection_anywhere(lat, lon, course_deg):
    exit_point = destination(lat, lon, course_deg, 200)
    aside = destination(lat, lon, course_deg + 90, 200)
    scenario = scenario_of(
        north(lat=lat, lon=lon, hdg_deg=course_deg, path=(exit_point,)),
        north(lat=aside[0], lon=aside[1], path=(exit_point,)),
    )
    east_nm, north_nm = scenario.waypoints_nm[0, -1] - scenario.position_nm[0]
    assert math.hypot(east_nm, north_nm) == pytest.approx(200, rel=1e-3)
    off_deg = math.degrees(math.atan2(east_nm, north_nm)) - scenario.heading_deg[0]
    assert abs((off_deg + 180) % 360 - 180) < 0.1


def test_x_is_east_and_y_is_north_and_routes_are_padded():
    scenario = scenario_of(north(lat=0, path=((1, 8),)), north(lat=0, path=((0, 9), (1, 9))))
    legs_nm = scenario.waypoints_nm - scenario.position_nm[:, None]
    np.testing.assert_allclose(legs_nm, [[[0, 60], [0, 60]], [[60, 0], [60, 60]]], atol=0.1)
    assert {leaf.dtype for leaf in jax.tree.leaves(scenario)} == {np.dtype("float32")}


def test_density_shrinks_entry_times_and_raises_the_peak():
    flights = [north(time_s=time_s) for time_s in (1000, 0, 500)]
    assert scenario_of(*flights, density=2).entry_time_s.tolist() == [0, 250, 500]
    assert [peak_airborne(scenario_of(*flights, density=d)) for d in (0.5, 1, 2)] == [1, 2, 3]


@pytest.mark.parametrize(
    ("alt_ft", "exit_alt_ft", "cleared_exit_floor_ceiling"),
    [
        (35_025, 36_600, (35_000, 37_000, 34_000, 38_000)),
        (35_025, 2_000, (35_000, 22_000, 21_000, 36_000)),  # 535 s at 25 ft/s
        (300, -700, (1_000, 1_000, 1_000, 2_000)),
    ],
)
def test_levels_are_the_nearest_within_reach(alt_ft, exit_alt_ft, cleared_exit_floor_ceiling):
    s = scenario_of(north(alt_ft=alt_ft, exit_alt_ft=exit_alt_ft))
    levels_ft = (s.cleared_level_ft[0], s.exit_level_ft[0], s.floor_ft, s.ceiling_ft)
    assert (s.altitude_ft[0], levels_ft) == (alt_ft, cleared_exit_floor_ceiling)


def test_traffic_too_wide_or_too_long_is_refused():
    with pytest.raises(InputError, match="too wide for a flat map: FAR"):
        scenario_of(NORTH, NORTH, north(callsign="FAR", lon=-74, path=((47, -74),)))
    with pytest.raises(InputError, match="over 31 days"):
        scenario_of(NORTH, north(time_s=3e6))


def test_short_steep_and_misaligned_flights_all_arrive():
    rng = np.random.default_rng(0)
    flights = [
        north(
            time_s=rng.uniform(0, 6000),
            alt_ft=rng.uniform(0, 40_000),
            exit_alt_ft=rng.uniform(0, 40_000),
            hdg_deg=rng.choice([0, rng.uniform(0, 360)]),
            tas_kt=rng.uniform(100, 620),
            path=(destination(46, 8, 0, 2 + rng.exponential(10)),),
        )
        for _ in range(200)
    ]
    assert fly_direct(scenario_of(*flights))["arrived"] == len(flights)


@pytest.mark.parametrize("density", [1, 2])
def test_every_swiss_flight_arrives_under_direct(shared_data, density):
    traffic = read_traffic(shared_data / "adsb/switzerland_busy.csv")
    totals = fly_direct(to_scenario(traffic, TrafficConfig(density=density)))
    assert totals["arrived"] == len(traffic.flights)
    assert totals["los_events"] > 0

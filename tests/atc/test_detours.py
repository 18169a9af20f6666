"""Flights that are sent round areas, and flights that are not."""

import json
import math

import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc import Area, Scenario
from jaxatc.atc.rules.clearances import Lateral

KT = 360  # a mile in ten seconds


def box(west, south, east, north, **more):
    return Area([[west, south], [east, south], [east, north], [west, north]], **more)


def across(*avoid, route=((50, 0),), **more):
    return Scenario.of([[-50, 0]], [route], KT, avoid=avoid, **more)


CUP = [[-20, -20], [10, -20], [10, 20], [-20, 20], [-20, 15], [5, 15], [5, -15], [-20, -15]]
CASES = {
    "box": across(box(-10, -10, 10, 20)),
    "cup": across(Area(CUP)),
    "below": across(box(-10, -10, 10, 20, ceiling_ft=30_000)),
    "covered waypoint": across(box(-10, -10, 10, 20), route=((0, 0), (50, 0))),
    "short way closed": across(box(-10, -10, 10, 20), sector=box(-60, -9, 60, 40).ring_nm),
    "storm": across(box(-10, -30, 10, -2, velocity_kt=(0, 36))),
    "two boxes": across(box(-10, -10, 10, 20), box(-5, -40, 5, -5)),
    "waypoint at the wall": across(box(-10, -10, 10, 20), route=((-12, 0), (50, 0))),
    "starts inside": across(box(-70, -40, 0, 6)),
}


def round_the_areas(key, step):
    resumes = step.action_mask[:, 0, Lateral.RESUME]
    return jnp.zeros((len(resumes), 3), int).at[:, 0].set(Lateral.RESUME * resumes)


@pytest.fixture(scope="module")
def scores():
    env = jaxatc.airspace(list(CASES.values()))
    table = jaxatc.evaluate("direct", {"round": round_the_areas}, env=env, per_scenario=True)
    return table.assign(case=2 * list(CASES)).reset_index().set_index(["policy", "case"])


@pytest.mark.parametrize(
    ("case", "inside_nm"), [("box", 20), ("cup", 5), ("below", 0), ("storm", 20), ("two boxes", 20)]
)
def test_direct_flies_through_and_pays_for_it(scores, case, inside_nm):
    flown = scores.loc["direct", case]
    assert flown.area_seconds == pytest.approx(10 * inside_nm, abs=0.1)
    assert flown.mean_return == pytest.approx(500 - 120 * 10 * inside_nm / 60, abs=0.3)


@pytest.mark.parametrize(
    ("case", "shortest_nm"),
    [
        ("box", 20 + 2 * math.hypot(40, 10)),
        ("cup", math.hypot(30, 20) + 30 + math.hypot(40, 20)),
        ("covered waypoint", 20 + 2 * math.hypot(40, 10)),
        ("short way closed", 20 + 2 * math.hypot(40, 20)),
        ("two boxes", 20 + 2 * math.hypot(40, 20)),
    ],
)
def test_one_instruction_gives_about_the_shortest_way_round(scores, case, shortest_nm):
    flown = scores.loc["round", case]
    assert (flown.area_seconds, flown.arrived, flown.instructions_per_flight) == (0, 1, 1)
    assert flown.outside_seconds < 0.1
    assert shortest_nm < 100 * (1 + flown.extra_distance) < shortest_nm + 4


def test_a_drifting_storm_is_passed(scores):
    assert scores.loc["round", "storm"][["area_seconds", "arrived"]].tolist() == [0, 1]


def test_an_area_below_needs_no_instruction(scores):
    assert scores.loc["round", "below"].instructions_per_flight == 0


def test_the_competitions_reference_marks(shared_data):
    listed = json.loads((shared_data / "competition/scenarios.json").read_text())["scenarios"]
    scenarios = [
        Scenario.of(
            each["start"],
            np.array(each["goal"])[:, None],
            296,
            sector=each["sector"],
            avoid=[Area(obstacle["ring"]) for obstacle in each["obstacles"]],
        )
        for each in listed
    ]
    env = jaxatc.airspace(scenarios, step_s=10, arrival_radius_nm=5 / 1.852, hold_entries=False)
    straight = jaxatc.evaluate("direct", env=env).iloc[0]
    assert straight.area_seconds / 1000 == pytest.approx(119.2, abs=0.2)
    assert (straight.arrived, straight.entry_delay_s) == (1000, 0)
    assert straight.outside_seconds < 1
    # A flight ends with its step, on average half a step after it comes within reach.
    assert 3.6 * straight.flight_hours == pytest.approx(849 + 5, abs=1)


def test_a_flight_turns_before_a_waypoint_at_a_wall_and_leaves_an_area_by_its_nearest_edge(scores):
    assert scores.loc["round", "waypoint at the wall"].area_seconds == 0
    # 6 NM to the edge, and a quarter turn of 4 NM radius, against 50 NM to the nearest corner.
    assert 60 < scores.loc["round", "starts inside"].area_seconds < 95

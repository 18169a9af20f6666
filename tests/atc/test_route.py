import itertools
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.atc.flying import eastbound, fly
from tests.atc.reference import LEFT, RIGHT, Plan, towards

# v^2 / (g tan 25 degrees) at 480 kt.
TURN_RADIUS_NM = 7.2


def test_waypoints_are_passed_in_order():
    route = ((40.0, 0.0), (40.0, 40.0), (0.0, 40.0), (-30.0, 70.0))
    flown = fly([Plan((0.0, 0.0), route)])
    distances = np.linalg.norm(flown.track()[:, None, :2] - np.array(route), axis=-1)
    assert (distances.min(0) < 4.1).all()  # the reach, plus the last step, which is not seen
    assert (np.diff(distances.argmin(0)) > 0).all()
    assert flown.totals["arrived"] == 1
    planned_nm = sum(math.dist(*leg) for leg in itertools.pairwise([(0, 0), *route]))
    assert flown.totals["planned_nm"] == pytest.approx(planned_nm)


def test_passing_over_the_exit_on_an_earlier_leg_does_not_end_the_flight():
    flown = fly([Plan((0.0, 0.0), ((60.0, 0.0), (60.0, 40.0), (20.0, 0.0)))])
    assert flown.track()[:, 1].max() > 35
    assert flown.totals["arrived"] == 1


@pytest.mark.parametrize("spacing_nm", [0.0, 0.5, 3.0])
def test_close_waypoints_along_a_line_are_flown_straight_through(spacing_nm):
    route = (*((21.0 + spacing_nm * n, 0.0) for n in range(7)), (81.0, 0.0))
    totals = fly([Plan((0.0, 0.0), route)]).totals
    assert totals["extra_nm"] == pytest.approx(0, abs=0.1)
    assert totals["arrived"] == 1


@pytest.mark.parametrize(
    "waypoint",
    [(-30.0, 0.0), (-4.0, 0.0), (0.0, TURN_RADIUS_NM), (0.0, -4.0), (3.0, 4.0), (-3.0, 10.0)],
)
def test_a_waypoint_behind_or_inside_the_turning_circle_is_reached_within_one_loop(waypoint):
    totals = fly([Plan((0.0, 0.0), (waypoint,), heading_deg=90.0)]).totals
    assert totals["arrived"] == 1
    assert totals["extra_nm"] < (2 * math.pi + 2) * TURN_RADIUS_NM


@settings(derandomize=True, database=None, deadline=None, max_examples=25)
@given(st.integers(3, 30), st.integers(0, 359), st.integers(200, 560), st.integers(-3, 3))
def test_any_exit_is_reached_under_any_standing_turn(distance_nm, bearing_deg, speed_kt, turns):
    exit_nm = tuple(distance_nm * towards(bearing_deg))
    actions = {(step, 0): (RIGHT if turns > 0 else LEFT, 0, 0) for step in range(abs(turns))}
    flown = fly([Plan((0.0, 0.0), (exit_nm,), speed_kt, heading_deg=0.0)], actions)
    assert flown.totals["arrived"] == 1


@pytest.mark.parametrize(("side", "north"), [(LEFT, 1), (RIGHT, -1)])
def test_a_full_turn_that_is_never_cancelled_still_arrives(side, north):
    flown = fly([eastbound(121.0)], {(step, 0): (side, 0, 0) for step in range(3)})
    assert (north * flown.track()[:, 1]).max() > 20
    assert flown.totals["arrived"] == 1
    # A spiral at 45 degrees to its centre is sqrt(2) times as long as the radius.
    assert 0.25 < flown.totals["extra_nm"] / 121 < math.sqrt(2) - 1

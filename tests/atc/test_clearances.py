import numpy as np
import pytest

from tests.atc.flying import eastbound, fly
from tests.atc.reference import (
    DOWN,
    FASTER,
    LEFT,
    RESUME,
    RIGHT,
    SLOWER,
    UP,
    bearing_deg,
    signed_deg,
)

FAR = eastbound(201.0)


def repeated(action, times):
    return {(step, 0): action for step in range(times)}


def offset_deg(flown, step):
    x, y, _, heading, _ = flown.bodies[step, 0]
    return signed_deg(heading - bearing_deg((x, y), FAR.route[0]))


@pytest.mark.parametrize(
    ("side", "times", "expected_deg"), [(RIGHT, 1, 15), (LEFT, 2, -30), (RIGHT, 6, 45)]
)
def test_turns_add_up_to_45_degrees_off_the_course(side, times, expected_deg):
    flown = fly([FAR], repeated((side, 0, 0), times))
    assert [offset_deg(flown, step) for step in (10, 30)] == pytest.approx(
        [expected_deg] * 2, abs=1
    )


def test_resume_cancels_the_whole_turn():
    flown = fly([FAR], repeated((LEFT, 0, 0), 3) | {(10, 0): (RESUME, 0, 0)})
    assert offset_deg(flown, 15) == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize(("choice", "factor"), [(FASTER, 1.1), (SLOWER, 0.9)])
def test_speed_stays_within_a_tenth_of_the_plan(choice, factor):
    assert fly([FAR], repeated((0, choice, 0), 8)).track()[-1, 4] == pytest.approx(480 * factor)


@pytest.mark.parametrize(("choice", "sign"), [(UP, 1), (DOWN, -1)])
def test_levels_change_at_1500_feet_a_minute_and_stay_in_the_band(choice, sign):
    altitude_ft = fly([FAR], repeated((0, 0, choice), 8)).track()[:, 2]
    climbed_ft = np.minimum(375 * np.arange(len(altitude_ft)), 3000)
    np.testing.assert_allclose(altitude_ft, 33_000 + sign * climbed_ft)


def test_each_kind_given_is_one_instruction():
    actions = {(0, 0): (LEFT, FASTER, UP), (5, 0): (RESUME, 0, DOWN), (9, 0): (0, SLOWER, 0)}
    assert fly([FAR], actions).totals["instructions"] == 6


def test_direct_gives_only_the_level_changes_of_the_plan():
    totals = fly([eastbound(exit_ft=36_000.0), eastbound(y=20.0, exit_ft=32_000.0)]).totals
    assert (totals["instructions"], totals["arrived"]) == (3 + 1, 2)

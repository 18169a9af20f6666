"""Separation minima, entries, arrivals and reversals under their settings."""

import pytest

from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import Plan

OTHER = {"los_radius_nm": 3, "los_height_ft": 1900, "hold_entries": False, "arrival_radius_nm": 9}


@pytest.mark.parametrize(
    ("beside_nm", "above_ft", "seconds"),
    [(0, 0, 6 / 960 * 3600), (1.8, 1000, 4.8 / 960 * 3600), (3.1, 0, 0), (0, 2000, 0)],
)
def test_a_loss_is_counted_at_the_minima_that_are_set(beside_nm, above_ft, seconds):
    first = eastbound()
    other = westbound(y=beside_nm, altitude_ft=first.altitude_ft + above_ft)
    totals = fly([first, other], **OTHER).totals
    assert totals["los_seconds"] == pytest.approx(seconds, abs=0.05)
    assert totals["los_events"] == (seconds > 0)


def test_a_flight_that_is_not_held_may_enter_in_a_loss_which_counts_once():
    totals = fly([eastbound(), eastbound(y=1.0)], **OTHER).totals
    assert (totals["entry_delay_s"], totals["los_events"], totals["flights_with_los"]) == (0, 1, 2)


def test_only_the_exit_is_reached_from_the_arrival_radius():
    plan = Plan((0.0, 0.0), ((31.0, 0.0), (31.0, 40.0)))
    track = fly([plan], **OTHER).track()
    assert track[track[:, 1] < 0.01, 0].max() >= 29 and 29 <= track[-1, 1] < 31


@pytest.mark.parametrize(
    ("first", "then", "steps_later", "reversals"),
    [
        ((0, 0, 1), (0, 0, 2), 4, 1),
        ((0, 0, 1), (0, 0, 2), 5, 0),
        ((1, 1, 0), (3, 2, 0), 1, 2),
        ((1, 0, 0), (1, 0, 2), 1, 0),
    ],
)
def test_a_reversal_undoes_an_instruction_of_the_last_minute(first, then, steps_later, reversals):
    flown = fly([eastbound()], {(0, 0): first, (steps_later, 0): then}, **OTHER)
    assert flown.totals["reversals"] == reversals

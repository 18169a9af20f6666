import dataclasses

import numpy as np
import pytest

from tests.atc import reference
from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import FASTER, RIGHT, UP, Plan


def test_an_entry_in_a_loss_is_held_until_the_other_is_five_miles_on():
    flown = fly([eastbound(), eastbound()])
    assert [flown.steps_of(flight)[0] for flight in (0, 1)] == [0, 3]
    assert flown.track(1)[0, :2] == pytest.approx([0, 0])
    assert (flown.totals["entry_delay_s"], flown.totals["los_events"]) == (45, 0)


def test_held_entries_keep_their_order():
    flown = fly([eastbound()] * 3)
    assert [flown.steps_of(flight)[0] for flight in range(3)] == [0, 3, 6]
    assert (flown.totals["entry_delay_s"], flown.totals["arrived"]) == (45 + 90, 3)


def test_a_held_entry_does_not_hold_up_others():
    flown = fly([eastbound(), eastbound(), eastbound(y=20.0)])
    assert flown.steps_of(2)[0] == 0


def test_an_entry_on_another_level_is_not_held():
    assert fly([eastbound(), eastbound(altitude_ft=34_000.0)]).totals["entry_delay_s"] == 0


@pytest.mark.parametrize(("loss_in_s", "held"), [(58, True), (62, False)])
def test_an_entry_is_held_only_within_a_minute_of_a_loss(loss_in_s, held):
    totals = fly([eastbound(), westbound(5 + 960 * loss_in_s / 3600)]).totals
    assert (totals["entry_delay_s"] > 0, totals["los_events"]) == (held, 0 if held else 1)


def test_an_entry_is_held_for_traffic_cleared_to_its_level():
    above = eastbound(altitude_ft=34_000.0, time_s=15.0)
    plans = [eastbound(), dataclasses.replace(above, start=(2.0, 0.0))]
    assert fly(plans, {}).totals["entry_delay_s"] == 0
    totals = fly(plans, {(0, 0): (0, 0, UP)}).totals
    assert totals["entry_delay_s"] > 0
    assert totals["los_events"] == 0


@pytest.mark.parametrize("time_s", [1.0, 14.0, 15.0, 37.5])
def test_an_entry_between_steps_keeps_its_timing(time_s):
    flown = fly([eastbound(time_s=time_s)])
    clock_s = 15.0 * np.array(flown.steps_of(0))
    assert 0 <= clock_s[0] - time_s < 15
    np.testing.assert_allclose(flown.track()[:, 0], 480 * (clock_s - time_s) / 3600, atol=1e-3)
    assert flown.totals["entry_delay_s"] == 0


def test_an_empty_sky_is_not_the_end_while_flights_are_to_come():
    flown = fly([eastbound(11.0, time_s=150.0 * n) for n in range(12)], slots=4)
    assert not any(flown.done[:-1])
    assert flown.done[-1]
    assert flown.totals["arrived"] == 12


def test_a_night_with_no_traffic_is_skipped_without_moving_the_next_entry():
    flown = fly([eastbound(11.0), eastbound(11.0, time_s=40_000.0)])
    assert flown.steps_of(1)[0] == flown.steps_of(0)[-1] + 2
    assert flown.track(1)[0, 0] == pytest.approx(480 * (-40_000 % 15) / 3600, abs=1e-3)
    assert flown.totals["entry_delay_s"] == 0


@pytest.mark.parametrize("controller", ["direct", "random"])
def test_reused_slots_give_the_same_episode_as_a_slot_for_each_flight(controller):
    wave = reference.busy_sector(0, flights=4, spread_s=30.0)
    plans = [
        dataclasses.replace(plan, time_s=plan.time_s + 1500 * n) for n in range(3) for plan in wave
    ]
    decide = reference.direct if controller == "direct" else reference.at_random(0)
    actions = reference.simulate(plans, decide).actions
    few, many = fly(plans, actions, slots=4), fly(plans, actions)
    assert many.totals["los_events"] > 0
    assert few.totals == pytest.approx(many.totals, rel=1e-4, abs=1e-3)
    for flight in range(12):
        np.testing.assert_allclose(few.track(flight), many.track(flight), atol=1e-2)
        assert few.return_of(flight) == pytest.approx(many.return_of(flight), abs=1e-2)


def test_a_flight_with_no_slot_waits_and_inherits_nothing():
    plans = [eastbound(31.0, y=20.0 * n) for n in range(4)] + [Plan((0.0, -50.0), ((31.0, -50.0),))]
    flown = fly(plans, {(0, n): (RIGHT, FASTER, UP) for n in range(4)}, slots=4)
    first_step = flown.steps_of(4)[0]
    assert first_step == flown.steps_of(0)[-1] + 1
    assert flown.totals["entry_delay_s"] == 15 * first_step
    assert flown.totals["steps_short_of_slots"] == first_step
    assert flown.return_of(4) == pytest.approx(500, abs=0.01)
    assert flown.term("award", 0) == 500

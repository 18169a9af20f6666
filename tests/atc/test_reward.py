import pytest

from jaxatc.atc.config import AtcConfig
from tests.atc import reference
from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import DOWN, FASTER, LEFT, RESUME, SLOWER, UP

COSTS = AtcConfig()


def charged(flown, flight=0):
    return {name for name in flown.earned[0, flight] if flown.term(name, flight) < -0.01}


@pytest.mark.parametrize("length_nm", [21.0, 150.0])
def test_a_perfect_lone_flight_earns_500_whatever_its_length(length_nm):
    flown = fly([eastbound(length_nm)])
    assert flown.return_of() == pytest.approx(500, abs=0.02)
    assert flown.totals["arrived"] == 1


def test_both_aircraft_pay_for_a_loss_and_a_bystander_does_not():
    flown = fly([eastbound(), westbound(), eastbound(y=30.0)])
    expected = COSTS.los_event_cost + COSTS.los_cost_per_minute * 60 * 10 / 960
    for flight in (0, 1):
        assert flown.term("los", flight) == pytest.approx(-expected, abs=0.02)
        assert charged(flown, flight) == {"los", "conflict"}
    assert flown.return_of(2) == pytest.approx(500, abs=0.02)


def test_a_predicted_conflict_costs_until_a_clearance_resolves_it():
    flown = fly([eastbound(), westbound()], {(9, 0): (0, 0, UP)})
    assert flown.earned[8, 1]["conflict"] < 0
    assert all(flown.earned[step, 1]["conflict"] == 0 for step in flown.steps_of(1)[9:])
    assert flown.totals["los_events"] == 0


def test_resolving_a_conflict_pays_better_than_flying_through_it():
    plans = [eastbound(), westbound()]
    resolved = fly(plans, {(4, 0): (0, 0, UP), (20, 0): (0, 0, DOWN)})
    assert resolved.totals["arrived"] == 2
    assert fly(plans).return_of() < resolved.return_of() < 500


def test_a_detour_costs_its_extra_miles_and_its_instructions():
    script = {(0, 0): (LEFT, 0, 0), (1, 0): (LEFT, 0, 0), (12, 0): (RESUME, 0, 0)}
    in_turn = iter([script.get((step, 0), reference.NOTHING) for step in range(100)])
    extra_nm = reference.simulate([eastbound()], lambda _: next(in_turn)).totals["extra_nm"]
    flown = fly([eastbound()], script)
    assert extra_nm > 2
    assert flown.term("detour") == pytest.approx(-COSTS.detour_cost_per_nm * extra_nm, rel=0.01)
    assert flown.term("instruction") == pytest.approx(-3 * COSTS.instruction_cost)
    assert charged(flown) == {"detour", "instruction"}


def test_each_notch_off_the_planned_speed_can_be_charged_by_the_minute():
    slowed = {(0, 0): (0, SLOWER, 0), (1, 0): (0, SLOWER, 0)}
    flown = fly([eastbound()], slowed, off_speed_cost_per_minute=4)
    assert [flown.earned[step, 0]["detour"] for step in range(3)] == pytest.approx(
        [-1, -2, -2], abs=0.01
    )


@pytest.mark.parametrize("choice", [FASTER, SLOWER])
def test_a_change_of_speed_alone_never_pays(choice):
    assert fly([eastbound()], {(0, 0): (0, choice, 0)}).return_of() < 500


@pytest.mark.parametrize("exit_ft", [32_000.0, 34_000.0, 36_000.0])
def test_leaving_at_the_wrong_level_is_no_arrival_and_never_pays(exit_ft):
    plans = [eastbound(exit_ft=exit_ft)]
    stayed, complied = fly(plans, {}), fly(plans)
    assert (stayed.totals["flights"], stayed.totals["arrived"]) == (1, 0)
    assert complied.totals["arrived"] == 1
    assert stayed.term("missed_exit") == pytest.approx(-COSTS.missed_exit_cost)
    assert charged(stayed) == {"missed_exit", "off_level"}
    assert stayed.return_of() < complied.return_of()
    assert sum(stayed.learned.values()) < sum(complied.learned.values())


def test_being_cleared_to_the_exit_level_too_late_is_no_arrival():
    plans = [eastbound(exit_ft=34_000.0)]
    last_step = fly(plans, {}).steps_of(0)[-1]
    assert fly(plans, {(last_step, 0): (0, 0, UP)}).totals["arrived"] == 0
    assert fly(plans, {(last_step - 2, 0): (0, 0, UP)}).totals["arrived"] == 1


def test_being_off_the_exit_level_costs_more_near_the_exit():
    flown = fly([eastbound(151.0, exit_ft=34_000.0)], {})
    last_step = flown.steps_of(0)[-1]
    assert flown.earned[last_step - 2, 0]["off_level"] < flown.earned[0, 0]["off_level"] <= 0


def test_a_flight_that_runs_out_of_time_is_counted_but_does_not_arrive():
    # Seven legs of 5 NM, each back the way it came, take a loop apiece.
    route = tuple((5.0 * (n % 2), 0.0) for n in range(1, 8))
    flown = fly([reference.Plan((0.0, 0.0), route)])
    assert (flown.totals["flights"], flown.totals["arrived"]) == (1, 0)
    assert {"missed_exit", "detour"} <= charged(flown)


def test_no_cost_is_ever_a_gain_under_random_actions():
    plans = reference.busy_sector(0)
    flown = fly(plans, reference.simulate(plans, reference.at_random(0)).actions)
    for name in flown.earned[0, 0].keys() - {"award"}:
        per_flight = [flown.term(name, flight) for flight in range(len(plans))]
        assert min(per_flight) < 0, name
        assert max(per_flight) <= 0.01, name


def test_the_learning_reward_leaves_out_the_award():
    assert max(map(abs, fly([eastbound()]).learned.values())) < 1e-3

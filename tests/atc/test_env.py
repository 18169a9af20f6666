"""Whole episodes against the slow reference."""

import functools

import jax
import numpy as np
import pytest

from jaxatc.core.compiling import compiler_options
from tests.atc import reference
from tests.atc.flying import fly

CASES = [(controller, seed) for controller in ("direct", "random") for seed in (0, 1, 2)]


@functools.cache
def both(controller, seed, **options):
    plans = reference.busy_sector(seed)
    decide = reference.direct if controller == "direct" else reference.at_random(seed)
    expected = reference.simulate(plans, decide, options.get("step_s", 15.0))
    return fly(plans, None if controller == "direct" else expected.actions, **options), expected


def assert_same_tracks(flown, expected):
    assert flown.bodies.keys() == expected.bodies.keys()
    error = np.array([flown.bodies[when] - body for when, body in expected.bodies.items()])
    assert np.hypot(error[:, 0], error[:, 1]).max() < 0.05
    assert np.abs(error[:, 2]).max() < 0.1
    assert np.abs(reference.signed_deg(error[:, 3])).max() < 0.5
    assert np.abs(error[:, 4]).max() < 0.01


def assert_same_counts(flown, expected):
    exact = "flights los_events flights_with_los arrived instructions entry_delay_s flight_s"
    names = exact.split()
    assert {n: flown.totals[n] for n in names} == {n: expected.totals[n] for n in names}


@pytest.mark.parametrize(("controller", "seed"), CASES)
def test_trajectories_match_the_reference(controller, seed):
    assert_same_tracks(*both(controller, seed))


@pytest.mark.parametrize(("controller", "seed"), CASES)
def test_counts_match_the_reference(controller, seed):
    assert_same_counts(*both(controller, seed))


@pytest.mark.parametrize(("controller", "seed"), CASES)
def test_seconds_of_loss_match_the_reference(controller, seed):
    flown, expected = both(controller, seed)
    # A step is checked as a straight line, so each end of a loss may be a little out.
    slack_s = 2.0 * expected.totals["los_events"]
    assert flown.totals["los_seconds"] == pytest.approx(expected.totals["los_seconds"], abs=slack_s)


@pytest.mark.parametrize(("controller", "seed"), CASES)
def test_distances_match_the_reference(controller, seed):
    flown, expected = both(controller, seed)
    planned_nm = expected.totals["planned_nm"]
    assert flown.totals["planned_nm"] == pytest.approx(planned_nm, rel=1e-5)
    slack_nm = 5e-4 * planned_nm
    extra_nm = pytest.approx(expected.totals["extra_nm"], abs=slack_nm)
    assert flown.totals["extra_nm"] == extra_nm


@pytest.mark.parametrize("seed", [0, 1, 2])
def test_action_masks_match_the_reference(seed):
    flown, expected = both("random", seed)
    assert flown.legal == expected.legal


@pytest.mark.parametrize("controller", ["direct", "random"])
def test_the_compared_episodes_have_losses_holds_and_arrivals(controller):
    totals = [both(*case)[1].totals for case in CASES if case[0] == controller]
    for name in ("los_events", "entry_delay_s", "arrived", "instructions"):
        assert sum(total[name] for total in totals) > 0, name


def test_the_optimised_step_matches_the_reference_too():
    options = compiler_options() | {"xla_backend_optimization_level": 3}
    flown, expected = both("random", 0, jit=functools.partial(jax.jit, compiler_options=options))
    assert_same_tracks(flown, expected)
    assert_same_counts(flown, expected)


def test_a_shorter_step_matches_the_reference():
    flown, expected = both("random", 0, step_s=5.0)
    assert_same_tracks(flown, expected)
    assert_same_counts(flown, expected)


def test_the_episode_is_done_when_the_last_flight_ends():
    flown, expected = both("direct", 0)
    last_step = max(step for step, _ in expected.bodies)
    assert flown.done == [False] * last_step + [True]

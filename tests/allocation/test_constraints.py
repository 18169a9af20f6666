"""Every planner against the independent scorer, under every kind of constraint."""

import copy
import functools

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.files.instances import from_padded
from jaxatc.allocation.files.reading import read_instances
from jaxatc.allocation.instance import binding_constraints
from jaxatc.allocation.planners.sampling import roll_out
from jaxatc.core.types import take
from tests.allocation.examples import constrained, document, draw, routes, site, small
from tests.allocation.scorer import lateness, load, optimum, score
from tests.compiling import play_episode, quick_jit

SITES = [site(seed) for seed in range(8)]
SMALL = [constrained(small(seed), seed) for seed in range(8)]
KINDS = ["after", "release", "deadline", "available_from", "end"]


def ranks(policy, instances, **planning):
    """The lateness and makespan of each plan, after checking all that is reported of it."""
    settings = {f"planning.{name}": value for name, value in planning.items()}
    plans = jaxatc.evaluate(policy, instances=instances, settings=settings, per_scenario=True)
    found = []
    for instance, plan in zip(instances, plans.itertuples(), strict=True):
        makespan, starts = score(instance, plan.routes)
        late_by = lateness(instance, starts)
        assert (plan.makespan, plan.lateness) == pytest.approx((makespan, sum(late_by)))
        assert plan.start_times == pytest.approx(starts)
        assert plan.late == [task for task, by in enumerate(late_by) if by > 1e-9]
        found.append((round(sum(late_by), 9), makespan))
    return found


@pytest.mark.parametrize("policy", ["greedy", "pretrained"])
def test_a_policy_keeps_every_constraint_and_the_search_only_improves_it(policy):
    pressed = copy.deepcopy(SITES)
    for task in (task for each in pressed[:4] for task in each["tasks"] if "deadline" in task):
        task["deadline"] *= 0.6
    first, searched = ranks(policy, pressed), ranks(policy, pressed, iterations=300)
    assert any(late for late, _ in first)
    assert all(after <= before for before, after in zip(first, searched, strict=True))
    assert sum(after < before for before, after in zip(first, searched, strict=True)) >= 6


@pytest.mark.parametrize("policy", ["greedy", "cpsat"])
def test_the_least_lateness_comes_first_and_then_the_makespan(policy):
    if policy == "cpsat":
        pytest.importorskip("ortools")
    best = list(map(optimum, SMALL))
    assert 0 < sum(late > 0 for late, _ in best) < len(best)
    assert not np.allclose(ranks("greedy", SMALL), best, atol=0.1)
    budget = {"seconds": 20} if policy == "cpsat" else {"iterations": 2000}
    np.testing.assert_allclose(ranks(policy, SMALL, **budget), best, atol=2e-3)


def test_greedy_takes_a_longer_way_to_keep_a_deadline():
    instance = document([([0, 0], [1], 1)], [([1, 0], [1], 1), ([2, 0], [1], 1)])
    assert jaxatc.plan(instance, "greedy").routes == [[0, 1]]
    instance["tasks"][1]["deadline"] = 3
    plan = jaxatc.plan(instance, "greedy")
    assert (plan.routes, plan.late) == ([[1, 0]], [])


@pytest.mark.parametrize("foresight", [False, True])
def test_any_choices_make_a_plan_whose_return_is_its_cost(foresight):
    env = jaxatc.make("allocation", foresight=foresight)
    played = quick_jit(functools.partial(roll_out, env, env.sample_action))
    for seed, instance in enumerate(SITES[:3]):
        arrays = jax.tree.map(jax.numpy.asarray, read_instances(instance)[0].instance)
        found = played(arrays, jax.random.key(seed))
        makespan, starts = score(instance, routes(found.plan))
        expected = makespan, sum(lateness(instance, starts))
        assert (found.makespan, found.lateness) == pytest.approx(expected, rel=1e-4)


def test_the_return_is_minus_the_makespan_and_twice_the_lateness():
    env, key = jaxatc.make("allocation", agents=3, tasks=8, constraints=KINDS), jax.random.key(0)
    totals = jax.device_get(quick_jit(lambda: play_episode(env, env.sample_action, key, key))())
    assert totals["lateness"] > 0
    assert totals["return"] == pytest.approx(-totals["makespan"] - 2 * totals["lateness"], rel=1e-4)


@pytest.mark.parametrize("asked", [["after", "end"], ["release", "deadline", "available_from"]])
def test_the_generator_draws_the_constraints_that_are_asked_for(asked):
    drawn = draw(30, constraints=asked, agents=6, min_tasks=4)
    # A cycle, or a link to padding, would be refused.
    named = [from_padded("drawn", take(drawn, index)) for index in range(30)]
    assert {kind for each in named for kind in binding_constraints(each.instance)} == set(asked)


@pytest.mark.parametrize("policy", ["random", "legacy-gat"])
def test_a_policy_that_cannot_honour_a_constraint_refuses_it(policy):
    instance = small(0)
    instance["tasks"][1]["release"] = 3
    with pytest.raises(jaxatc.InputError, match="cannot honour the `release`"):
        jaxatc.plan(instance, policy)


@pytest.mark.parametrize("name", ["precedence_3x8", "mspsp_set1a"])
def test_the_scorer_agrees_with_the_outside_solutions(shared_data, name):
    for instance in load(shared_data, name):
        for solution in instance["solutions"].values():
            assert score(instance, solution["routes"])[0] == pytest.approx(solution["makespan"])

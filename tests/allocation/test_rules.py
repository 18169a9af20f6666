import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.planners.greedy import greedy
from jaxatc.allocation.planners.sampling import roll_out
from jaxatc.core.compiling import jit
from jaxatc.core.types import take
from tests.allocation.examples import arrays, document, routes, small, stacked
from tests.allocation.scorer import SETS, load, score
from tests.compiling import quick_jit

TASK_FIRST = jaxatc.make("allocation")
AGENT_FIRST = jaxatc.make("allocation", order="agent-first")


@pytest.mark.parametrize("name", SETS)
def test_the_scorer_reproduces_every_stored_plan(shared_data, name):
    stored = [
        (instance, solution)
        for instance in load(shared_data, name)
        for solution in instance["solutions"].values()
        if solution.get("routes")
    ]
    assert len(stored) >= 100
    for instance, solution in stored:
        assert score(instance, solution["routes"])[0] == pytest.approx(solution["makespan"], 1e-9)


@pytest.mark.parametrize(
    ("bad", "fault"), [([[0, 1], [1, 0]], "deadlock"), ([[0, 1], [0]], "not covered")]
)
def test_the_scorer_refuses_what_is_not_a_plan(bad, fault):
    instance = document([([0, 0], [1], 1)] * 2, [([1, 0], [2], 1), ([0, 1], [2], 1)])
    with pytest.raises(ValueError, match=fault):
        score(instance, bad)


def play_at_random(env, instance, key):
    def advance(carry):
        key, earned, state, step = carry
        key, action_key = jax.random.split(key)
        state, step = env.step(state, env.sample_action(action_key, step))
        return key, earned + step.reward[0], state, step

    start = (key, jnp.float32(0), *env.start(instance))
    _, earned, state, _ = jax.lax.while_loop(lambda carry: ~carry[-1].done, advance, start)
    return state.schedule.plan, earned


@pytest.mark.parametrize(
    "name", [SETS[0], *(pytest.param(name, marks=pytest.mark.slow) for name in SETS[1:])]
)
@pytest.mark.parametrize("env", [TASK_FIRST, AGENT_FIRST], ids=["task-first", "agent-first"])
def test_a_thousand_random_plans_are_feasible_and_earn_minus_their_makespan(shared_data, name, env):
    instances = load(shared_data, name) * 20
    play = jit(jax.vmap(lambda *args: play_at_random(env, *args)))
    plans, earned = jax.device_get(
        play(stacked(instances), jax.random.split(jax.random.key(0), 1000))
    )
    expected = [score(item, routes(take(plans, i)))[0] for i, item in enumerate(instances)]
    np.testing.assert_allclose(-earned, expected, rtol=1e-5)
    assert len(set(expected)) > 900


def play_these(env, instance, choices, correct):
    """With `correct`, a choice that the mask forbids is replaced by the first that it allows."""

    def advance(carry, choice):
        state, step = carry
        mask = step.action_mask[0, 0]
        legal = (choice >= 0) & (choice < len(mask)) & mask[choice]
        choice = jnp.where(correct & ~legal, mask.argmax(), choice)
        state, after = env.step(state, choice[None, None])
        return (state, after), (after.reward[0], ~legal & ~step.done)

    (state, step), (rewards, illegal) = jax.lax.scan(advance, env.start(instance), choices)
    return state.schedule.plan, step.done, rewards.sum(), illegal.sum()


@pytest.mark.parametrize("env", [TASK_FIRST, AGENT_FIRST], ids=["task-first", "agent-first"])
def test_an_illegal_choice_stands_for_the_first_legal_one(env):
    instances = [small(seed) for seed in range(200)]
    choices = np.random.default_rng(0).integers(-3, 10, (200, 16), np.int32)
    choices[:5] = np.array([0, 3, -1, 2**31 - 1, -(2**31)])[:, None]
    play = quick_jit(jax.vmap(lambda *args: play_these(env, *args), in_axes=(0, 0, None)))
    plans, done, earned, illegal = jax.device_get(play(stacked(instances), choices, False))
    assert done.all() and illegal.sum() > 1000
    expected = [score(item, routes(take(plans, i)))[0] for i, item in enumerate(instances)]
    np.testing.assert_allclose(-earned, expected, rtol=1e-5)
    chex.assert_trees_all_equal(plans, play(stacked(instances), choices, True)[0])

    # Where the team falls short, no choice is legal, and none may cover the task.
    weak = stacked(instances)._replace(capabilities=stacked(instances).capabilities / 10)
    assert not play(weak, choices, False)[1].any()


@pytest.mark.parametrize("name", SETS)
def test_greedy_reproduces_the_stored_makespans(shared_data, name):
    instances = load(shared_data, name)
    play = jax.vmap(lambda instance: roll_out(TASK_FIRST, greedy, instance, jax.random.key(0)))
    plans = jax.device_get(jit(play)(stacked(instances))).plan
    for index, instance in enumerate(instances):
        makespan, _ = score(instance, routes(take(plans, index)))
        assert makespan == pytest.approx(instance["solutions"]["greedy"]["makespan"], abs=1e-9)


def test_task_first_can_express_each_optimal_plan(shared_data):
    step_once, start = quick_jit(TASK_FIRST.step), quick_jit(TASK_FIRST.start)
    for instance in load(shared_data, "optimal_12x10")[:10]:
        best = instance["solutions"]["cpsat"]
        state, step = start(arrays(instance))
        learned = -float(state.forecast)
        for task in np.argsort(score(instance, best["routes"])[1]):
            crew = [agent for agent, route in enumerate(best["routes"]) if task in route]
            for choice in (12 + task, *crew):
                if np.asarray(step.action_mask)[0, 0, choice]:  # the solver may send spares
                    state, step = step_once(state, np.array([[choice]], np.int32))
                    learned += float(step.reward_terms["unforeseen"][0])
        assert step.done
        assert float(state.makespan) == pytest.approx(best["makespan"], abs=1e-4)
        # Shaping moves reward in time, and changes the total only by the first forecast.
        assert learned == pytest.approx(-best["makespan"], abs=1e-3)


def can_finish(skills, lacking, waiting_at):
    """Whether the begun tasks can be covered in some order: by trying each."""
    begun = set(waiting_at) - {-1}
    free = skills[waiting_at == -1].sum(0)
    return not begun or any(
        can_finish(skills, lacking, np.where(waiting_at == task, -1, waiting_at))
        for task in begun
        if (lacking[task] <= free).all()
    )


def test_agent_first_offers_exactly_the_useful_choices_that_cannot_deadlock():
    env = jaxatc.make("allocation", order="agent-first", agents=6, tasks=6, species_size=2)
    reset, step_once, rng, refused = (
        quick_jit(env.reset),
        quick_jit(env.step),
        np.random.default_rng(0),
        0,
    )
    for seed in range(20):
        state, step = jax.device_get(reset(jax.random.key(seed)))
        while not step.done:
            skills, schedule = state.instance.capabilities, state.schedule
            legal = np.zeros((6, 6), bool)
            for agent, task in np.argwhere(skills @ schedule.lacking.T > 0):
                if schedule.waiting_at[agent] == -1:
                    lacking, waiting_at = schedule.lacking.copy(), schedule.waiting_at.copy()
                    lacking[task] -= skills[agent]
                    waiting_at[agent] = task
                    legal[agent, task] = can_finish(skills, lacking, waiting_at)
                    refused += not legal[agent, task]
            decider = min(np.flatnonzero(legal.any(1)), key=lambda agent: schedule.clock[agent])
            assert step.observation.agent == [decider]
            np.testing.assert_array_equal(step.action_mask[0, 0], legal[decider])
            action = rng.choice(np.flatnonzero(legal[decider]), (1, 1)).astype(np.int32)
            state, step = jax.device_get(step_once(state, action))
    assert refused > 100


def test_the_agent_first_observation_is_the_legacy_gats():
    instance = document(
        [([0, 0], [1, 0], 1), ([6, 4], [0, 1], 2)], [([3, 4], [1, 1], 7), ([6, 0], [0, 1], 2)]
    )
    first_choice = np.zeros((1, 1), np.int32)
    after = quick_jit(lambda i: AGENT_FIRST.step(AGENT_FIRST.start(i)[0], first_choice)[1])
    view = take(after(arrays(instance)).observation, 0)
    # Agent 0 waits at task 0 from time 5. Agent 1 decides at time 0.
    others = [[1, 0, 3, 4, 0, 0, 5, 1, 0], [0, 1, 6, 4, 6, 4, 0, 0, 1]]
    np.testing.assert_allclose(view.others, others)
    np.testing.assert_allclose(view.ego, others[1])
    np.testing.assert_allclose(view.tasks, [[0, 1, 3, 4, 7, 5], [0, 1, 6, 0, 2, 2]])
    np.testing.assert_allclose(view.agent_nodes, [[1, 0, 3, 4, 5, 5, -2], [0, 1, 6, 4, 0, 0, -1]])
    np.testing.assert_allclose(view.task_nodes, np.column_stack([view.tasks, [0.5, 1]]))


def test_ten_tenths_cover_a_whole_and_nine_do_not():
    play = quick_jit(lambda instance: roll_out(TASK_FIRST, greedy, instance, jax.random.key(0)))
    instance = arrays(document([([0, 0], [0.1], 1)] * 11, [([3, 4], [1], 2)]))
    plan, makespan, *_ = play(instance)
    assert (plan.coalitions.sum(), makespan) == (10, 12)
    nine = instance.capabilities * (np.arange(11) < 9)[:, None]
    assert play(instance._replace(capabilities=nine))[1] == np.inf

"""The order in which all agents choose at once, and the network that serves them together."""

import functools
import math

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.networks.legacy import LegacyEncoder, TeamNetwork
from jaxatc.allocation.orders.team_view import TASK_FEATURES, team_nodes
from jaxatc.allocation.padding import Size, pad
from jaxatc.allocation.planners.sampling import best_of, roll_out
from jaxatc.bench.arithmetic import matrix_flop
from jaxatc.core.actor_critic import Sequences
from jaxatc.core.types import take
from jaxatc.networks.registry import BUILT_IN
from tests.allocation.examples import arrays, document, routes, small, stacked
from tests.allocation.scorer import load, score
from tests.allocation.test_networks import random_params
from tests.compiling import quick_jit

ENV = jaxatc.make("allocation", order="simultaneous")
SIZE = Size(3, 4, 2)
start, advance, totals = map(quick_jit, (ENV.start, ENV.step, ENV.totals))
finished = quick_jit(ENV.finished)


def padded(instance):
    return pad(arrays(instance), SIZE)


def episode(instance, choose):
    """The last state, and every time step."""
    state, step = start(padded(instance))
    steps = [step]
    while not step.done:
        state, step = advance(state, np.int32(choose(len(steps) - 1, step))[:, None])
        steps.append(step)
    assert len(steps) - 1 <= ENV.most_decisions(state.instance)
    return state, jax.device_get(steps)


@pytest.mark.parametrize("changes_mind", [0.1, 1.0])
def test_any_choices_give_a_plan_without_spares_that_the_scorer_times_alike(changes_mind):
    stalls = []
    for seed in range(25):
        rng, instance = np.random.default_rng(seed), small(seed)
        choice = np.full(3, rng.integers(4))

        def choose(tick, step, rng=rng, choice=choice):
            choice[:] = np.where(rng.random(3) < changes_mind, rng.integers(-1, 5, 3), choice)
            return choice

        state, steps = episode(instance, choose)
        plan = routes(finished(state).plan)
        makespan, _ = score(instance, plan)
        assert totals(state)["makespan"] == pytest.approx(makespan, rel=1e-5)
        for agent, task in ((a, t) for a, route in enumerate(plan) for t in route):
            fewer = [[t for t in r if (a, t) != (agent, task)] for a, r in enumerate(plan)]
            with pytest.raises(ValueError, match="not covered"):
                score(instance, fewer)
        stalls.append(bool(steps[-1].truncated))
        assert totals(state)["finished_by_greedy"] == stalls[-1]
        if not stalls[-1]:
            np.testing.assert_allclose(sum(s.reward for s in steps), -makespan, rtol=1e-4)
            assert sum(ENV.learning_reward(s) for s in steps).sum() == pytest.approx(4)
    assert not all(stalls) and (any(stalls) or changes_mind < 1)


# A time unit is 10, so a tick is 2.
LINE = document([([0, 0], [1, 0], 1)], [([7, 0], [1, 0], 3), ([-7, 0], [1, 0], 3)])


def test_an_agent_moves_at_its_speed_but_its_detour_is_not_in_the_plan():
    state, _ = start(padded(LINE))
    places = []
    for task in [1, 0, 0, 0, 0, 0]:
        state, _ = advance(state, np.full((3, 1), task, np.int32))
        places.append(float(state.location[0, 0]))
    assert places == pytest.approx([-2, 0, 2, 4, 6, 7], abs=1e-5)
    assert (state.free_at[0], state.schedule.clock[0]) == pytest.approx((4 + 7 + 3, 7 + 3))


def test_dithering_is_truncated_and_costs_its_time():
    state, steps = episode(LINE, lambda tick, step: np.full(3, tick % 2))
    assert len(steps) - 1 == 15 and steps[-1].truncated and not steps[-1].terminated.any()
    assert sum(step.reward for step in steps) == pytest.approx([-30, 0, 0])
    assert totals(state)["makespan"] == pytest.approx(7 + 3 + 14 + 3 + 7)


def test_a_stalled_episode_is_finished_as_greedy_plans(shared_data):
    instances = load(shared_data, "optimal_12x10")
    finish = jax.vmap(lambda instance: ENV.finished(ENV.start(instance)[0]).plan)
    plans = jax.device_get(quick_jit(finish)(stacked(instances)))
    for index, instance in enumerate(instances):
        makespan, _ = score(instance, routes(take(plans, index)))
        assert makespan == pytest.approx(instance["solutions"]["greedy"]["makespan"])


def test_a_planner_says_that_greedy_finished():
    def farthest(key, step):
        near = step.observation["tasks"][:, None, :, -2]
        return jnp.where(step.action_mask, near, jnp.inf).argmin(-1)

    found = quick_jit(lambda i: roll_out(ENV, farthest, i, jax.random.key(0)))(padded(LINE))
    assert found.finished_by_greedy and found.makespan == pytest.approx(34)


def test_the_best_sample_is_one_that_the_policy_finished_itself():
    instance = document([([0, 0], [1, 0], 1)], [([x, 0], [1, 0], 3) for x in (7, -7, 8)])

    def policy_with(sample, bias):
        def policy(key, step):
            near = step.observation["tasks"][:, None, :, -2]
            # The coldest sample dithers, and the others take a poor order.
            rank = jnp.where(jnp.abs(bias).max() < 0.01, near, jnp.arange(4))
            return jnp.where(step.action_mask, rank, jnp.inf).argmin(-1)

        return policy

    best = quick_jit(lambda i: best_of(ENV, policy_with, i, jax.random.key(0), 3))(padded(instance))
    assert not best.finished_by_greedy and best.makespan == pytest.approx(7 + 14 + 15 + 8 + 9)


def test_the_long_trip_of_a_slow_agent_is_no_stall():
    agents = [([0, 0], [1, 0], 100), ([0, 0], [1, 0], 100), ([0, 0], [0, 1], 1)]
    state, steps = episode(document(agents, [([30, 0], [1, 1], 1)]), lambda *_: np.zeros(3))
    assert not steps[-1].truncated and state.makespan == pytest.approx(61)


def test_a_task_row_says_whether_it_needs_me_and_how_soon():
    agents = [([0, 0], [1, 0], 1), ([10, 0], [1, 0], 1)]
    instance = document(agents, [([1, 0], [1, 0], 4), ([8, 0], [1, 0], 2), ([5, 0], [2, 0], 1)])
    unit = (1 + 9 + 8 + 2 + 5 + 5) / 6 + (4 + 2 + 1) / 3
    rows = np.asarray(start(padded(instance))[1].observation["tasks"])
    seen = dict(zip(TASK_FEATURES, np.moveaxis(rows[:2, :3, 2:], -1, 0), strict=True))

    def later(by):
        return math.exp(-5 * by / unit)

    # The tasks could start at 1, at 2, and at 9, since agent 0 first does the soonest.
    np.testing.assert_allclose(seen["soon"], [[1, later(1), later(8)]] * 2, rtol=1e-5)
    np.testing.assert_allclose(
        seen["needs_me"] / 2, [[1, 0, later(8)], [0, 1, later(7)]], rtol=1e-5
    )
    np.testing.assert_allclose(seen["near"][0], np.exp(-2 * np.array([1, 8, 5]) / unit), rtol=1e-5)
    assert not rows[2].any() and not rows[:, 3].any()


def test_the_observation_ignores_units_origin_and_padding():
    instance = arrays(small(0))
    other = instance._replace(
        home=100 * instance.home + 7,
        position=100 * instance.position + 7,
        speed=instance.speed * 100 / 60,
        duration=60 * instance.duration,
        capabilities=3 * instance.capabilities,
        requirements=3 * instance.requirements,
    )
    plain, changed = (start(i)[1].observation for i in (instance, pad(other, Size(5, 6, 2))))
    cut = {name: changed[name][tuple(map(slice, part.shape))] for name, part in plain.items()}
    chex.assert_trees_all_close(plain, cut, atol=1e-4)


@functools.cache
def first_step():
    return quick_jit(ENV.reset)(jax.random.key(0))[1]


def network(readout="pooled", arch="gat", backend="dense"):
    return TeamNetwork(BUILT_IN[arch], AllocationNetworkConfig(readout=readout, backend=backend))


@pytest.mark.parametrize(
    ("readout", "width"),
    [("pooled", 479), ("gat", 128), ("cat", 351), ("gated", 351), ("flat", 223)],
)
def test_readouts_have_the_notes_widths(readout, width):
    step = first_step()
    params = random_params(network(readout), step.observation, step.active, None)["params"]
    assert params["actor_trunk"]["Dense_0"]["kernel"].shape[0] == width
    assert ("encoder" in params) == (readout != "flat")


@pytest.mark.parametrize("arch", ["gat", "deepsets", "gcn"])
def test_each_agent_reads_its_own_node_of_the_one_graph_in_both_back_ends(arch):
    step = first_step()
    view, inputs = step.observation, (step.observation, step.active, None)
    variables = random_params(network(arch=arch), *inputs)
    params, team = variables["params"], take((view, step.active), None)

    @quick_jit
    def run():
        encoder = LegacyEncoder(BUILT_IN[arch], AllocationNetworkConfig(backend="jraph"))
        nodes = team_nodes(*team)
        encoded = encoder.apply({"params": params["encoder"]}, *nodes)[0]
        return nodes, encoded, network(arch=arch).apply(variables, *inputs)[0]

    (agents, tasks), encoded, logits = jax.device_get(run())
    assert (agents.shape, tasks.shape, encoded.shape) == ((1, 12, 9), (1, 10, 9), (22, 128))
    for agent in range(12):
        flat = [view[name][agent].ravel() for name in ("ego", "tasks", "others")]
        hidden = np.concatenate([*flat, encoded[agent], encoded.mean(0)])
        for layer in params["actor_trunk"].values():
            hidden = np.maximum(hidden @ layer["kernel"] + layer["bias"], 0)
        expected = hidden @ params["actor"]["kernel"] + params["actor"]["bias"]
        np.testing.assert_allclose(logits[agent, 0], expected, atol=1e-4)


def test_the_learner_pays_for_one_graph_pass_a_team():
    step = first_step()
    seen = take(Sequences(step.observation, step.active, step.terminated), (None, None))

    def flop(readout):
        params = random_params(network(readout), step.observation, step.active, None)["params"]
        return matrix_flop(lambda: network(readout).apply_to_sequences(params, seen, None))

    second_layer = 2 * 22 * 256 * 128
    assert second_layer < flop("cat") - flop("flat") < 2 * second_layer

"""The forms that an accelerator gets: what is in them, and that they give a CPU's results."""

import dataclasses
import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.orders import ORDERS
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.observing.neighbours import _lowest
from jaxatc.atc.rules.clearances import Speed
from jaxatc.atc.rules.pairs import NOTHING_LEFT
from jaxatc.core.platforms import repeat_while, tracing_for
from jaxatc.networks import Recurrent
from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.branching import if_due
from jaxatc.ppo.soap import scale_by_soap
from jaxatc.runs.storage import without_keys
from tests.compiling import play_episode, quick_jit
from tests.ppo.probes import Matching, Mlp, Scripted, SplitMlp


def equations(jaxpr):
    for equation in jaxpr.eqns:
        yield equation
        for inner in jax.tree.leaves(list(equation.params.values())):
            if hasattr(inner, "eqns"):
                yield from equations(inner)


def traced_for_a_gpu(function, *arguments):
    with tracing_for("gpu"):
        return list(equations(jax.make_jaxpr(function)(*arguments)))


def on_both(function, *arguments):
    return [quick_jit(function, platform)(*arguments) for platform in ("cpu", "gpu")]


def updated(ppo, updates=3):
    return lambda seed: without_keys(ppo.run(ppo.init(seed), 10**6, updates))


def assert_alike(first, second, tolerance=1e-4):
    first, second = jax.tree.map(lambda x: np.nan_to_num(np.asarray(x, float)), (first, second))
    chex.assert_trees_all_close(first, second, rtol=tolerance, atol=tolerance)


class Punctual(Scripted):
    shortest_episode_steps = Scripted.length


@pytest.mark.parametrize(
    ("env", "network", "critic"),
    [
        (Matching(), Mlp(), "own"),
        (Punctual(np.nan), Recurrent(SplitMlp(), width=4), "central"),
    ],
    ids=["a reset every step", "truncation, memory and critic"],
)
def test_both_forms_of_training_agree(env, network, critic):
    sizes = {"num_envs": 3, "rollout_steps": 7, "minibatch_size": 42, "block_size": 21}
    assert_alike(*on_both(updated(Ppo(env, network, PpoConfig(**sizes, critic=critic))), 0))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("atc-stage4", {"ppo.rollout_steps": 16}),
        ("atc-stage4", {"ppo.rollout_steps": 2, "env.sectors": 6}),
        ("allocation", {"ppo.rollout_steps": 48}),
        ("allocation", {"ppo.rollout_steps": 48, "network.readout": "cat"}),
    ],
)
def test_both_forms_agree_on_the_real_problems(name, settings):
    ppo = jaxatc.learner(name, "gat", settings | {"ppo.num_envs": 2, "ppo.optimiser": "adam"})
    (cpu, cpu_metrics), (gpu, gpu_metrics) = on_both(updated(ppo, 1), 0)
    assert_alike((cpu.episodes, cpu_metrics), (gpu.episodes, gpu_metrics), 2e-3)


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("atc-stage4", {"env.sectors": 6, "network.memory": "gru", "ppo.critic": "central"}),
        ("allocation", {"network.readout": "gated"}),
    ],
)
def test_an_update_on_an_accelerator_never_waits_for_the_host(name, settings):
    ppo = jaxatc.learner(name, "gat", settings)
    found = traced_for_a_gpu(ppo.iterate, jax.eval_shape(ppo.init, 0))
    assert len(found) > 1000
    assert not {"while", "cond", "optimization_barrier"} & {e.primitive.name for e in found}


def test_a_plain_jit_takes_the_form_of_the_platform_that_it_is_lowered_for():
    ppo = Ppo(Matching(), Mlp(), PpoConfig(num_envs=4, minibatch_size=32, block_size=8))
    traced = jax.jit(ppo.iterate).trace(jax.eval_shape(ppo.init, 0))
    texts = [traced.lower(lowering_platforms=(name,)).as_text() for name in ("cpu", "cuda")]
    assert [bool(re.search("optimization_barrier", text)) for text in texts] == [True, False]


@pytest.mark.parametrize(
    "env",
    [("atc-stage4", {}), *(("allocation", {"order": order}) for order in ORDERS)],
    ids=str,
)
def test_rules_use_no_rounded_product(env):
    env = jaxatc.make(env[0], **env[1])

    def rules(key):
        state, step = env.reset(key)
        env.step(state, env.sample_action(key, step))

    found = traced_for_a_gpu(rules, jax.random.key(0))
    products = [e for e in found if e.primitive.name in ("dot_general", "conv_general_dilated")]
    assert products or env.num_actors > 1
    highest = (jax.lax.Precision.HIGHEST,) * 2
    assert all(product.params["precision"] == highest for product in products)


@pytest.mark.parametrize(("limit", "expected"), [(0, 0), (3, 3), (100, 5)])
def test_a_loop_stops_at_its_condition_or_its_bound(limit, expected):
    def count(limit):
        return repeat_while(lambda n: n < limit, lambda n: n + 1, jnp.int32(0), most_rounds=5)

    assert on_both(count, limit) == [expected, expected]


def test_vmapped_seeds_do_the_work_only_when_one_is_due():
    calls = []

    def work():
        jax.debug.callback(lambda: calls.append(1))
        return jnp.float32(1)

    choose = jax.jit(jax.vmap(lambda due: if_due(due, work, jnp.float32(0))))
    for due, total_calls in [([False, False], 0), ([False, True], 1)]:
        assert choose(jnp.array(due)).tolist() == due
        jax.effects_barrier()
        assert len(calls) == total_calls


def test_soap_under_vmap_decomposes_inside_a_branch():
    ppo = Ppo(Matching(), Mlp(), PpoConfig(num_envs=4, optimiser="soap"))
    states = jax.eval_shape(jax.vmap(ppo.init), np.arange(2))
    found = traced_for_a_gpu(jax.vmap(ppo.iterate), states)
    (branch,) = (e for e in found if e.primitive.name == "cond")
    inside = [e for side in branch.params["branches"] for e in equations(side)]
    everywhere, there = ([e.primitive.name for e in part].count("eigh") for part in (found, inside))
    assert everywhere == there > 0


def test_both_forms_of_soap_find_the_same_bases_with_exact_products():
    # Square gradients, and enough of them, leave no direction whose basis is arbitrary.
    rng, soap = np.random.default_rng(0), scale_by_soap()
    gradients = [rng.normal(size=(12, n, n)).astype(np.float32) for n in (3, 2, 3)]

    def bases(gradients):
        start = soap.init([each[0] for each in gradients])
        state, _ = jax.lax.scan(lambda s, g: soap.update(g, s)[::-1], start, gradients)
        return [[jnp.abs(basis) for basis in m.bases] for m in state.moments]

    assert_alike(*on_both(bases, gradients), 1e-3)
    products = [e for e in traced_for_a_gpu(bases, gradients) if "precision" in e.params]
    assert {e.params["precision"] for e in products} == {(jax.lax.Precision.HIGHEST,) * 2}


@pytest.mark.parametrize(("in_step", "updates"), [(False, [1, 3]), (True, [1, 1])])
def test_seeds_in_step_idle_together(in_step, updates):
    ppo = Ppo(Matching(), Mlp(), PpoConfig(num_envs=2, rollout_steps=2, minibatch_size=12))

    def run(seed, until_steps):
        return ppo.run(ppo.init(seed), until_steps, 3, in_step=in_step)[0].iteration

    assert quick_jit(jax.vmap(run))(np.arange(2), np.array([1, 1000])).tolist() == updates


@pytest.mark.parametrize("count", [3, 10])
def test_both_forms_choose_the_best_neighbours_in_order(count):
    words = np.random.default_rng(0).permutation(32).reshape(8, 4).astype(np.int32)
    words[words > 24] = NOTHING_LEFT
    expected = np.vstack([np.sort(words, axis=0), np.full((2, 4), NOTHING_LEFT)])[:count]
    for found in on_both(lambda words: _lowest(words, count), words):
        np.testing.assert_array_equal(found, expected)


@pytest.mark.slow
@pytest.mark.parametrize("stage", STAGES)
def test_no_stage_ends_sooner_than_it_says(stage):
    env = jaxatc.make(stage)

    def hurry(key, step):
        return jnp.zeros((env.num_actors, 3), jnp.int32).at[:, 1].set(Speed.FASTER)

    def flown_s(key):
        return play_episode(env, hurry, key, key)["flight_s"]

    totals = quick_jit(jax.vmap(flown_s))(jax.random.split(jax.random.key(0), 200))
    # An episode lasts at least as long as its average flight.
    assert totals.min() / env.num_actors > env.shortest_episode_steps * env.config.step_s


@pytest.mark.parametrize(
    ("name", "settings"),
    [("atc-stage3", {}), ("allocation", {}), ("allocation", {"network.readout": "pooled"})],
)
def test_bfloat16_narrows_the_layers_and_nothing_that_is_kept(name, settings):
    ppo = jaxatc.learner(name, "gat", settings | {"network.precision": "bfloat16"})
    plain = dataclasses.replace(ppo, network=jaxatc.learner(name, "gat", settings).network)
    state = jax.eval_shape(ppo.init, 0)
    chex.assert_trees_all_equal_shapes_and_dtypes(
        state.params, jax.eval_shape(plain.init, 0).params
    )
    seen = jax.tree.map(lambda x: jnp.zeros(x.shape[1:], x.dtype), state.episodes.step.observation)
    apply, variables = ppo.network.apply, {"params": state.params}
    assert {str(x.dtype) for x in jax.eval_shape(apply, variables, seen)} == {"float32"}
    sizes = {"bfloat16": 0, "float32": 0}
    for equation in traced_for_a_gpu(apply, variables, seen):
        if equation.primitive.name == "dot_general":
            sizes[str(equation.outvars[0].aval.dtype)] += equation.outvars[0].aval.size
    assert sizes["bfloat16"] > 2 * sizes["float32"]

import dataclasses
import re

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.network import AtcNetwork, AtcNetworkConfig
from jaxatc.atc.problem import ATC
from jaxatc.core.actor_critic import act_and_value, as_policy
from jaxatc.core.types import take
from jaxatc.networks.memory import Recurrent
from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.problem.registry import named
from jaxatc.runs.config import resolve
from jaxatc.runs.milestones import Milestones
from tests.compiling import quick_jit
from tests.ppo.probes import Matching, Mlp, Scripted, SplitMlp, TwoSteps, train

PROBE = {"num_envs": 16, "rollout_steps": 8, "learning_rate": 0.01, "discount": 0.5}


@pytest.mark.parametrize(
    ("truncates", "expected"),
    [(False, [0.5, 1.0]), (True, [1.0, 2.0])],  # truncated: V = 1 + V / 2
    ids=["terminated", "truncated"],
)
def test_the_critic_finds_the_known_values(truncates, expected):
    state, _ = train(TwoSteps(truncates), Mlp(), 150, total_steps=150 * 128, **PROBE)
    _, value = Mlp().apply({"params": state.params}, jnp.eye(2))
    np.testing.assert_allclose(value, expected, atol=0.02)


def test_each_actor_learns_from_its_own_observation_and_reward():
    _, metrics = train(Matching(), Mlp(), 40, total_steps=40 * 384, **PROBE)
    assert metrics["mean_return"][0] == pytest.approx(0.5, abs=0.1)
    assert metrics["mean_return"][-1] > 0.98


def test_a_run_stops_on_the_first_whole_update_past_its_budget():
    state, metrics = train(Matching(), Mlp(), 5, total_steps=1000, **PROBE)
    assert list(metrics["steps"]) == [384, 768, 1152, 0, 0]
    assert state.steps == 1152
    shares = 1 - 0.95 * np.array([0, 0.384, 0.768])
    np.testing.assert_allclose(metrics["learning_rate"][:3], 0.01 * shares, rtol=1e-5)


def test_no_key_is_used_twice():
    ppo = Ppo(Matching(), Mlp(), PpoConfig(**PROBE, barrier_weight=1e3))
    with jax.debug_key_reuse(True):
        _, metrics = jax.jit(lambda seed: ppo.run(ppo.init(seed), 10**6, 6))(0)
    # The policy stays uniform, so a key shared by iterations would repeat this figure.
    assert len(np.unique(metrics["use_action"])) >= 4


@pytest.mark.slow
def test_with_memory_and_a_central_critic_seeds_run_side_by_side_and_cuts_change_no_bit():
    config = PpoConfig(num_envs=4, rollout_steps=7, critic="central", optimiser="soap")
    ppo = Ppo(Scripted(np.nan), Recurrent(SplitMlp(), width=4), config)
    run = quick_jit(jax.vmap(lambda state, until: ppo.run(state, until, 3)[0], (0, None)))
    start = quick_jit(jax.vmap(ppo.init))(np.arange(2))
    part, whole = run(start, 1), run(start, 200)
    assert (list(part.iteration), list(whole.iteration)) == ([1, 1], [3, 3])
    chex.assert_tree_all_finite(whole.params)
    chex.assert_trees_all_equal(run(part, 200), whole)
    assert not np.allclose(*whole.episodes.memory)


@pytest.mark.parametrize(
    ("source", "settings"),
    [("atc-stage4", {}), ("allocation", {}), ("allocation", {"network.readout": "gated"})],
    ids=["atc", "pointer", "legacy"],
)
def test_the_built_in_networks_take_a_memory_and_a_central_critic(source, settings):
    plain = Milestones(resolve(named(source), "gat", 0, settings), 10**6).learner_at(0)
    config = dataclasses.replace(plain.config, critic="central", optimiser="adam")
    ppo = Ppo(plain.env, Recurrent(plain.network), config)

    def update_and_act(seed):
        state, _ = ppo.iterate(ppo.init(seed))
        policy, step = as_policy(ppo.network, state.params), take(state.episodes.step, 0)
        return state.params, policy(None, step, policy.initial_memory(step))[0]

    params, action = jax.eval_shape(update_and_act, 0)
    assert action.shape == (ppo.env.num_actors, len(ppo.env.action_kinds))
    assert "encoder" not in params  # the GRU reads the network's own features
    chex.assert_trees_all_equal_shapes(params["network"], jax.eval_shape(plain.init, 0).params)


@pytest.fixture(scope="module", params=["atc-stage4", "allocation"])
def whole_loop(request):
    config = resolve(named(request.param), "gat", 0, {})
    ppo = Milestones(config, 10**6).learner_at(0)
    state = jax.eval_shape(ppo.init, 0)
    leaves, structure = jax.tree.flatten(state)
    return leaves, jax.jit(lambda x: jax.tree.leaves(ppo.run(structure.unflatten(x), 10**6, 4)))


def test_the_state_comes_out_as_it_went_in_so_the_loop_compiles_once(whole_loop):
    before, loop = whole_loop

    def types(leaves):
        return [(x.shape, x.dtype, x.weak_type) for x in leaves]

    assert types(loop.eval_shape(before)[: len(before)]) == types(before)


@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_loop_exports_for_accelerators_with_no_host_callback(whole_loop, platform):
    state, loop = whole_loop
    exported = jax.export.export(loop, platforms=[platform])(state)
    assert exported.platforms == (platform,)
    assert not exported.ordered_effects + exported.unordered_effects
    program = exported.mlir_module()
    assert "stablehlo.while" in program
    assert not re.search(r"custom_call @\w*callback|stablehlo\.(send|recv|infeed|outfeed)", program)


@pytest.mark.parametrize("stage", STAGES)
def test_every_network_fits_every_stage(stage):
    _, step = jax.eval_shape(jaxatc.make(stage).reset, jax.random.key(0))
    for arch in ATC.architectures():
        for backend in ("dense", "jraph"):
            network = AtcNetwork(ATC.architectures()[arch], AtcNetworkConfig(backend=backend))

            def act(key, step, network=network):
                params = network.init(key, step.observation)["params"]
                choices, value = act_and_value(network, params, step.observation, step.action_mask)
                return choices.mode(), value

            action, value = jax.eval_shape(act, jax.random.key(0), step)
            assert (action.shape, value.shape) == ((len(step.active), 3), step.active.shape)

"""Networks and critics that see a whole scenario."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxatc.core.types import Env
from jaxatc.networks.memory import Recurrent
from jaxatc.ppo import ActorCritic, Ppo, PpoConfig, as_policy
from jaxatc.ppo.forward import Context, forward
from tests.compiling import quick_jit
from tests.ppo.probes import Mlp, Scripted, SplitMlp, time_step, train

PROBE = {"num_envs": 32, "rollout_steps": 4, "learning_rate": 0.01, "barrier_weight": 0.0}


class Others(Env):
    """Slot 0 and one or two more see a coin of -1 or 1 each, for one step. Empty slots hold NaN.

    Whatever it does, an actor earns the others' coins and a coin that only `world_state` shows.
    """

    num_actors = 3

    def reset(self, key):
        draws = jax.random.rademacher(key, (5,), jnp.float32)
        active = jnp.array([True, True, draws[4] > 0])
        coins = jnp.where(active, draws[:3], jnp.nan)
        return (coins, draws[3:4]), time_step(coins[:, None], active=active)

    def step(self, state, action):
        reward = self.reward(*state, action[:, 0])
        return state, time_step(jnp.zeros((3, 1)), reward=reward, terminated=True)

    def reward(self, coins, secret, action):
        return jnp.nansum(coins) - coins + secret

    def world_state(self, state):
        return state[1]


class Majority(Others):
    """An actor is paid for saying whether the others' coins add up to more than 0."""

    def reward(self, coins, secret, action):
        return action == (jnp.nansum(coins) - coins > 0)


class TeamAware(ActorCritic):
    @nn.compact
    def __call__(self, observation, active, memory):
        others = (observation * active[:, None]).sum(0) - observation
        heads = nn.Dense(3)(nn.tanh(nn.Dense(16)(others)))
        return heads[:, None, :2], heads[:, 2], memory


def outputs(network, params, observation, active, world, memory=None):
    """Logits and values for one step of some scenarios."""
    context = Context(active, jnp.zeros_like(active), world)
    mask = jnp.ones((*active.shape, 1, 2), bool)
    choices, value, _ = forward(network, params, observation, mask, context, memory)
    return choices.logits, value


@pytest.mark.parametrize(
    ("network", "critic", "share_known"),
    [(SplitMlp(), "own", 0), (SplitMlp(), "central", 1), (Mlp(), "central", 1)],
    ids=["own", "central on features", "central on observations"],
)
def test_only_a_central_critic_values_what_the_others_and_the_world_show(
    network, critic, share_known
):
    env = Others()
    # No action matters, so the policy's gradient is noise, which must not drown the value's.
    settings = PROBE | {"value_weight": 50.0, "total_steps": 600 * 320}
    state, _ = train(env, network, 600, critic=critic, **settings)

    @quick_jit
    def values(params):
        (coins, secret), step = jax.vmap(env.reset)(jax.random.split(jax.random.key(1), 200))
        _, value = outputs(network, params, step.observation, step.active, secret)
        return value, jax.vmap(env.reward)(coins, secret, None), step.active

    value, reward, active = values(state.params)
    np.testing.assert_allclose(value[active], share_known * reward[active], atol=0.15)


@pytest.fixture(scope="module")
def untrained():
    network = Recurrent(SplitMlp(), width=4)
    params = quick_jit(Ppo(Others(), network, PpoConfig(critic="central")).init)(0).params

    @quick_jit
    def look(coins, secret):
        coins = jnp.array([coins])[..., None]
        active, memory = ~jnp.isnan(coins[..., 0]), jnp.nan_to_num(coins).repeat(4, -1)
        logits, value = outputs(network, params, coins, active, jnp.array([[secret]]), memory)
        return logits[0, 0], value[0, 0]

    return look


@pytest.mark.parametrize(("coins", "secret"), [([1.0, 2.0, -3.0], 0.0), ([1.0, 2.0, 3.0], 5.0)])
def test_the_logits_ignore_what_only_the_critic_sees(untrained, coins, secret):
    (logits, value), (other_logits, other_value) = (
        untrained([1.0, 2.0, 3.0], 0.0),
        untrained(coins, secret),
    )
    np.testing.assert_array_equal(logits, other_logits)
    assert abs(value - other_value) > 1e-3


def test_the_value_ignores_empty_slots_and_the_order_of_the_others(untrained):
    _, value = untrained([1.0, 2.0, -3.0], 0.0)
    _, padded = untrained([1.0, np.nan, -3.0, np.nan, 2.0], 0.0)
    np.testing.assert_allclose(padded, value, atol=1e-6)


def test_a_whole_actor_critic_learns_from_what_the_others_see():
    env, network = Majority(), TeamAware()
    state, metrics = train(env, network, 60, critic="central", **PROBE)
    assert metrics["mean_return"][-1] > 0.98
    step = time_step(jnp.array([[1.0], [-1.0], [np.nan]]), active=jnp.array([True, True, False]))
    action = quick_jit(as_policy(network, state.params))(jax.random.key(0), step)
    assert action[:2, 0].tolist() == [0, 1]


class Wrapped(ActorCritic):
    """`Mlp` with the same parameters, but batched by scenario."""

    @nn.compact
    def __call__(self, observation, active, memory):
        network = Mlp()
        nn.share_scope(self, network)
        return *network(observation), memory


def test_batching_by_scenario_gives_the_update_of_batching_by_actor():
    # One minibatch in several blocks, so that both add up the same samples.
    settings = {"num_envs": 4, "rollout_steps": 7, "block_size": 16, "max_gradient_norm": 1e9}
    (by_actor, expected), (by_scenario, metrics) = (
        train(Scripted(np.nan), network, 1, **settings) for network in (Mlp(), Wrapped())
    )
    np.testing.assert_allclose(metrics["value_loss"], expected["value_loss"], rtol=1e-5)
    momenta = (jax.tree.leaves(state.optimiser_state[1].mu) for state in (by_actor, by_scenario))
    for ours, theirs in zip(*momenta, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-3, atol=1e-6)

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxatc.core.actor_critic import ActorCritic, Sequences, as_policy, initial_params
from jaxatc.core.errors import InputError
from jaxatc.core.types import Env
from jaxatc.networks.memory import Recurrent
from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.restarts import Stream
from jaxatc.ppo.rollout import collect
from tests.compiling import quick_jit
from tests.ppo.probes import Mlp, Scripted, SplitMlp, time_step, train

PROBE = {"num_envs": 16, "rollout_steps": 8, "learning_rate": 0.01, "barrier_weight": 0.0}


class Recall(Env):
    """Each of two actors sees its coin once, and is paid for naming it two steps later."""

    num_actors = 2

    def reset(self, key):
        coins = jax.random.bernoulli(key, shape=(2,))
        return (jnp.int32(0), coins), time_step(2.0 * coins[:, None] - 1)

    def step(self, state, action):
        time, coins = state
        reward = (time == 2) & (action[:, 0] == coins)
        return (time + 1, coins), time_step(jnp.zeros((2, 1)), reward=reward, terminated=time == 2)


class Greeting(Env):
    """An actor is paid for action 1 on its first step, and for action 0 afterwards.

    It sees nothing, and lives and episodes end at random, so only a reset tells it that it is new.
    """

    num_actors = 3
    cases = ("old", "new_episode", "slot_reused_at_once", "slot_reused_later")

    def reset(self, key):
        active, case = jnp.ones(3, bool), jnp.ones(3, jnp.int32)
        return (key, active, case), self._show(active, case, jnp.zeros(3, bool))

    def step(self, state, action):
        key, active, case = state
        key, draw_key = jax.random.split(key)
        ends, enters, cut = jax.random.uniform(draw_key, (3, 3)) < jnp.array([[0.3], [0.5], [0.2]])
        ends &= active
        stays = active & ~ends
        wrong = active & (action[:, 0] != (case > 0))
        step = self._show(stays | enters, case, wrong, terminated=ends, truncated=cut[0])
        return (key, step.active, jnp.where(stays, 0, jnp.where(ends, 2, 3))), step

    def _show(self, active, case, wrong, **ending):
        observation = jnp.where(active, 1.0, jnp.nan)[:, None]
        step = time_step(observation, reward=~wrong, active=active, **ending)
        mistakes = {name: 1.0 * (wrong & (case == i)) for i, name in enumerate(self.cases)}
        return step._replace(reward_terms=mistakes)


class Census(ActorCritic):
    """Remembers its age. Its value's digits are the number of active actors and that age."""

    def initial_memory(self, actors):
        return {"age": jnp.ones(actors)}

    @nn.compact
    def __call__(self, observation, active, memory):
        logits = self.param("logits", nn.initializers.zeros, (len(active), 1, 2))
        return logits, 10 * active.sum() + memory["age"], {"age": memory["age"] + 1}


@pytest.mark.parametrize(
    ("network", "expected"),
    [(SplitMlp(), 0.5), (Recurrent(SplitMlp()), 1.0), (Recurrent(Mlp()), 1.0)],
    ids=["no memory", "gru on features", "gru on observations"],
)
def test_a_coin_seen_earlier_is_named_only_with_a_memory(network, expected):
    _, metrics = train(Recall(), network, 80, **PROBE)
    assert metrics["mean_return"][-20:].mean() == pytest.approx(expected, abs=0.05)


@pytest.fixture(scope="module")
def greeter():
    network = Recurrent(SplitMlp())
    return network, *train(Greeting(), network, 120, discount=0.0, **PROBE)


@pytest.mark.parametrize("case", Greeting.cases)
def test_training_tells_a_new_actor_from_an_old_one(greeter, case):
    mistakes = greeter[2][f"reward_{case}"]
    assert mistakes[:3].mean() > 0.02
    assert mistakes[-10:].mean() < 0.003


def test_a_trained_policy_forgets_where_training_did(greeter):
    env, policy = Greeting(), as_policy(greeter[0], greeter[1].params)

    def advance(carry, _):
        state, step, memory = carry
        action, memory = policy(None, step, memory)
        case = jnp.where(step.active, state[2], -1)
        state, step = env.step(state, action)
        return (state, step, memory), (case, step.reward)

    def play(key):
        state, step = env.reset(key)
        return jax.lax.scan(advance, (state, step, policy.initial_memory(step)), length=30)[1]

    case, reward = quick_jit(play)(jax.random.key(0))
    assert set(np.unique(case)) == {-1, 0, 1, 2, 3}
    assert reward.all()


@dataclasses.dataclass(frozen=True)
class EmptiedAtTheEnd(Scripted):
    def _show(self, *state):
        step = super()._show(*state)
        return step._replace(active=step.active & ~step.done)


@pytest.mark.parametrize("env", [Scripted(np.nan), EmptiedAtTheEnd()], ids=["kept", "emptied"])
def test_a_truncated_episode_is_valued_with_its_memory_and_its_other_actors(env):
    ppo = Ppo(env, Census(), PpoConfig(num_envs=1))

    def play(seed):
        state = ppo.init(seed)
        stream = Stream(env, ppo.network, state.params, state.seed)
        episodes, transitions, _ = collect(stream, state.episodes, jax.random.key(0), 10)
        return transitions, stream.appraise(episodes).value

    transitions, last_value = quick_jit(play)(0)
    episode = [[21, 21, 0], [32, 32, 31], [33, 31, 32], [24, 22, 0], [25, 23, 0]]
    assert transitions.value[:, 0].tolist() == 2 * episode
    assert transitions.replaced_value[5].tolist() == last_value.tolist() == [[26, 24, 0]]


def test_the_update_replays_the_memory_of_the_rollout():
    # Rollouts start in mid-episode, and hold new episodes and reused slots.
    settings = {"num_envs": 4, "rollout_steps": 7, "learning_rate": 0.03, "clip": 1e-4}
    state, metrics = train(Scripted(np.nan), Recurrent(SplitMlp()), 4, critic="central", **settings)
    assert np.abs(state.params["output"]["kernel"]).mean() > 0.02  # the memory matters by now
    np.testing.assert_allclose(metrics["approx_kl"], 0, atol=1e-7)
    assert not metrics["clip_fraction"].any()


def test_the_gru_gives_the_same_over_a_sequence_as_step_by_step():
    network, random = Recurrent(SplitMlp(), width=4), np.random.default_rng(0)
    seen = Sequences(random.normal(size=(2, 5, 3, 2)), *random.random((2, 2, 5, 3)) < 0.6)

    @quick_jit
    def both_ways(seen, memory):
        params = initial_params(network, jax.random.key(0), time_step(jnp.ones((3, 2))))
        ways = (Recurrent.apply_to_sequences, ActorCritic.apply_to_sequences)
        return [way(network, params, seen, memory) for way in ways]

    (fast, fast_memory), (plain, memory) = both_ways(seen, random.normal(size=(2, 3, 4)))
    for ours, expected in zip((*fast[:2], fast_memory), (*plain[:2], memory), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-6)


def test_a_policy_called_without_its_memory_says_what_to_do():
    with pytest.raises(InputError, match=r"policy\.initial_memory\(step\)"):
        as_policy(Census(), {})(jax.random.key(0), time_step(jnp.ones((3, 2))))


def test_a_whole_actor_critic_is_refused_a_second_memory():
    with pytest.raises(InputError, match="Census is an ActorCritic"):
        Recurrent(Census())

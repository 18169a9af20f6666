"""Tiny environments whose values and best actions are known, and networks to go with them."""

import dataclasses

import flax.linen as nn
import jax
import jax.numpy as jnp

from jaxatc.core.types import Env, TimeStep
from jaxatc.ppo import Ppo, PpoConfig
from tests.compiling import quick_jit


def time_step(
    observation, *, reward=0.0, active=True, terminated=False, truncated=False, choices=2
):
    actors = len(observation)
    terminated = jnp.broadcast_to(terminated, (actors,))
    reward = jnp.broadcast_to(reward, (actors,)).astype(jnp.float32)
    return TimeStep(
        observation=observation.astype(jnp.float32),
        action_mask=jnp.ones((actors, 1, choices), bool),
        active=jnp.broadcast_to(active, (actors,)),
        reward=reward,
        reward_terms={"all": reward},
        terminated=terminated,
        truncated=jnp.asarray(truncated),
        done=terminated.all() | truncated,
    )


class Mlp(nn.Module):
    """Separate actor and critic, as classic control needs."""

    choices: int = 2
    width: int = 16

    @nn.compact
    def __call__(self, observation):
        def tower(outputs, scale):
            hidden = nn.tanh(nn.Dense(self.width)(nn.tanh(nn.Dense(self.width)(observation))))
            return nn.Dense(outputs, kernel_init=nn.initializers.normal(scale))(hidden)

        return tower(self.choices, 0.01)[:, None], tower(1, 0.1)[:, 0]


class SplitMlp(nn.Module):
    """Shows its features, as the built-in networks do."""

    def __call__(self, observation):
        return self.decode(*self.encode(observation))

    @nn.compact
    def encode(self, observation):
        return nn.tanh(nn.Dense(16, name="encoder")(observation)), None

    @nn.compact
    def decode(self, features, rest):
        heads = nn.Dense(3, kernel_init=nn.initializers.normal(0.1), name="heads")(features)
        return heads[:, None, :2], heads[:, 2]


class Transparent(nn.Module):
    """Acts at random, and values an observation at its first feature."""

    @nn.compact
    def __call__(self, observation):
        logits = self.param("logits", nn.initializers.zeros, (1, 2))
        return jnp.broadcast_to(logits, (len(observation), 1, 2)), observation[:, 0]


class TwoSteps(Env):
    """Pays nothing, then 1, and ends by termination or truncation. Shows the time as one-hot."""

    num_actors = 1

    def __init__(self, truncates):
        self.truncates = truncates

    def reset(self, key):
        return jnp.int32(0), time_step(jnp.eye(2)[:1])

    def step(self, time, action):
        over = time == 1
        observation = jnp.eye(2)[1:]  # a truncated episode is left where it would keep earning
        ending = {"truncated" if self.truncates else "terminated": over}
        return time + 1, time_step(observation, reward=over, **ending)


class Matching(Env):
    """Each of three actors sees its own coin, and is paid for naming it."""

    num_actors = 3

    def reset(self, key):
        coins = jax.random.bernoulli(key, shape=(3,))
        return coins, time_step(2.0 * coins[:, None] - 1)

    def step(self, coins, action):
        return coins, time_step(jnp.zeros((3, 1)), reward=action[:, 0] == coins, terminated=True)


@dataclasses.dataclass(frozen=True)
class Scripted(Env):
    """Three slots over five steps, then truncation. Every observation and reward is distinct.

    Slot 0 is active throughout. Slot 1 terminates after two steps and is reused at once.
    Slot 2 starts late and ends early. Observations are (label, episode's random number).
    """

    inactive_filler: float = 0.0
    anyone_active: bool = True
    num_actors = 3
    length = 5

    def reset(self, key):
        state = (jnp.int32(0), jax.random.uniform(key))
        return state, self._show(*state)

    def step(self, state, action):
        state = (state[0] + 1, state[1])
        return state, self._show(*state)

    def _show(self, time, episode):
        label = 10.0 * jnp.arange(3) + time + episode
        active = jnp.array([True, True, (time >= 1) & (time < 3)]) & self.anyone_active
        observation = jnp.stack([label, jnp.full(3, episode)], axis=-1)
        return time_step(
            jnp.where(active[:, None], observation, self.inactive_filler),
            reward=label / 7,
            active=active,
            terminated=jnp.array([False, time == 2, time == 3]),
            truncated=time == self.length,
        )


def train(env, network, iterations, seed=0, **settings):
    ppo = Ppo(env, network, PpoConfig(**settings))
    return quick_jit(lambda seed: ppo.run(ppo.init(seed), ppo.config.total_steps, iterations))(seed)

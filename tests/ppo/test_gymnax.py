"""Outside gates: the same PPO on environments that we did not write."""

import gymnax
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxatc.core.types import Env
from jaxatc.ppo import Ppo, PpoConfig, as_policy
from tests.compiling import play_episode
from tests.ppo.probes import Mlp, time_step

CONFIG = PpoConfig(
    total_steps=500_000,
    num_envs=16,
    rollout_steps=64,
    epochs=4,
    minibatch_size=256,
    block_size=256,
    learning_rate=0.001,
    discount=0.99,
    gae_lambda=0.95,
    barrier_weight=0.0,
    entropy_weight=0.01,
)


class Gymnax(Env):
    num_actors = 1

    def __init__(self, name):
        self.env, params = gymnax.make(name)
        self.limit = params.max_steps_in_episode
        # The time limit is applied here, so that it is truncation and not termination.
        self.params = params.replace(max_steps_in_episode=2 * self.limit)
        self.choices = self.env.num_actions

    def reset(self, key):
        reset_key, step_key = jax.random.split(key)
        observation, inner = self.env.reset_env(reset_key, self.params)
        return self._strong((step_key, inner)), time_step(observation[None], choices=self.choices)

    def step(self, state, action):
        key, inner = state
        step_key = jax.random.fold_in(key, inner.time)
        observation, inner, reward, ended, *_ = self.env.step_env(
            step_key, inner, action[0, 0], self.params
        )
        return self._strong((key, inner)), time_step(
            observation[None],
            reward=reward,
            terminated=ended,
            truncated=~ended & (inner.time >= self.limit),
            choices=self.choices,
        )

    def learning_reward(self, step):
        return 0.05 * step.reward

    @staticmethod
    def _strong(state):
        return jax.tree.map(jnp.asarray, state)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "gate"), [("CartPole-v1", 400), ("Acrobot-v1", -100)])
def test_the_median_of_five_seeds_passes_the_gate(name, gate):
    env = Gymnax(name)
    ppo = Ppo(env, Mlp(env.choices, width=64), CONFIG)

    @jax.jit
    def trained_return(seed):
        state, _ = ppo.run(ppo.init(seed), CONFIG.total_steps, 500)
        policy = as_policy(ppo.network, state.params, sample=True)
        keys = jax.random.split(jax.random.key(1234), (2, 100))
        return jax.vmap(lambda *keys: play_episode(env, policy, *keys))(*keys)["return"].mean()

    returns = [float(trained_return(seed)) for seed in range(5)]
    print(name, returns)
    assert np.median(returns) >= gate

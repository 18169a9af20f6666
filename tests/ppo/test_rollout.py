import functools

import jax
import numpy as np

from jaxatc.core.actor_critic import act_and_value
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.restarts import Stream
from jaxatc.ppo.rollout import collect
from tests.ppo.probes import Mlp, Scripted, Transparent, train

ENVS, EPISODES = 40, 3  # more than one group of resets


@functools.cache
def rollout(network):
    ppo = Ppo(Scripted(), network, PpoConfig(num_envs=ENVS))

    def play(seed):
        state = ppo.init(seed)
        key, steps = jax.random.key(seed), EPISODES * Scripted.length
        return collect(
            Stream(ppo.env, network, state.params, state.seed), state.episodes, key, steps
        )[1:]

    return jax.jit(play)


def episode_numbers(network, seed):
    transitions, _ = rollout(network)(seed)
    return np.asarray(transitions.observation[:: Scripted.length, :, 0, 1])


def test_every_environment_episode_and_seed_gets_its_own_scenario():
    numbers = [episode_numbers(Transparent(), seed) for seed in (0, 1)]
    assert len(np.unique(numbers)) == 2 * ENVS * EPISODES


def test_architectures_with_one_seed_meet_the_same_scenarios():
    np.testing.assert_array_equal(episode_numbers(Transparent(), 3), episode_numbers(Mlp(), 3))


def test_training_tuning_and_test_scenarios_have_disjoint_keys():
    index = np.arange(50)
    keys = [
        jax.vmap(lambda i, p=purpose, r=rest: derive_key(0, p, i, *r))(index)
        for purpose, rest in [
            (Purpose.TRAINING_SCENARIOS, [0]),
            (Purpose.TUNING_SCENARIOS, []),
            (Purpose.TEST_SCENARIOS, []),
        ]
    ]
    data = np.concatenate([jax.random.key_data(key) for key in keys])
    assert len(np.unique(data, axis=0)) == 150


def test_no_two_draws_of_a_run_have_equal_keys(monkeypatch):
    """JAX's own check misses two keys that are made apart, from the same parts."""
    used = []

    def recording(draw):
        def record_and_draw(key, *arguments):
            jax.debug.callback(lambda bits: used.append(tuple(bits.tolist())), key_data(key))
            return draw(key, *arguments)

        return record_and_draw

    key_data = jax.random.key_data
    for name in ("uniform", "bits"):
        monkeypatch.setattr(jax.random, name, recording(getattr(jax.random, name)))
    train(Scripted(), Mlp(), 3, num_envs=4, rollout_steps=Scripted.length, epochs=2)
    jax.effects_barrier()
    assert len(used) == 3 * (4 + 4 + 2)  # scenarios, actions and shuffles
    assert len(set(used)) == len(used)


def test_each_step_and_actor_draws_its_own_action():
    action = np.asarray(rollout(Transparent())(0)[0].action)[..., 0]
    assert len(np.unique(action.reshape(len(action), -1), axis=0)) == len(action)
    assert 0.4 < np.mean(action[:, :, 0] == action[:, :, 1]) < 0.6


def test_returns_are_summed_for_each_actor_not_each_slot():
    transitions, sums = rollout(Transparent())(0)
    assert sums["finished"] == ENVS * EPISODES * 4  # slot 1 holds two actors in turn
    earned = np.where(transitions.active, transitions.reward, 0).sum()
    np.testing.assert_allclose(sums["return"], earned, rtol=1e-5)


def test_batching_keeps_environment_and_actor_axes_apart():
    observation = jax.random.normal(jax.random.key(0), (2, 3, 4))
    network = Mlp()
    variables = network.init(jax.random.key(1), observation[0])
    _, value = act_and_value(network, variables["params"], observation, np.ones((2, 3, 1, 2), bool))
    for env in range(2):
        np.testing.assert_allclose(
            value[env], network.apply(variables, observation[env])[1], atol=1e-6
        )

import jax
import numpy as np
import pytest

from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.advantages import standardise
from jaxatc.ppo.restarts import Stream
from jaxatc.ppo.rollout import collect
from tests.ppo.probes import Scripted, Transparent

DISCOUNT, LAMBDA, ENVS = 0.9, 0.7, 4


def expected_target(slot, time, episode, steps_left):
    """The lambda-return of `Scripted`, as the weighted mean of its n-step returns."""

    def label(at):
        return 10.0 * slot + at + episode

    ends = {1: 2, 2: 3}.get(slot, np.inf)
    ends = ends if time < ends else np.inf
    horizon = int(min(ends, Scripted.length, time + steps_left)) - time

    def n_step(n):
        rewards = sum(DISCOUNT**i * label(time + i + 1) / 7 for i in range(n))
        return rewards + (0 if time + n == ends else DISCOUNT**n * label(time + n))

    shorter = sum((1 - LAMBDA) * LAMBDA ** (n - 1) * n_step(n) for n in range(1, horizon))
    return shorter + LAMBDA ** (horizon - 1) * n_step(horizon)


@pytest.mark.parametrize("steps", [10, 12], ids=["ends on a truncation", "ends mid-episode"])
def test_value_targets_are_lambda_returns_through_termination_truncation_and_slot_reuse(steps):
    config = PpoConfig(num_envs=ENVS, discount=DISCOUNT, gae_lambda=LAMBDA)
    ppo = Ppo(Scripted(), Transparent(), config)

    @jax.jit
    def experience():
        state = ppo.init(0)
        stream = Stream(ppo.env, ppo.network, state.params, state.seed)
        episodes, transitions, _ = collect(stream, state.episodes, jax.random.key(0), steps)
        last_value = stream.appraise(episodes).value
        return ppo.samples(transitions, last_value)[0], transitions.active

    samples, active = jax.device_get(experience())
    assert active[:10].sum() == 2 * ENVS * (5 + 5 + 2)
    for row in np.flatnonzero(active):
        step, _, slot = np.unravel_index(row, active.shape)
        label, episode = samples.observation[row]
        time = step % Scripted.length
        assert label == pytest.approx(10 * slot + time + episode)
        expected = expected_target(slot, time, episode, steps - step)
        assert samples.value_target[row] == pytest.approx(expected, rel=1e-5)


def test_standardising_ignores_inactive_actors():
    values, active = np.array([1.0, 3.0, np.nan, 1e9]), np.array([True, True, False, False])
    np.testing.assert_allclose(standardise(values, active)[:2], [-1, 1], rtol=1e-5)

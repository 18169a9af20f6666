import chex
import jax
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.loss import Samples, summed_loss
from jaxatc.ppo.update import deal_minibatches
from tests.ppo.probes import Mlp, Scripted, Transparent, train

SMALL = {"num_envs": 4, "rollout_steps": 7, "minibatch_size": 32, "block_size": 8}
deal = jax.jit(deal_minibatches, static_argnums=(2, 3))


@settings(derandomize=True, deadline=None, max_examples=40, database=None)
@given(
    active=st.lists(st.booleans(), min_size=37, max_size=37),
    sizes=st.sampled_from([(10, 4), (37, 37), (100, 5), (1, 1)]),
)
@example(active=[True] * 37, sizes=(10, 3))
def test_every_active_sample_is_used_exactly_once_when_sizes_do_not_divide(active, sizes):
    index, counted = jax.device_get(deal(jax.random.key(0), np.array(active), *sizes))
    assert sorted(index[counted]) == list(np.flatnonzero(active))
    per_minibatch = counted.sum((1, 2))
    assert per_minibatch.max() - per_minibatch.min() <= 1
    assert per_minibatch.max() <= sizes[0]
    # Blocks after the first unused one are skipped, so none of them may count.
    assert (np.diff(counted.reshape(len(counted), -1).astype(int)) <= 0).all()


def test_inactive_actors_cannot_touch_the_parameters():
    clean, _ = train(Scripted(inactive_filler=0.0), Mlp(), 2, **SMALL)
    poisoned, metrics = train(Scripted(inactive_filler=np.nan), Mlp(), 2, **SMALL)
    chex.assert_trees_all_equal(clean.params, poisoned.params)
    chex.assert_tree_all_finite(metrics)
    assert metrics["steps"][0] == 4 * (12 + 5)


def test_an_update_with_nobody_active_changes_nothing():
    env = Scripted(anyone_active=False)
    before = jax.jit(Ppo(env, Mlp(), PpoConfig(**SMALL)).init)(0)
    after, _ = train(env, Mlp(), 2, **SMALL)
    chex.assert_trees_all_equal(
        (before.params, before.optimiser_state), (after.params, after.optimiser_state)
    )


def test_blocks_give_the_gradient_of_the_whole_minibatch():
    blocked, _ = train(Scripted(), Mlp(), 2, **SMALL)
    whole, _ = train(Scripted(), Mlp(), 2, **SMALL | {"block_size": 32})
    chex.assert_trees_all_close(blocked.params, whole.params, atol=1e-5)


class TwoKinds(Scripted):
    action_kinds = ("first", "second")

    def _show(self, *state):
        step = super()._show(*state)
        return step._replace(action_mask=step.action_mask.repeat(2, axis=1))


class TwoKindsMlp(Mlp):
    def __call__(self, observation):
        logits, value = super().__call__(observation)
        return logits.reshape(-1, 2, 2), value


def test_the_probability_ratio_is_one_on_the_first_minibatch():
    settings = SMALL | {"epochs": 1, "minibatch_size": 1000, "learning_rate": 0.1, "clip": 1e-4}
    _, metrics = train(TwoKinds(), TwoKindsMlp(choices=4), 3, **settings)
    np.testing.assert_allclose(metrics["approx_kl"], 0, atol=1e-7)
    assert not metrics["clip_fraction"].any()


@pytest.mark.parametrize(
    ("old_probability", "advantage", "surrogate"),
    [(0.8, 2.0, 2.0), (0.4, 1.0, 1.2), (0.4, -1.0, -2.0), (1.6, 1.0, 0.5), (1.6, -1.0, -0.8)],
)
def test_the_loss_matches_its_equation(old_probability, advantage, surrogate):
    samples = Samples(
        observation=np.array([[3.0]]),
        action_mask=np.ones((1, 1, 2), bool),
        action=np.array([[0]]),
        log_prob=np.log([old_probability]),
        advantage=np.array([advantage]),
        value_target=np.array([1.0]),
    )
    config = PpoConfig(clip=0.2, value_weight=0.25, entropy_weight=0.1)
    params = {"logits": np.log([[0.8, 0.2]])}
    loss, _ = summed_loss(Transparent(), config, 0.3, params, samples, np.array([True]))
    entropy = -(0.8 * np.log(0.8) + 0.2 * np.log(0.2))
    barrier = np.log(0.8 * 0.2) / 2
    expected = -surrogate + 0.25 * (3 - 1) ** 2 / 2 - 0.1 * entropy - 0.3 * barrier
    assert loss == pytest.approx(expected, abs=1e-5)

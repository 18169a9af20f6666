"""What every environment promises, whatever its problem. Only the protocol is used here."""

import dataclasses
from collections.abc import Callable

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.core.errors import InputError
from jaxatc.core.types import Env, TimeStep, take
from jaxatc.problem import registry
from tests.compiling import quick_jit

EPISODES = 3
CHUNK, MAX_CHUNKS = 64, 16


@dataclasses.dataclass
class Played:
    """Random play of a few episodes, and on past their ends. Leaves are [time, episode, ...]."""

    env: Env
    reset: Callable
    advance: Callable
    traces: list
    steps: TimeStep

    def start(self, seed):
        return self.reset(jax.random.split(jax.random.key(seed), EPISODES))


def action_keys(seed):
    return jax.random.split(jax.random.key(seed), (CHUNK, EPISODES))


def as_numbers(tree):
    def unwrap(leaf):
        is_key = jnp.issubdtype(leaf.dtype, jax.dtypes.prng_key)
        return np.asarray(jax.random.key_data(leaf) if is_key else leaf)

    return jax.tree.map(unwrap, tree)


@pytest.fixture(scope="module", params=registry.names())
def env(request):
    return jaxatc.make(request.param)


@pytest.fixture(scope="module")
def played(env):
    traces = []

    @quick_jit
    def advance(carry, keys, idle_choice):
        traces.append(None)

        def one_step(carry, key):
            state, step = carry
            action = jnp.where(step.active[:, None], env.sample_action(key, step), idle_choice)
            state, step = env.step(state, action)
            return (state, step), step

        return jax.lax.scan(jax.vmap(one_step), carry, keys)

    result = Played(env, quick_jit(jax.vmap(env.reset)), advance, traces, None)
    carry = result.start(0)
    chunks = [jax.tree.map(lambda leaf: np.asarray(leaf)[None], carry[1])]
    for chunk in range(MAX_CHUNKS):
        over = np.all(carry[1].done)
        carry, steps = advance(carry, action_keys(100 + chunk), 0)
        chunks.append(steps)
        if over:
            break
    result.steps = jax.tree.map(lambda *leaves: np.concatenate(leaves), *chunks)
    return result


def until_done(steps):
    """[time, episode]: the time steps up to and including the one that ends the episode."""
    return np.cumsum(steps.done, axis=0) - steps.done == 0


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'atc-stage4'"):
        jaxatc.make("atc_stage4")


def test_time_step_has_the_protocols_shapes_and_types(env):
    _, step = jax.eval_shape(env.reset, jax.random.key(0))
    actors = env.num_actors
    chex.assert_tree_shape_prefix(step.observation, (actors,))
    chex.assert_shape(step.action_mask, (actors, len(env.action_kinds), None))
    per_actor = [step.active, step.terminated, step.reward, *step.reward_terms.values()]
    assert {leaf.shape for leaf in per_actor} == {(actors,)}
    assert step.done.shape == step.truncated.shape == ()
    flags = [step.action_mask, step.active, step.terminated, step.truncated, step.done]
    assert {flag.dtype for flag in flags} == {np.dtype(bool)}
    assert step.reward.dtype == jnp.float32


def reset_and_step(env, key):
    reset_key, action_key = jax.random.split(key)
    state, step = env.reset(reset_key)
    return (state, step), env.step(state, env.sample_action(action_key, step))


def test_step_keeps_the_shapes_dtypes_and_weak_types_of_reset(env):
    first, second = jax.eval_shape(lambda key: reset_and_step(env, key), jax.random.key(0))

    def describe(tree):
        return {
            jax.tree_util.keystr(path): (leaf.shape, leaf.dtype, leaf.weak_type)
            for path, leaf in jax.tree.leaves_with_path(tree)
        }

    assert jax.tree.structure(first) == jax.tree.structure(second)
    assert describe(first) == describe(second)


def test_a_scan_of_vmapped_steps_compiles_once(played):
    assert len(played.steps.done) > 2 * CHUNK
    assert len(played.traces) == 1


def test_no_key_is_used_twice(env):
    def two_steps(key):
        key, action_key = jax.random.split(key)
        _, (state, step) = reset_and_step(env, key)
        return env.step(state, env.sample_action(action_key, step))

    with jax.debug_key_reuse(True):
        jax.jit(two_steps).trace(jax.random.key(0))


def test_nothing_calls_back_to_the_host(env):
    program = jax.make_jaxpr(lambda key: reset_and_step(env, key))(jax.random.key(0))
    assert not program.effects
    assert "callback" not in str(program)


def test_the_same_keys_give_the_same_bits(played):
    _, again = played.advance(played.start(0), action_keys(100), 0)
    chex.assert_trees_all_equal(as_numbers(again), take(played.steps, slice(1, CHUNK + 1)))


def test_different_keys_give_different_scenarios(played):
    seen = set()
    for seed in (0, 1):
        leaves = jax.tree.leaves(as_numbers(played.start(seed)[1].observation))
        seen |= {
            b"".join(leaf[episode].tobytes() for leaf in leaves) for episode in range(EPISODES)
        }
    # An observation may hide a difference now and then, such as in traffic yet to come.
    assert len(seen) > EPISODES + 1


def test_an_episode_does_not_depend_on_its_batch(played):
    keys = jax.random.split(jax.random.key(0), EPISODES)[::-1]
    _, mirrored = played.advance(played.reset(keys), action_keys(100)[:, ::-1], 0)
    expected = take(played.steps, np.s_[1 : CHUNK + 1, ::-1])
    chex.assert_trees_all_close(as_numbers(mirrored), expected, atol=1e-4)


def test_reset_starts_an_episode_that_has_earned_nothing(played):
    first = take(played.steps, 0)
    assert first.active.any(-1).all()
    assert not (first.done.any() or first.truncated.any() or first.terminated.any())
    assert not first.reward.any()


def test_every_value_is_finite(played):
    for path, leaf in jax.tree.leaves_with_path(played.steps):
        assert np.isfinite(leaf).all(), jax.tree_util.keystr(path)


def test_an_active_actor_has_a_legal_choice_of_every_kind(played):
    assert played.steps.action_mask[played.steps.active].any(-1).all()


def test_sample_action_is_uniform_over_the_legal_choices(played):
    draws = 4000
    step = take(played.steps, (2, 0))
    sample = quick_jit(jax.vmap(played.env.sample_action, in_axes=(0, None)))
    actions = np.asarray(sample(jax.random.split(jax.random.key(0), draws), step))
    assert actions.shape == (draws, *step.action_mask.shape[:2])
    legal = step.action_mask[step.active]
    share = (actions[:, step.active, :, None] == np.arange(legal.shape[-1])).mean(0)
    expected = legal / legal.sum(-1, keepdims=True)
    assert legal.sum(-1).max() > 1
    assert (np.abs(share - expected) <= 5 * np.sqrt(expected * (1 - expected) / draws)).all()


def test_reward_terms_sum_to_the_reward(played):
    assert played.steps.reward.any()
    total = sum(played.steps.reward_terms.values())
    np.testing.assert_allclose(total, played.steps.reward, rtol=1e-5, atol=1e-3)


def test_only_an_actor_that_acted_earns_or_terminates(played):
    steps = played.steps
    idle = ~steps.active[:-1] & until_done(steps)[1:, :, None]
    assert not steps.reward[1:][idle].any()
    assert not steps.terminated[1:][idle].any()


def test_an_actor_stays_active_until_it_terminates_or_is_truncated(played):
    steps = played.steps
    left = steps.active[:-1] & ~steps.active[1:] & until_done(steps)[1:, :, None]
    assert (steps.terminated[1:] | steps.truncated[1:, :, None])[left].all()


def test_inactive_actors_actions_are_ignored(played):
    plain = meddled = played.start(0)
    for chunk in range(2):
        plain, plain_steps = played.advance(plain, action_keys(100 + chunk), 0)
        meddled, meddled_steps = played.advance(meddled, action_keys(100 + chunk), 1)
        live = until_done(played.steps)[1 + chunk * CHUNK :][:CHUNK]
        chex.assert_trees_all_equal(
            take(as_numbers(plain_steps), live), take(as_numbers(meddled_steps), live)
        )


def test_episodes_end_under_random_play(played):
    assert played.steps.done.any(0).all()


def test_step_never_resets(played):
    after_the_end = ~until_done(played.steps)
    assert after_the_end.any(0).all()
    assert played.steps.done[after_the_end].all()


def test_a_truncated_episode_is_done(played):
    assert not (played.steps.truncated & ~played.steps.done).any()


def test_totals_are_scalars_and_the_learning_reward_is_per_actor(env):
    state, step = jax.eval_shape(env.reset, jax.random.key(0))
    assert all(total.shape == () for total in jax.eval_shape(env.totals, state).values())
    assert jax.eval_shape(env.learning_reward, step).shape == (env.num_actors,)

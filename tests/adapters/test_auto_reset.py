import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.adapters import AutoReset
from jaxatc.core.types import take
from tests.adapters.toys import Corridor
from tests.compiling import quick_jit

ADVANCE = jnp.ones((3, 1), jnp.int32)


def unroll(auto, key, length, choose):
    def advance(carry, _):
        state, step, reached = auto.step(carry[0], choose(carry[1]))
        return (state, step), (step, reached)

    return jax.lax.scan(advance, auto.reset(key), length=length)[1]


def test_it_plays_the_plain_episodes_end_to_end_and_keeps_their_last_steps():
    env, keys = Corridor(limit=5), jax.random.split(jax.random.key(0), 2)
    play = jax.vmap(lambda key: unroll(AutoReset(env), key, 15, lambda _: ADVANCE))
    steps, reached = jax.device_get(quick_jit(play)(keys))
    reset, step_once, starts = quick_jit(env.reset), quick_jit(env.step), set()
    for lane, episode in np.ndindex(2, 3):
        state, first = reset(jax.random.fold_in(keys[lane], episode))
        _, following = reset(jax.random.fold_in(keys[lane], episode + 1))
        starts.add(np.asarray(first.observation).tobytes())
        for time in range(5):
            state, plain = step_once(state, ADVANCE)
            at = (lane, 5 * episode + time)
            chex.assert_trees_all_equal(tuple(take(reached, at)), (state, plain))
            if time == 4:
                assert plain.truncated and plain.reward.any()
                seen = ("observation", "action_mask", "active")
                plain = plain._replace(**{name: getattr(following, name) for name in seen})
            chex.assert_trees_all_equal(take(steps, at), plain)
    assert len(starts) == 6


def test_episodes_of_a_batch_end_apart_and_each_earns_minus_its_makespan():
    env = jaxatc.make("allocation", order="agent-first", agents=4, tasks=3, species_size=2)
    play = jax.vmap(lambda key: unroll(AutoReset(env), key, 40, lambda s: s.action_mask.argmax(-1)))
    steps, reached = jax.device_get(quick_jit(play)(jax.random.split(jax.random.key(0), 4)))
    assert (steps.done.any(0) & ~steps.done.all(0)).any() and steps.active.all()
    for lane in range(4):
        ends = np.flatnonzero(steps.done[lane])
        returns = np.diff(steps.reward[lane, :, 0].cumsum()[ends], prepend=0)
        assert len(set(returns)) > 2 and steps.terminated[lane, ends].all()
        np.testing.assert_allclose(-returns, reached.env_state.makespan[lane, ends], rtol=1e-4)


def test_no_key_is_used_twice():
    with jax.debug_key_reuse(True):
        unroll(AutoReset(Corridor(limit=2)), jax.random.key(0), 5, lambda _: ADVANCE)


def test_a_name_is_refused():
    with pytest.raises(jaxatc.InputError, match="takes an Env"):
        AutoReset("atc-stage1")

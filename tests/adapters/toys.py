"""A small environment that keeps every rule, with truncation, late entry and a reused slot."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxatc.core.types import Env, TimeStep


class Walk(NamedTuple):
    time: jax.Array
    place: jax.Array


class Corridor(Env):
    """Three walkers stay (0), advance (1) or, from an even cell only, leap (2). A cell pays 1.

    Slot 0 walks until the time limit cuts it short. Slot 1 ends at time 2, and with `reuse` its
    next walker starts at once. Slot 2 walks from time 1 to time 4.
    """

    num_actors = 3

    def __init__(self, limit=6, reuse=False):
        self.limit, self.reuse = limit, reuse

    def reset(self, key):
        state = Walk(jnp.int32(0), jax.random.randint(key, (3,), 1, 1000))
        return state, self.show(state, jnp.zeros(3, jnp.int32))

    def step(self, state, action):
        moved = self.move(state, action[:, 0]) * (
            self.active(state.time) & (state.time < self.limit)
        )
        state = Walk(state.time + 1, state.place + moved)
        return state, self.show(state, moved)

    def move(self, state, choice):
        return jnp.where(choice == 1, 1, jnp.where((choice == 2) & (state.place % 2 == 0), 2, 0))

    def active(self, time):
        return jnp.stack([time >= 0, (time < 2) | self.reuse, (time >= 1) & (time < 4)])

    def show(self, state, moved):
        time, place = state
        always, reward = jnp.ones(3, bool), moved.astype(jnp.float32)
        return TimeStep(
            observation=jnp.stack([place, jnp.full(3, time)], axis=-1).astype(jnp.float32),
            action_mask=jnp.stack([always, always, place % 2 == 0], axis=-1)[:, None],
            active=self.active(time),
            reward=reward,
            reward_terms={"cells": reward},
            terminated=jnp.array([False, time == 2, time == 4]),
            truncated=time >= self.limit,
            done=time >= self.limit,
        )

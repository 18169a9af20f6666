"""Random play, driven from the host so that every rule shares two compiled programs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxatc.core.compiling import jit
from jaxatc.core.types import Env, PyTree, TimeStep

EPISODES = 4
STEPS_PAST_THE_END = 3

Chooser = Callable[[int, PyTree, TimeStep], np.ndarray]  # of the time, the state and the step


class Played(NamedTuple):
    """Leaves are [time, episode, ...]. Action t leads from step t to step t + 1."""

    steps: Any  # a TimeStep of NumPy arrays
    derived: dict[str, np.ndarray]  # the learning reward and the world state
    actions: np.ndarray

    @property
    def live(self) -> np.ndarray:
        """[time, episode]: the steps up to and including the one that ends the episode."""
        return np.cumsum(self.steps.done, axis=0) - self.steps.done == 0


class Player:
    """Plays a batch of episodes side by side."""

    def __init__(self, env: Env, seed: int) -> None:
        self.env, self.random = env, np.random.default_rng(seed)
        self.keys = jax.random.split(jax.random.key(seed % 2**32), EPISODES)
        self.lowered = self.lower()

    def lower(self) -> tuple[Any, Any]:
        """Trace `reset` and `step` afresh."""
        env = self.env

        def with_derived(state: PyTree, step: TimeStep) -> tuple[PyTree, TimeStep, PyTree]:
            world, reward = env.world_state(state), env.learning_reward(step)
            return state, step, {"world_state": world, "learning_reward": reward}

        reset = jit(jax.vmap(lambda key: with_derived(*env.reset(key))))
        advance = jit(jax.vmap(lambda state, action: with_derived(*env.step(state, action))))
        state, step, _ = reset.eval_shape(self.keys)
        action = np.zeros(step.action_mask.shape[:-1], np.int32)
        return reset.lower(self.keys), advance.lower(state, action)

    @functools.cached_property
    def _compiled(self) -> list[Any]:
        return [lowered.compile() for lowered in self.lowered]

    def step(self, state: PyTree, action: np.ndarray) -> tuple[PyTree, Any, PyTree]:
        state, *shown = self._compiled[1](state, action.astype(np.int32))
        return state, *jax.device_get(shown)

    def legal_action(self, step: TimeStep) -> np.ndarray:
        """Uniform among the legal choices, and 0 for an inactive actor."""
        draws = np.where(step.action_mask, self.random.random(step.action_mask.shape), -1)
        return np.where(step.active[..., None], draws.argmax(-1), 0)

    def play(self, max_steps: int, choose: Chooser | None = None) -> Played:
        """Until every episode is a few steps past its end, or one is too long."""
        state, *shown = self._compiled[0](self.keys)
        step, derived = jax.device_get(shown)
        history, ended, past_the_end = [(step, derived)], step.done, 0
        actions: list[np.ndarray] = []
        while past_the_end < STEPS_PAST_THE_END and (ended.all() or len(actions) < max_steps):
            past_the_end += ended.all()
            actions.append(choose(len(actions), state, step) if choose else self.legal_action(step))
            state, step, derived = self.step(state, actions[-1])
            history.append((step, derived))
            ended = ended | step.done
        steps, derived = jax.tree.map(lambda *leaves: np.stack(leaves), *history)
        return Played(steps, derived, np.stack(actions))

    def replay(self, actions: np.ndarray, keys: Any = None) -> TimeStep:
        """The steps that these actions lead to, shaped like those of the play that chose them."""
        state, step, _ = self._compiled[0](self.keys if keys is None else keys)
        steps = [jax.device_get(step)]
        for action in actions:
            state, step, _ = self.step(state, action)
            steps.append(step)
        return jax.tree.map(lambda *leaves: np.stack(leaves), *steps)


def as_rows(tree: PyTree, axes: int) -> np.ndarray:
    """Every leaf side by side in one last axis, after the leading `axes` that they share."""
    leaves = [np.reshape(leaf, (*leaf.shape[:axes], -1)) for leaf in jax.tree.leaves(tree)]
    return np.concatenate(leaves, axis=-1, dtype=np.float32)


def alike(a: np.ndarray, b: np.ndarray) -> Any:
    """Whether rows are the same but for rounding."""
    return np.isclose(a, b, rtol=1e-5, atol=1e-4, equal_nan=True).all(-1)


def not_finite(played: Played) -> list[str]:
    """The names of the fields that hold a NaN or an infinity."""
    return [
        name
        for name, tree in (played.steps._asdict() | played.derived).items()
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(tree))
    ]

"""One episode after another, inside compiled code."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray

from jaxatc.core.errors import InputError
from jaxatc.core.types import Action, Env, PyTree, TimeStep


class AutoResetState(NamedTuple):
    env_state: PyTree  # of the episode in progress
    key: PRNGKeyArray
    episode: Int[Array, ""]  # how many have ended


class Reached(NamedTuple):
    """Where an action led, before any reset: exactly what `Env.step` returned."""

    env_state: PyTree
    step: TimeStep


class AutoReset:
    """Starts a new episode in the step that ends one. It is pure: use `jit`, `vmap` and `scan`.

    It is not an `Env`, since an `Env` never resets itself. The wrapped one is `self.env`.

    Args:
        env: The environment to play.

    Example:
        >>> import jax, jaxatc
        >>> auto = jaxatc.adapters.AutoReset(jaxatc.make("allocation", agents=3, tasks=2))
        >>> state, step = jax.eval_shape(auto.reset, jax.random.key(0))
        >>> action = jax.numpy.zeros((1, 1), "int32")
        >>> state, step, reached = jax.eval_shape(auto.step, state, action)
        >>> reached.step.terminated.shape
        (1,)
    """

    def __init__(self, env: Env) -> None:
        if not isinstance(env, Env):
            raise InputError(f"AutoReset takes an Env, as from jaxatc.make, not {env!r}.")
        self.env = env

    def reset(self, key: PRNGKeyArray) -> tuple[AutoResetState, TimeStep]:
        """Start the first episode.

        Args:
            key: Stands for every episode. Episode n is `env.reset(jax.random.fold_in(key, n))`.

        Returns:
            The wrapper's state, and the first time step.
        """
        env_state, step = self.env.reset(jax.random.fold_in(key, 0))
        return AutoResetState(env_state, key, jnp.int32(0)), step

    def step(
        self, state: AutoResetState, action: Action
    ) -> tuple[AutoResetState, TimeStep, Reached]:
        """Advance by one decision, and start the next episode if that ends this one.

        Args:
            state: From `reset` or the last `step`.
            action: As for `Env.step`.

        Returns:
            The next state, the time step to act on, and where the action led. If `step.done`, the
            step's `observation`, `action_mask`, `active` and `situation` are the new episode's
            first, and the rest belongs to the old one. Bootstrap from `reached.step.observation`,
            and read an episode's totals from `reached.env_state`.
        """
        reached = Reached(*self.env.step(state.env_state, action))
        episode = state.episode + reached.step.done
        env_state, shown = jax.lax.cond(
            reached.step.done,
            lambda: tuple(self.env.reset(jax.random.fold_in(state.key, episode))),
            lambda: tuple(reached),
        )
        seen = ("observation", "action_mask", "active", "situation")
        step = reached.step._replace(**{name: getattr(shown, name) for name in seen})
        return AutoResetState(env_state, state.key, episode), step, reached

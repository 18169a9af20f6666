"""A user's function as a policy, with its mistakes named."""

import dataclasses
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.core.errors import UNTRACEABLE, InputError, require_arguments
from jaxatc.core.types import AnyPolicy, PyTree, RecurrentPolicy, TimeStep
from jaxatc.problem.sources import PolicyMaker


def as_rule(name: str, policy: AnyPolicy) -> PolicyMaker:
    """A new object each time, so that no program outlives a change in what the function reads."""
    if isinstance(policy, nn.Module):
        raise InputError(f"The policy {name} is a network. Give jaxatc.ppo.as_policy(it, params).")
    if not isinstance(policy, RecurrentPolicy):
        require_arguments(f"The policy {name}", policy, "key", "step")
    return lambda env: _Checked(name, policy)


@dataclasses.dataclass(frozen=True)
class _Checked(RecurrentPolicy):
    name: str
    policy: AnyPolicy

    def initial_memory(self, step: TimeStep) -> PyTree:
        return (
            self.policy.initial_memory(step) if isinstance(self.policy, RecurrentPolicy) else None
        )

    def __call__(self, key: PRNGKeyArray, step: TimeStep, memory: PyTree) -> tuple[Any, PyTree]:
        try:
            if isinstance(self.policy, RecurrentPolicy):
                action, memory = self.policy(key, step, memory)
            else:
                action = self.policy(key, step)
        except jax.errors.JAXTypeError as error:
            raise InputError(f"The policy {self.name} {UNTRACEABLE}") from error
        if hasattr(action, "_fields"):  # an environment's own kind of action, such as MVP's
            return action, memory
        wanted, found = step.action_mask.shape[:-1], getattr(action, "shape", None)
        if found != wanted or not jnp.issubdtype(action.dtype, jnp.integer):
            given = type(action).__name__ if found is None else f"{action.dtype} of shape {found}"
            raise InputError(
                f"The policy {self.name} gives {given}. It should give integers of shape "
                f"{wanted}: a choice of each kind for each actor."
            )
        return jnp.asarray(action, jnp.int32), memory

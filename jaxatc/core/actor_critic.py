"""From a network's arrays to distributions and actions."""

import warnings

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from jaxatc.core.types import Action, Policy, PyTree, TimeStep, mask_logits

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # distrax's dependency uses deprecated JAX names on import
    import distrax


def act_and_value(
    network: nn.Module,
    params: PyTree,
    observation: PyTree,
    action_mask: Bool[Array, "*batch kinds choices"],
) -> tuple[distrax.Categorical, Float[Array, " *batch"]]:
    """An independent choice of each kind, and a value, for actors under any leading axes."""
    batch = action_mask.shape[:-2]
    rows = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[len(batch) :]), observation)
    logits, value = network.apply({"params": params}, rows)
    masked = mask_logits(logits.reshape(action_mask.shape), action_mask)
    return distrax.Categorical(logits=masked), value.reshape(batch)  # type: ignore[union-attr]


def log_prob_of(choices: distrax.Categorical, action: Action) -> Float[Array, "*batch kinds"]:
    """As `choices.log_prob`, without its reduction over a short axis, which is slow on a CPU."""
    return jnp.take_along_axis(choices.logits, action[..., None], -1, mode="clip")[..., 0]


def as_policy(
    network: nn.Module, params: PyTree, *, sample: bool = False, temperature: ArrayLike = 1.0
) -> Policy:
    """The policy that takes the likeliest action, or draws one with logits / `temperature`."""

    def policy(key: PRNGKeyArray, step: TimeStep) -> Action:
        choices, _ = act_and_value(network, params, step.observation, step.action_mask)
        if not sample:
            return choices.mode()
        return distrax.Categorical(logits=choices.logits / temperature).sample(seed=key)

    return policy

"""The clipped objective (Schulman et al. 2017)."""

from typing import NamedTuple

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.core.types import PyTree, masked_mean, masked_sum
from jaxatc.ppo.config import PpoConfig
from jaxatc.ppo.forward import Context, forward


class Samples(NamedTuple):
    """Rows that are shuffled whole. With a context, each has the further axes (time, actors)."""

    observation: PyTree
    action_mask: Bool[Array, "*samples kinds choices"]
    action: Int[Array, "*samples kinds"]
    log_prob: Float[Array, " *samples"]
    advantage: Float[Array, " *samples"]
    value_target: Float[Array, " *samples"]
    context: Context | None = None
    memory: PyTree = None  # before each row's first step


def summed_loss(
    network: nn.Module,
    config: PpoConfig,
    barrier_weight: Float[Array, ""],
    params: PyTree,
    samples: Samples,
    counted: Bool[Array, " rows"],
) -> tuple[Float[Array, ""], dict[str, Array]]:
    """The sum over counted samples of

        -min(r A, clip(r) A) + c (V - target)^2 / 2 - e entropy - b mean_a log pi(a).

    The last term is a log barrier. An entropy bonus has no gradient once an action is rare, so a
    whole kind of action can die for good; the barrier's pull stays constant.
    """
    choices, value, _ = forward(
        network, params, samples.observation, samples.action_mask, samples.context, samples.memory
    )
    if samples.context is not None:
        counted = counted[:, None, None] & samples.context.active
    log_ratio = choices.log_prob(samples.action).sum(-1) - samples.log_prob
    ratio = jnp.exp(log_ratio)
    clipped = jnp.clip(ratio, 1 - config.clip, 1 + config.clip)
    policy_loss = -jnp.minimum(ratio * samples.advantage, clipped * samples.advantage)
    value_loss = 0.5 * (value - samples.value_target) ** 2
    barrier = masked_mean(choices.logits, samples.action_mask, axis=-1).sum(-1)
    loss = policy_loss + config.value_weight * value_loss - barrier_weight * barrier
    loss -= config.entropy_weight * choices.entropy().sum(-1)
    diagnostics = {
        "policy_loss": policy_loss,
        "value_loss": value_loss,
        "approx_kl": ratio - 1 - log_ratio,
        "clip_fraction": (ratio != clipped).astype(jnp.float32),
    }
    return masked_sum(loss, counted), {k: masked_sum(v, counted) for k, v in diagnostics.items()}

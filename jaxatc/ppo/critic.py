"""The central critic of MAPPO (Yu et al. 2022): a head that sees the whole scenario."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.core.actor_critic import Outputs, Sequences, as_rows, flat_features, from_rows
from jaxatc.core.types import masked_sum
from jaxatc.networks.layers import Dense, Mlp

# The key of its parameters, beside those of the network.
CENTRAL_CRITIC = "central_critic_head"
MESSAGE_WIDTH, HIDDEN_WIDTH = 32, 64
# A slot's number is spelt in binary, so that no parameter depends on how many slots there are.
SLOT_BITS = 10


class CentralCritic(nn.Module):
    """What to add to each actor's own value, given the other active actors and the world."""

    @nn.compact
    def __call__(
        self,
        features: Float[Array, "*batch actors width"],
        active: Bool[Array, "*batch actors"],
        world: Float[Array, "*batch facts"],
    ) -> Float[Array, "*batch actors"]:
        present = active[..., None]
        messages = Mlp([MESSAGE_WIDTH], name="messages")(features)
        others = present.sum(-2, keepdims=True) - present
        heard = masked_sum(messages, present, axis=-2)[..., None, :] - messages
        # A mean keeps its scale in any traffic, and the count says what the mean hides.
        parts = [features, heard / jnp.maximum(others, 1), jnp.log1p(others)]
        parts.append(jnp.broadcast_to(world[..., None, :], (*active.shape, world.shape[-1])))
        hidden = Mlp([HIDDEN_WIDTH], name="trunk")(jnp.concatenate(parts, axis=-1))
        return Dense(1, kernel_init=nn.initializers.normal(0.01), name="value")(hidden)[..., 0]


def critic_features(outputs: Outputs, seen: Sequences) -> Float[Array, "*batch actors width"]:
    """The network's features or, if it shows none, the flat observation and the slot's number."""
    if outputs.features is not None:
        return outputs.features
    batch = seen.active.shape
    flat = from_rows(flat_features(as_rows(seen.observation, batch)), batch)
    slot = (jnp.arange(batch[-1])[:, None] >> jnp.arange(SLOT_BITS)) & 1
    return jnp.concatenate([flat, jnp.broadcast_to(slot, (*batch, SLOT_BITS))], axis=-1)

"""The networks that a problem of a user's own starts with."""

from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float
from pydantic import Field

from jaxatc.core.actor_critic import flat_features
from jaxatc.core.settings import Integer
from jaxatc.core.types import PyTree
from jaxatc.networks.config import PoolingNetworkConfig, Width
from jaxatc.networks.graphs import Neighbourhood
from jaxatc.networks.layers import Dense, Mlp
from jaxatc.networks.pooling import normalised
from jaxatc.networks.registry import Architecture


class _WithHeads(nn.Module):
    action_shape: tuple[int, ...]

    def __call__(self, observation: PyTree) -> tuple[Array, Float[Array, " batch"]]:
        return self.decode(*self.encode(observation))

    @nn.compact
    def decode(self, hidden: Array, _: None) -> tuple[Array, Float[Array, " batch"]]:
        kinds, choices = self.action_shape
        small = nn.initializers.normal(0.01)
        heads = Dense(kinds * choices + 1, kernel_init=small, name="heads")(hidden)
        return heads[:, :-1].reshape(-1, kinds, choices), heads[:, -1]


class PlainNetwork(_WithHeads):
    """A multilayer perceptron over all of an actor's observation, flattened."""

    width: Width = 64
    layers: Annotated[Integer, Field(ge=1, le=12)] = 2

    @nn.compact
    def encode(self, observation: PyTree) -> tuple[Float[Array, "batch width"], None]:
        return Mlp([self.width] * self.layers, name="trunk")(flat_features(observation)), None


class SetNetwork(_WithHeads):
    """Any pooling, for an observation of `own` features, rows of `neighbours` and `present`."""

    arch: Architecture
    config: PoolingNetworkConfig

    @nn.compact
    def encode(self, observation: PyTree) -> tuple[Float[Array, "batch width"], None]:
        config, seen = self.config, parts_of(observation)
        present = seen["present"].astype(bool)
        edges = jnp.where(present[..., None], seen["neighbours"], 0.0).astype(config.precision)
        own = Mlp([config.width], name="own_encoder")(seen["own"].astype(config.precision))
        around = Neighbourhood(own, Mlp([config.width], name="encoder")(edges), edges, present)
        pooled = normalised(self.arch.pool(around, config.backend), config.pool_norm)
        joined = jnp.hstack([own, pooled], dtype=config.precision)
        return Mlp([config.trunk_width] * 2, name="trunk")(joined).astype(jnp.float32), None


def parts_of(observation: PyTree) -> dict[str, Array]:
    """Of a named tuple or a dict. Empty unless they are those that a `SetNetwork` reads."""
    parts = observation._asdict() if hasattr(observation, "_asdict") else observation
    ranks = {k: getattr(v, "ndim", 0) for k, v in parts.items()} if isinstance(parts, dict) else {}
    return parts if ranks == {"own": 2, "neighbours": 3, "present": 2} else {}

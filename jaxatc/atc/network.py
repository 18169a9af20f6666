"""The air-traffic actor-critic: encoders, one pooling, a trunk and heads."""

import dataclasses
import math
from typing import Annotated

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float
from pydantic import Field

from jaxatc.atc.observing.observation import AnyObservation, extra_of
from jaxatc.atc.rules.clearances import KINDS, NONE, NUM_CHOICES
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Integer, settings
from jaxatc.core.types import PyTree
from jaxatc.networks.config import PoolingNetworkConfig
from jaxatc.networks.graphs import Neighbourhood
from jaxatc.networks.layers import BESIDE, Dense, Mlp
from jaxatc.networks.memory import Recurrent
from jaxatc.networks.pooling import normalised
from jaxatc.networks.registry import FLATTEN, Architecture

FLATTEN_NEIGHBOURS = 5
# An untrained policy mostly says nothing, so that it sees what a clearance leads to.
INITIAL_NONE_LOGIT = 3.0


@settings
class AtcNetworkConfig(PoolingNetworkConfig):
    neighbour_layers: Annotated[Integer, Field(ge=1, le=4)] = 1
    # Pool over this many rows, the empty ones included, as a naive implementation does.
    count_empty_slots: Annotated[Integer, Field(ge=0, le=64)] = 0


class AtcNetwork(nn.Module):
    arch: Architecture
    config: AtcNetworkConfig

    def __call__(
        self, observation: AnyObservation
    ) -> tuple[Float[Array, "batch kinds choices"], Float[Array, " batch"]]:
        return self.decode(*self.encode(observation))

    @nn.compact
    def encode(self, observation: AnyObservation) -> tuple[Float[Array, "batch trunk"], None]:
        dtype = self.config.precision
        observation = observation._replace(neighbours=observation.neighbours.astype(dtype))
        extra = extra_of(observation)
        beside = {name: extra[name] for name in ("areas", "foresight") if name in extra}
        own = Mlp([self.config.width], name="own_encoder")(observation.own.astype(dtype), **beside)
        kernels = self.variables["params"]["own_encoder"]["Dense_0"]
        if f"foresight{BESIDE}" in kernels and "foresight" not in extra:
            raise InputError("These parameters need an environment made with foresight=True.")
        encoder = Mlp([self.config.width] * self.config.neighbour_layers, name="neighbour_encoder")
        if self.arch.name == FLATTEN:
            # The retired baseline. It sees fewer neighbours, and their order: not a fair rival.
            rows = _with_rows(observation.neighbours, observation.present, FLATTEN_NEIGHBOURS)
            traffic = encoder(rows.reshape(len(own), -1))
            trunk_width = _flatten_trunk_width(self.config, observation.neighbours.shape[-1])
        else:
            traffic, trunk_width = self._pool(own, encoder, observation), self.config.trunk_width
        traffic = normalised(traffic, self.config.pool_norm)
        trunk = Mlp([trunk_width] * 2, name="trunk")
        return trunk(jnp.concatenate([own, traffic], -1, dtype=dtype)).astype(jnp.float32), None

    @nn.compact
    def decode(
        self, hidden: Float[Array, "batch trunk"], rest: None
    ) -> tuple[Float[Array, "batch kinds choices"], Float[Array, " batch"]]:
        small = nn.initializers.normal(0.01)
        # The logits and the value share one product, since a narrow one costs nearly as much.
        heads = Dense(len(KINDS) * NUM_CHOICES + 1, kernel_init=small, name="heads")(hidden)
        prior = INITIAL_NONE_LOGIT * (jnp.arange(NUM_CHOICES) == NONE)
        return heads[:, :-1].reshape(-1, len(KINDS), NUM_CHOICES) + prior, heads[:, -1]

    def _pool(
        self, own: Array, encoder: Mlp, observation: AnyObservation
    ) -> Float[Array, "batch width"]:
        edges, present = observation.neighbours, observation.present
        extra, beside = extra_of(observation), {}
        if "in_sight" in extra:
            present, beside = extra["in_sight"], {"foresight": extra["neighbour_foresight"]}
        if self.config.count_empty_slots:
            count = max(self.config.count_empty_slots, edges.shape[1])
            edges, beside = jax.tree.map(lambda x: _with_rows(x, present, count), (edges, beside))
            present = jnp.ones(edges.shape[:2], bool)
        around = Neighbourhood(own, encoder(edges, **beside), edges, present)
        return self.arch.pool(around, self.config.backend)


def attention_weights(
    network: nn.Module | None, params: PyTree, observation: AnyObservation
) -> Float[Array, "batch k"] | None:
    """What each aircraft gives to each neighbour, or None if the pooling has no attention."""
    if isinstance(network, Recurrent):
        network, params = network.network, params["network"]
    if not isinstance(network, AtcNetwork):
        return None
    dense = network.clone(config=dataclasses.replace(network.config, backend="dense"))
    _, kept = dense.apply({"params": params}, observation, mutable="intermediates")
    weights = (leaf for leaf in jax.tree.leaves(kept) if leaf.shape == observation.present.shape)
    return next(weights, None)


def _flatten_trunk_width(config: AtcNetworkConfig, features: int) -> int:
    """Narrower by as many weights as the wider input adds, so that parameter counts agree."""
    added = (FLATTEN_NEIGHBOURS - 1) * features * config.width
    # A trunk of width t has t^2 + 2 c t weights with its heads.
    c = config.width + (len(KINDS) * NUM_CHOICES + 3) / 2
    return max(round(math.sqrt(max((config.trunk_width + c) ** 2 - added, 0)) - c), 4)


def _with_rows(rows: Array, present: Array, count: int) -> Float[Array, "batch count features"]:
    """The first `count` neighbours, with zeros for those that are absent."""
    rows = jnp.where(present[..., None], rows, 0.0)[:, :count]
    return jnp.pad(rows, ((0, 0), (0, count - rows.shape[1]), (0, 0)))

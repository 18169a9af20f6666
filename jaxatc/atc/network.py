"""The air-traffic actor-critic: encoders, one pooling, a trunk and heads."""

import dataclasses
import math

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.atc.observing.observation import Observation
from jaxatc.atc.rules.clearances import KINDS, NONE, NUM_CHOICES
from jaxatc.core.types import PyTree
from jaxatc.networks.config import NetworkConfig
from jaxatc.networks.graphs import Neighbourhood, star_graph
from jaxatc.networks.layers import Dense, Mlp
from jaxatc.networks.pooling import POOLINGS

FLATTEN = "flatten"
FLATTEN_NEIGHBOURS = 5
# An untrained policy mostly says nothing, so that it sees what a clearance leads to.
INITIAL_NONE_LOGIT = 3.0


def architectures() -> list[str]:
    return [*POOLINGS, FLATTEN]


class AtcNetwork(nn.Module):
    arch: str
    config: NetworkConfig

    def __call__(
        self, observation: Observation
    ) -> tuple[Float[Array, "batch kinds choices"], Float[Array, " batch"]]:
        return self.decode(*self.encode(observation))

    @nn.compact
    def encode(self, observation: Observation) -> tuple[Float[Array, "batch trunk"], None]:
        own = Mlp([self.config.width], name="own_encoder")(observation.own)
        encoder = Mlp([self.config.width] * self.config.neighbour_layers, name="neighbour_encoder")
        if self.arch == FLATTEN:
            # The retired baseline. It sees fewer neighbours, and their order: not a fair rival.
            traffic = encoder(_with_rows(observation, FLATTEN_NEIGHBOURS).reshape(len(own), -1))
            trunk_width = _flatten_trunk_width(self.config, observation.neighbours.shape[-1])
        else:
            traffic, trunk_width = self._pool(own, encoder, observation), self.config.trunk_width
        trunk = Mlp([trunk_width] * 2, name="trunk")
        return trunk(jnp.concatenate([own, traffic], axis=-1)), None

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
        self, own: Array, encoder: Mlp, observation: Observation
    ) -> Float[Array, "batch width"]:
        edges, present = observation.neighbours, observation.present
        if self.config.count_empty_slots:
            edges = _with_rows(observation, max(self.config.count_empty_slots, edges.shape[1]))
            present = jnp.ones(edges.shape[:2], bool)
        around = Neighbourhood(own, encoder(edges), edges, present)
        pooling = POOLINGS[self.arch](self.config.width, edges.shape[-1], name="pooling")
        if self.config.backend == "jraph":
            return pooling.on_graph(star_graph(around))[: len(own)]
        return pooling.dense(around)


def attention_weights(
    network: nn.Module, params: PyTree, observation: Observation
) -> Float[Array, "batch k"] | None:
    """What each aircraft gives to each neighbour, or None if the pooling has no attention."""
    dense = network.clone(config=dataclasses.replace(network.config, backend="dense"))
    _, kept = dense.apply({"params": params}, observation, mutable="intermediates")
    return next(iter(jax.tree.leaves(kept)), None)


def _flatten_trunk_width(config: NetworkConfig, features: int) -> int:
    """Narrower by as many weights as the wider input adds, so that parameter counts agree."""
    added = (FLATTEN_NEIGHBOURS - 1) * features * config.width
    # A trunk of width t has t^2 + 2 c t weights with its heads.
    c = config.width + (len(KINDS) * NUM_CHOICES + 3) / 2
    return max(round(math.sqrt(max((config.trunk_width + c) ** 2 - added, 0)) - c), 4)


def _with_rows(observation: Observation, count: int) -> Float[Array, "batch count features"]:
    """The first `count` neighbours, with zeros for those that are absent."""
    rows = jnp.where(observation.present[..., None], observation.neighbours, 0.0)[:, :count]
    return jnp.pad(rows, ((0, 0), (0, count - rows.shape[1]), (0, 0)))

"""A transformer encoder (Vaswani et al. 2017) as a pooling, normalised before each sublayer."""

import functools
from collections.abc import Callable
from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Bool, Float
from pydantic import Field

from jaxatc.core.errors import InputError
from jaxatc.core.settings import Integer
from jaxatc.core.types import mask_logits
from jaxatc.networks import graphs
from jaxatc.networks.batch_last import Linear, flipped, product, softmax, standardised, stored
from jaxatc.networks.graphs import MatrixGraph, Neighbourhood
from jaxatc.networks.pooling import BatchedNodes, Nodes, Pooled, Pooling

FEED_FORWARD_FACTOR = 2

Tokens = Float[Array, "width *nodes"]
Heads = Float[Array, "heads size *nodes"]


class _Layer(nn.Module):
    width: int
    heads: int

    def setup(self) -> None:
        self.query, self.output = (Linear(self.width, self.width) for _ in range(2))
        # The softmax would cancel a key's bias, and the output's would absorb a value's.
        self.key, self.value = (Linear(self.width, self.width, use_bias=False) for _ in range(2))
        self.hidden = Linear(self.width, FEED_FORWARD_FACTOR * self.width)
        self.back = Linear(FEED_FORWARD_FACTOR * self.width, self.width)

    def __call__(self, nodes: Tokens, attend: Callable[[Heads, Heads, Heads], Heads]) -> Tokens:
        level = standardised(nodes)
        key, value = self._split(self.key(level)), self._split(self.value(level))
        return self._updated(nodes, attend(self._queries(level), key, value))

    def for_first(
        self, nodes: Float[Array, "width nodes batch"], heard: Bool[Array, "nodes batch"]
    ) -> tuple[Float[Array, "width batch"], Float[Array, "heads nodes batch"]]:
        """The first node alone, and its weights. One query needs no other node projected."""
        level = standardised(nodes)
        key, value = self._split(self.key.kernel.T), self._split(self.value.kernel.T)
        sought = stored(jnp.einsum("hdw,hdb->hwb", key, self._queries(level[:, 0])))
        weights = softmax(mask_logits(product(sought, level), heard))
        found = jnp.einsum("hdw,hwb->hdb", value, product(weights, flipped(level)))
        return self._updated(nodes[:, 0], found), weights

    def _split(self, x: Tokens) -> Heads:
        return x.reshape(self.heads, -1, *x.shape[1:])

    def _queries(self, level: Tokens) -> Heads:
        return stored(self._split(self.query(level)) * (self.heads / self.width) ** 0.5)

    def _updated(self, nodes: Tokens, found: Heads) -> Tokens:
        nodes = stored(nodes + self.output(found.reshape(nodes.shape)))
        return stored(nodes + self.back(stored(nn.relu(self.hidden(standardised(nodes))))))


def _attend(
    heard: Bool[Array, "*receivers senders batch"], query: Heads, key: Heads, value: Heads
) -> Heads:
    weights = softmax(mask_logits(product(flipped(query), key), heard))
    return product(value, flipped(weights))


class Transformer(Pooling):
    """Each node attends to its senders and itself. An observer's neighbours all hear each other."""

    layers: Annotated[Integer, Field(ge=1, le=12)] = 2
    heads: Annotated[Integer, Field(ge=1, le=64)] = 4

    def setup(self) -> None:
        if self.width % self.heads:
            raise InputError(f"arch.heads, {self.heads}, must divide the width, {self.width}.")
        self.layer = [_Layer(self.width, self.heads) for _ in range(self.layers)]

    def dense(self, around: Neighbourhood) -> Pooled:
        nodes = stored(stored(graphs.clique(around).nodes.astype(jnp.float32)).T)
        heard = jnp.pad(around.present.T, ((1, 0), (0, 0)), constant_values=True)
        for layer in self.layer[:-1]:
            nodes = layer(nodes, functools.partial(_attend, heard))
        observer, weights = self.layer[-1].for_first(nodes, heard)
        self.sow("intermediates", "attention", weights[:, 1:].mean(0).T)
        return observer.T

    def with_jraph(self, around: Neighbourhood) -> Pooled:
        return super().on_matrix(graphs.clique(around))[:, 0]

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        heard = graph.adjacent | jnp.eye(graph.adjacent.shape[-1], dtype=bool)
        return self._encode(graph.nodes, functools.partial(_attend, jnp.moveaxis(heard, 0, -1)))

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        count = len(graph.nodes)
        senders, receivers = (
            jnp.concatenate([ends, jnp.arange(count)]) for ends in (graph.senders, graph.receivers)
        )

        def attend(query: Heads, key: Heads, value: Heads) -> Heads:
            scores = (query.T[receivers] * key.T[senders]).sum(1, keepdims=True)
            weights = jraph.segment_softmax(scores, receivers, count)
            return jraph.segment_sum(weights * value.T[senders], receivers, count).T

        return self._encode(graph.nodes, attend)

    def _encode(self, nodes: Array, attend: Callable[[Heads, Heads, Heads], Heads]) -> Array:
        tokens = stored(nodes.T.astype(jnp.float32))
        for layer in self.layer:
            tokens = layer(tokens, attend)
        return tokens.T

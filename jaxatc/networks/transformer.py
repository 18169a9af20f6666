"""A transformer encoder (Vaswani et al. 2017) as a pooling, normalised before each sublayer."""

from collections.abc import Callable
from typing import Annotated

import flax.linen as nn
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Float
from pydantic import Field

from jaxatc.core.errors import InputError
from jaxatc.core.settings import Integer
from jaxatc.core.types import mask_logits
from jaxatc.networks import graphs
from jaxatc.networks.graphs import MatrixGraph, Neighbourhood
from jaxatc.networks.layers import Dense, Mlp
from jaxatc.networks.pooling import BatchedNodes, Nodes, Pooled, Pooling

FEED_FORWARD_FACTOR = 2

Heads = Float[Array, "*nodes heads size"]


class Transformer(Pooling):
    """Each node attends to its senders and itself. An observer's neighbours all hear each other."""

    layers: Annotated[Integer, Field(ge=1, le=12)] = 2
    heads: Annotated[Integer, Field(ge=1, le=64)] = 4

    def dense(self, around: Neighbourhood) -> Pooled:
        nodes, weights = self._on_matrix(graphs.clique(around), wanted=1)
        self.sow("intermediates", "attention", weights[:, :, 0, 1:].mean(1))
        return nodes[:, 0]

    def with_jraph(self, around: Neighbourhood) -> Pooled:
        return super().on_matrix(graphs.clique(around))[:, 0]

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        return self._on_matrix(graph)[0]

    def _on_matrix(
        self, graph: MatrixGraph, wanted: int | None = None
    ) -> tuple[BatchedNodes, Array]:
        heard = (graph.adjacent | jnp.eye(graph.adjacent.shape[-1], dtype=bool))[:, None]
        weights = []

        def attend(query: Heads, key: Heads, value: Heads) -> Heads:
            scores = jnp.einsum("bihd,bjhd->bhij", query, key)
            weights.append(nn.softmax(mask_logits(scores, heard[:, :, : query.shape[1]])))
            return jnp.einsum("bhij,bjhd->bihd", weights[-1], value)

        return self._encode(graph.nodes, attend, wanted), weights[-1]

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        count = len(graph.nodes)
        senders, receivers = (
            jnp.concatenate([ends, jnp.arange(count)]) for ends in (graph.senders, graph.receivers)
        )

        def attend(query: Heads, key: Heads, value: Heads) -> Heads:
            scores = (query[receivers] * key[senders]).sum(-1)
            weights = jraph.segment_softmax(scores, receivers, count)
            return jraph.segment_sum(weights[..., None] * value[senders], receivers, count)

        return self._encode(graph.nodes, attend)

    @nn.compact
    def _encode(
        self,
        nodes: Array,
        attend: Callable[[Heads, Heads, Heads], Heads],
        wanted: int | None = None,
    ) -> Array:
        """The last layer works out only the first `wanted` nodes, which halves the cost."""
        size, left_over = divmod(self.width, self.heads)
        if left_over:
            raise InputError(f"arch.heads, {self.heads}, must divide the width, {self.width}.")
        for layer in range(1, self.layers + 1):
            projected = Dense(3 * self.width)(nn.LayerNorm()(nodes))
            query, key, value = jnp.unstack(
                projected.reshape(*nodes.shape[:-1], 3, self.heads, size), axis=-3
            )
            if layer == self.layers:
                nodes, query = nodes[..., :wanted, :], query[..., :wanted, :, :]
            nodes += Dense(self.width)(attend(query / size**0.5, key, value).reshape(nodes.shape))
            hidden = Mlp([FEED_FORWARD_FACTOR * self.width])(nn.LayerNorm()(nodes))
            nodes += Dense(self.width)(hidden)
        return nodes

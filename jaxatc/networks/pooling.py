"""The one place where the architectures differ: how encoded neighbours become one vector.

Each is written twice over one set of weights. `on_graph` runs jraph's layers and is the
definition. The dense back end is the same function on padded arrays, which is much faster on a
CPU: `dense` for an aircraft's neighbours, `on_matrix` for every node of a small graph.
"""

import flax.linen as nn
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Float

from jaxatc.core.compiling import materialised
from jaxatc.core.errors import InputError
from jaxatc.core.types import mask_logits, masked_mean, masked_sum
from jaxatc.networks import graphs
from jaxatc.networks.graphs import MatrixGraph, Neighbourhood
from jaxatc.networks.layers import Dense

Pooled = Float[Array, "batch width"]
Nodes = Float[Array, "nodes width"]
BatchedNodes = Float[Array, "batch nodes width"]


class Pooling(nn.Module):
    """`on_graph` alone serves everywhere. `dense` alone serves air traffic, and is faster."""

    width: int
    edge_features: int

    def dense(self, around: Neighbourhood) -> Pooled:
        return self.on_graph(graphs.star_graph(around))[: len(around.own)]

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        listed = graphs.edge_list(graph, np.ones(graph.adjacent.shape[1:], bool))
        return self.on_graph(graphs.with_spare_node(listed))[:-1].reshape(graph.nodes.shape)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        raise InputError(
            f"{type(self).__name__} needs an on_graph method for allocation and for "
            "network.backend=jraph."
        )


class Mean(Pooling):
    """DeepSets (Zaheer et al. 2017): the mean of those present."""

    def dense(self, around: Neighbourhood) -> Pooled:
        return masked_mean(around.neighbours, around.present[..., None], axis=1)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        adjacent = graph.adjacent.astype(jnp.float32)
        return adjacent @ graph.nodes / jnp.maximum(adjacent.sum(-1, keepdims=True), 1)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.aggregate(graph, jraph.segment_mean)


class Max(Pooling):
    """DeepSets with the maximum. Encodings are never negative, so no neighbour gives 0."""

    def dense(self, around: Neighbourhood) -> Pooled:
        return jnp.where(around.present[..., None], around.neighbours, 0.0).max(1)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        adjacent = graph.adjacent[..., None]
        largest = jnp.where(adjacent, graph.nodes[:, None], -jnp.inf).max(2)
        return jnp.where(adjacent.any(2), largest, 0.0)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.aggregate(graph, jraph.segment_max_or_constant)


class Convolution(Pooling):
    """GCN (Kipf and Welling 2017) on a star of n: z_i / (n + 1) + sum z_j / sqrt(2 (n + 1))."""

    def dense(self, around: Neighbourhood) -> Pooled:
        degree = around.present.sum(1, keepdims=True) + 1.0
        total = masked_sum(around.neighbours, around.present[..., None], axis=1)
        return around.own / degree + total / jnp.sqrt(2 * degree)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        looped = graph.adjacent + jnp.eye(graph.adjacent.shape[-1])
        scale = looped.sum(-1, keepdims=True) ** -0.5
        return scale * (looped @ (scale * graph.nodes))

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.convolve(graph)


class Attention(Pooling):
    """sum_j softmax_j(score_ij) z_j. With every score equal, this is `Mean`."""

    def score(self, receiver: Array, sender: Array, edge: Array) -> Array:
        raise NotImplementedError

    def dense(self, around: Neighbourhood) -> Pooled:
        scores = self.score(around.own[:, None], around.neighbours, around.edges)
        # With the batch last, the softmax vectorises.
        scores = materialised(mask_logits(scores, around.present).T)
        weights = materialised(nn.softmax(scores, axis=0)).T * around.present
        self.sow("intermediates", "attention", weights)
        return jnp.einsum("bk,bkw->bw", weights, around.neighbours)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        scores = self.score(graph.nodes[:, :, None], graph.nodes[:, None], graph.edges)
        return _weighted_sum(scores, graph)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.attend(graph, self.score)


def _weighted_sum(scores: Float[Array, "batch nodes nodes"], graph: MatrixGraph) -> BatchedNodes:
    return (nn.softmax(mask_logits(scores, graph.adjacent)) * graph.adjacent) @ graph.nodes


class AdditiveAttention(Attention):
    """GAT (Velickovic et al. 2018), with edge features in the score."""

    def setup(self) -> None:
        init = nn.initializers.normal(0.1)
        self.a_receiver = self.param("a_receiver", init, (self.width,))
        self.a_sender = self.param("a_sender", init, (self.width,))
        self.a_edge = self.param("a_edge", init, (self.edge_features,))

    def score(self, receiver: Array, sender: Array, edge: Array) -> Array:
        return graphs.additive_score(
            receiver, sender, edge, self.a_receiver, self.a_sender, self.a_edge
        )

    def before_projection(self, graph: MatrixGraph, w: Float[Array, "inputs width"]) -> Array:
        """Times `w`, this is `on_matrix` of the nodes times `w`, and cheaper for narrow ones."""
        ends = graph.nodes[:, :, None], graph.nodes[:, None]
        vectors = w @ self.a_receiver, w @ self.a_sender, self.a_edge
        return _weighted_sum(graphs.additive_score(*ends, graph.edges, *vectors), graph)


class DynamicAttention(Attention):
    """GATv2 (Brody et al. 2022): a . LeakyReLU(W [z_i | z_j | e_ij])."""

    def setup(self) -> None:
        hidden = self.width // 4  # keeps the parameter count within 10% of the others
        self.from_receiver = Dense(hidden)
        self.from_sender = Dense(hidden, use_bias=False)
        self.from_edge = Dense(hidden, use_bias=False)
        self.a = self.param("a", nn.initializers.normal(0.1), (hidden,))

    def score(self, receiver: Array, sender: Array, edge: Array) -> Array:
        mixed = self.from_receiver(receiver) + self.from_sender(sender) + self.from_edge(edge)
        return nn.leaky_relu(mixed, graphs.ATTENTION_SLOPE) @ self.a


POOLINGS: dict[str, type[Pooling]] = {
    "deepsets": Mean,
    "gat": AdditiveAttention,
    "gcn": Convolution,
    "deepsets-max": Max,
    "gatv2": DynamicAttention,
}

"""The one place where the architectures differ: how encoded neighbours become one vector.

Each is written twice over one set of weights. `on_graph` runs jraph's layers and is the
definition. `dense` is the same function on padded arrays, which is much faster on a CPU.
"""

from collections.abc import Callable

import flax.linen as nn
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Float

from jaxatc.core.errors import InputError
from jaxatc.core.platforms import materialised
from jaxatc.core.types import mask_logits, masked_sum
from jaxatc.networks import graphs
from jaxatc.networks.graphs import MatrixGraph, Neighbourhood
from jaxatc.networks.layers import Dense

Pooled = Float[Array, "batch width"]
Nodes = Float[Array, "nodes width"]
BatchedNodes = Float[Array, "batch nodes width"]


class Pooling(nn.Module):
    """The base of an architecture that pools encoded neighbours into a vector of `width`.

    `on_graph` alone serves everywhere. `dense` alone serves air traffic, and is faster.
    A subclass may add layers, and fields, which become its `arch.` settings.

    Attributes:
        width: The size of each encoded node, and of the result.
        edge_features: The size of each edge.

    Example:
        >>> import jax.numpy as jnp, jaxatc
        >>> class Summed(jaxatc.networks.Pooling):
        ...     def dense(self, around):
        ...         return (around.neighbours * around.present[..., None]).sum(1)
        >>> rows, present = jnp.array([[[1.0], [2.0], [9.0]]]), jnp.array([[True, True, False]])
        >>> around = jaxatc.networks.Neighbourhood(jnp.zeros((1, 1)), rows, rows, present)
        >>> Summed(width=1, edge_features=1).apply({}, around, method="dense").tolist()
        [[3.0]]
    """

    width: int
    edge_features: int

    def dense(self, around: Neighbourhood) -> Pooled:
        """Pool padded arrays. By default this goes through `on_graph`.

        Args:
            around: A `Neighbourhood`.

        Returns:
            A vector for each observer, from its neighbours that are present, as [batch, width].
        """
        return self.with_jraph(around)

    def with_jraph(self, around: Neighbourhood) -> Pooled:
        return self.on_graph(graphs.star_graph(around))[: len(around.own)]

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        """Pool a batch of small graphs, as in allocation. By default this goes through `on_graph`.

        Args:
            graph: A `MatrixGraph`.

        Returns:
            A vector for each node, from those adjacent to it, as [batch, nodes, width].
        """
        listed = graphs.edge_list(graph, np.ones(graph.adjacent.shape[1:], bool))
        return self.on_graph(graphs.with_spare_node(listed))[:-1].reshape(graph.nodes.shape)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        """Pool along a list of edges.

        Args:
            graph: A `jraph.GraphsTuple`. Absent edges go to a spare last node.

        Returns:
            A vector for each node, from its senders, as [nodes, width].
        """
        raise InputError(
            f"{type(self).__name__} needs an on_graph method for allocation and for "
            "network.backend=jraph."
        )


class _OneDenseForm(Pooling):
    """Its `dense` takes any leading axes, so it also serves every node of a small graph."""

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        return self.dense(graphs.neighbourhoods(graph))


def _total(around: Neighbourhood) -> Pooled:
    if around.present.ndim > 2:  # the nodes of a graph share their senders: one product
        return around.present.astype(jnp.float32) @ around.neighbours[:, 0]
    return masked_sum(around.neighbours, around.present[..., None], axis=1)


class Sum(_OneDenseForm):
    """DeepSets (Zaheer et al. 2017): the sum of those present."""

    def dense(self, around: Neighbourhood) -> Pooled:
        return _total(around)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.aggregate(graph, jraph.segment_sum)


class Mean(_OneDenseForm):
    """DeepSets with the mean."""

    def dense(self, around: Neighbourhood) -> Pooled:
        return _total(around) / jnp.maximum(around.present.sum(-1, keepdims=True), 1)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.aggregate(graph, jraph.segment_mean)


class Max(_OneDenseForm):
    """DeepSets with the maximum. No neighbour gives 0."""

    def dense(self, around: Neighbourhood) -> Pooled:
        present = around.present[..., None]
        largest = jnp.where(present, around.neighbours, -jnp.inf).max(-2)
        return jnp.where(present.any(-2), largest, 0.0)

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.aggregate(graph, jraph.segment_max_or_constant)


class Convolution(Pooling):
    """GCN (Kipf and Welling 2017) on a star of n: z_i / (n + 1) + sum z_j / sqrt(2 (n + 1))."""

    def dense(self, around: Neighbourhood) -> Pooled:
        degree = around.present.sum(1, keepdims=True) + 1.0
        return around.own / degree + _total(around) / jnp.sqrt(2 * degree)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        # The one pooling that needs its senders' degrees, which a neighbourhood does not hold.
        looped = graph.adjacent + jnp.eye(graph.adjacent.shape[-1])
        scale = looped.sum(-1, keepdims=True) ** -0.5
        return scale * (looped @ (scale * graph.nodes))

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.convolve(graph)


class Attention(Pooling):
    """The base of an attention: sum_j softmax_j(score_ij) z_j. Equal scores give the mean.

    It is a `Pooling`. Write `score`; the softmax, the masks and every back end come with it.

    Example:
        >>> import jaxatc
        >>> class Alike(jaxatc.networks.Attention):
        ...     def score(self, receiver, sender, edge):
        ...         return (receiver * sender).sum(-1)
        >>> ppo = jaxatc.learner("atc-stage3", Alike)
    """

    def score(self, receiver: Array, sender: Array, edge: Array) -> Array:
        """How much a receiver cares about a sender. All axes but the last broadcast.

        Args:
            receiver: Encoded, as [..., width].
            sender: Encoded, as [..., width].
            edge: [..., edge_features].

        Returns:
            One score for each pair, before the softmax.
        """
        raise NotImplementedError

    def dense(self, around: Neighbourhood) -> Pooled:
        return self._attend(self.score, around)

    def on_matrix(self, graph: MatrixGraph) -> BatchedNodes:
        return self._attend(self.score, graphs.neighbourhoods(graph))

    def on_graph(self, graph: jraph.GraphsTuple) -> Nodes:
        return graphs.attend(graph, self.score)

    def _attend(
        self, score: Callable[[Array, Array, Array], Array], around: Neighbourhood
    ) -> Array:
        scores = score(around.own[..., None, :], around.neighbours, around.edges)
        if scores.ndim != around.present.ndim:
            raise InputError(
                f"{type(self).__name__}.score gives the shape {scores.shape}. "
                f"Give one score for each pair, {around.present.shape}."
            )
        scores = mask_logits(scores, around.present)
        if scores.ndim == 2:  # with the batch last, a softmax over few neighbours vectorises
            weights = materialised(nn.softmax(materialised(scores.T), axis=0)).T * around.present
        else:
            weights = nn.softmax(scores) * around.present
        self.sow("intermediates", "attention", weights)
        return jnp.einsum(
            "...k,...kw->...w", weights.astype(around.neighbours.dtype), around.neighbours
        )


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
        vectors = w @ self.a_receiver, w @ self.a_sender, self.a_edge
        return self._attend(
            lambda i, j, edge: graphs.additive_score(i, j, edge, *vectors),
            graphs.neighbourhoods(graph),
        )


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


def normalised(pooled: Array, pool_norm: str) -> Array:
    """With `layer`, no pooling differs from another by its scale. Call it in a compact method."""
    return nn.LayerNorm(name="pool_norm")(pooled) if pool_norm == "layer" else pooled

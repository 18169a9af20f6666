"""Neighbourhoods as jraph graphs, and jraph's layers on them."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Bool, Float

ATTENTION_SLOPE = 0.2


class Neighbourhood(NamedTuple):
    """What `Pooling.dense` gets: a batch of observers, each with up to k neighbours.

    Attributes:
        own: The encoded observers, as [batch, width].
        neighbours: The encoded neighbours, as [batch, k, width].
        edges: Their features before encoding, as [batch, k, features].
        present: Which neighbours are real, as [batch, k].
    """

    own: Float[Array, "batch width"]
    neighbours: Float[Array, "batch k width"]
    edges: Float[Array, "batch k features"]
    present: Bool[Array, "batch k"]


class MatrixGraph(NamedTuple):
    """What `Pooling.on_matrix` gets: a batch of small graphs.

    Attributes:
        nodes: [batch, nodes, width].
        edges: [batch, receiver, sender, features].
        adjacent: Which edges exist, as [batch, receiver, sender].
    """

    nodes: Float[Array, "batch nodes width"]
    edges: Float[Array, "batch nodes nodes features"]
    adjacent: Bool[Array, "batch nodes nodes"]


def neighbourhoods(graph: MatrixGraph) -> Neighbourhood:
    """One for each node, as [batch, nodes, ...]. Their `neighbours` are shared by broadcasting."""
    return Neighbourhood(graph.nodes, graph.nodes[:, None], graph.edges, graph.adjacent)


def clique(around: Neighbourhood) -> MatrixGraph:
    """Each observer first, then its neighbours, with a plain edge between any two present."""
    neighbours = jnp.where(around.present[..., None], around.neighbours, 0.0)
    nodes = jnp.concatenate([around.own[:, None], neighbours], axis=1)
    present = jnp.pad(around.present, ((0, 0), (1, 0)), constant_values=True)
    adjacent = present[:, None] & present[:, :, None] & ~np.eye(nodes.shape[1], dtype=bool)
    return MatrixGraph(nodes, jnp.zeros((*adjacent.shape, 1)), adjacent)


def edge_list(graph: MatrixGraph, possible: Bool[np.ndarray, "nodes nodes"]) -> jraph.GraphsTuple:
    """The batch as disjoint graphs, with their `possible` edges by receiver and then sender.

    An edge that is not adjacent joins the index past the last node, for `with_spare_node`.
    """
    batch, size, width = graph.nodes.shape
    receivers, senders = np.nonzero(possible)
    exists = graph.adjacent[:, receivers, senders]
    first = size * jnp.arange(batch)[:, None]
    return jraph.GraphsTuple(
        nodes=graph.nodes.reshape(batch * size, width),
        edges=graph.edges[:, receivers, senders].reshape(exists.size, -1),
        senders=jnp.where(exists, first + senders, batch * size).reshape(-1),
        receivers=jnp.where(exists, first + receivers, batch * size).reshape(-1),
        globals=None,
        n_node=jnp.full(batch, size),
        n_edge=jnp.full(batch, len(senders)),
    )


def with_spare_node(graph: jraph.GraphsTuple) -> jraph.GraphsTuple:
    nodes = jnp.pad(graph.nodes, ((0, 1), (0, 0)))
    return graph._replace(nodes=nodes, n_node=graph.n_node.at[-1].add(1))


def star_graph(neighbourhood: Neighbourhood) -> jraph.GraphsTuple:
    """One graph of disjoint stars, with an edge from each neighbour to its observer.

    The first `batch` nodes are the observers. An absent neighbour's edge goes to a spare last node,
    which keeps shapes fixed. Stars share no node, so no layer can see past K.
    """
    own, neighbours, edges, present = neighbourhood
    batch, k, width = neighbours.shape
    nodes = jnp.concatenate([own, neighbours.reshape(-1, width), jnp.zeros((1, width))])
    receivers = jnp.where(present, jnp.arange(batch)[:, None], len(nodes) - 1)
    return jraph.GraphsTuple(
        nodes=nodes,
        edges=edges.reshape(batch * k, -1),
        senders=batch + jnp.arange(batch * k),
        receivers=receivers.reshape(-1),
        globals=None,
        n_node=jnp.array([len(nodes)]),
        n_edge=jnp.array([batch * k]),
    )


def aggregate(
    graph: jraph.GraphsTuple, reduce: Callable[..., Array]
) -> Float[Array, "nodes width"]:
    """Reduce each node's senders with one of jraph's segment functions."""
    layer = jraph.GraphNetwork(
        update_edge_fn=lambda edge, sender, receiver, shared: sender,
        update_node_fn=lambda node, sent, received, shared: received,
        aggregate_edges_for_nodes_fn=reduce,
    )
    return layer(graph).nodes


def attend(
    graph: jraph.GraphsTuple, score: Callable[[Array, Array, Array], Array]
) -> Float[Array, "nodes width"]:
    """Sum each node's senders, weighted by a softmax of `score(receiver, sender, edge)`."""
    layer = jraph.GAT(
        attention_query_fn=lambda nodes: nodes,
        attention_logit_fn=lambda sender, receiver, edge: score(receiver, sender, edge)[:, None],
        node_update_fn=lambda nodes: nodes,
    )
    return layer(graph).nodes


def convolve(graph: jraph.GraphsTuple) -> Float[Array, "nodes width"]:
    """D^-1/2 (A + I) D^-1/2 X. A holds each edge from a later node, in both directions."""
    # So a pair of nodes counts once, whether the graph lists one direction or both.
    ends = jnp.stack([graph.senders, graph.receivers])
    ends = jnp.where(graph.senders > graph.receivers, ends, len(graph.nodes))
    undirected = graph._replace(
        senders=ends.reshape(-1),
        receivers=ends[::-1].reshape(-1),
        edges=None,
        n_edge=2 * graph.n_edge,
    )
    layer = jraph.GraphConvolution(update_node_fn=lambda nodes: nodes, add_self_edges=True)
    return layer(undirected).nodes


def additive_score(
    receiver: Float[Array, "... width"],
    sender: Float[Array, "... width"],
    edge: Float[Array, "... features"],
    a_receiver: Float[Array, " width"],
    a_sender: Float[Array, " width"],
    a_edge: Float[Array, " features"],
) -> Float[Array, "..."]:
    """LeakyReLU(a . [z_i | z_j | e_ij]), for receiver i and sender j."""

    def dot(nodes: Array, a: Array) -> Array:
        if nodes.dtype == jnp.bfloat16:
            return (nodes @ a.astype(nodes.dtype)).astype(jnp.float32)
        return nodes @ a

    total = dot(receiver, a_receiver) + dot(sender, a_sender) + dot(edge, a_edge)
    return jax.nn.leaky_relu(total, ATTENTION_SLOPE)

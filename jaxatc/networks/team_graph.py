"""The graph of agents and tasks: every ordered pair, except task to task and self-loops."""

import functools

import flax.linen as nn
import jax.numpy as jnp
import jraph
import numpy as np
from jaxtyping import Array, Bool, Float

from jaxatc.networks import graphs
from jaxatc.networks.config import PoolingNetworkConfig
from jaxatc.networks.graphs import MatrixGraph
from jaxatc.networks.layers import Dense
from jaxatc.networks.pooling import AdditiveAttention, normalised
from jaxatc.networks.registry import Architecture


def team_edges(agents: int, tasks: int) -> Bool[np.ndarray, "nodes nodes"]:
    """The agents are the first nodes."""
    is_agent = np.arange(agents + tasks) < agents
    return (is_agent[:, None] | is_agent) & ~np.eye(agents + tasks, dtype=bool)


def legacy_graph(
    agent_nodes: Float[Array, "batch agents features"],
    task_nodes: Float[Array, "batch tasks features"],
) -> MatrixGraph:
    """e_ij = x_j - x_i, but between agents every entry is -1 / (1 + mean |x_j - x_i|)."""
    agents, tasks = agent_nodes.shape[1], task_nodes.shape[1]
    nodes = jnp.concatenate([agent_nodes, task_nodes], axis=1)
    difference = nodes[:, None] - nodes[:, :, None]
    similarity = 1 / (1 + jnp.abs(difference).mean(-1, keepdims=True))
    is_agent = np.arange(agents + tasks) < agents
    edges = jnp.where((is_agent[:, None] & is_agent)[..., None], -similarity, difference)
    return MatrixGraph(nodes, edges, jnp.broadcast_to(team_edges(agents, tasks), edges.shape[:3]))


def allocation_graph(
    agent_nodes: Float[Array, "agents features"], task_nodes: Float[Array, "tasks features"]
) -> jraph.GraphsTuple:
    """The Legacy GAT's graph: an edge for every ordered pair, but none from task to task.

    Args:
        agent_nodes: The features of each agent.
        task_nodes: As many features of each task.

    Returns:
        A `jraph.GraphsTuple` with the agents first and no self-loops, its edges sorted by receiver
        and then sender. The edge from j to i holds x_j - x_i. Between two agents, each of its
        entries is -1 / (1 + mean |x_j - x_i|).

    Example:
        >>> import numpy as np, jaxatc
        >>> graph = jaxatc.networks.allocation_graph(np.ones((2, 4)), np.zeros((3, 4)))
        >>> graph.nodes.shape, graph.edges.shape
        ((5, 4), (14, 4))
    """
    graph = legacy_graph(jnp.asarray(agent_nodes)[None], jnp.asarray(task_nodes)[None])
    return graphs.edge_list(graph, team_edges(len(agent_nodes), len(task_nodes)))


def graph_attention(
    graph: jraph.GraphsTuple,
    w: Float[Array, "outputs inputs"],
    a_receiver: Float[Array, " outputs"],
    a_sender: Float[Array, " outputs"],
    a_edge: Float[Array, " features"],
) -> Float[Array, "nodes outputs"]:
    """One layer of the Legacy GAT, before any ReLU: sum_j alpha_ij W x_j.

    alpha_ij is a softmax, over the senders j of node i, of LeakyReLU(a . [W x_i | W x_j | e_ij]).

    Args:
        graph: As from `allocation_graph`.
        w: [outputs, inputs].
        a_receiver: The part of `a` for W x_i.
        a_sender: The part for W x_j.
        a_edge: The part for e_ij.

    Returns:
        The new nodes, as [nodes, outputs].

    Example:
        >>> import numpy as np, jaxatc
        >>> graph = jaxatc.networks.allocation_graph([[1.0], [3.0]], [[9.0]])
        >>> equal = np.zeros(1)  # every sender scores the same, so each node gets their mean
        >>> jaxatc.networks.graph_attention(graph, np.eye(1), equal, equal, equal).tolist()
        [[6.0], [5.0], [2.0]]
    """
    score = functools.partial(
        graphs.additive_score, a_receiver=a_receiver, a_sender=a_sender, a_edge=a_edge
    )
    return graphs.attend(graph._replace(nodes=jnp.matmul(graph.nodes, w.T)), score)


class GraphLayer(nn.Module):
    """Project the nodes without a bias, then pool each node's senders as `arch` does."""

    arch: Architecture
    config: PoolingNetworkConfig
    width: int

    @nn.compact
    def __call__(self, graph: MatrixGraph, agents: int) -> Float[Array, "batch nodes width"]:
        graph = graph._replace(nodes=graph.nodes.astype(self.config.precision))
        pooled = normalised(self._pool(graph, agents), self.config.pool_norm)
        return pooled.astype(self.config.precision)

    def _pool(self, graph: MatrixGraph, agents: int) -> Float[Array, "batch nodes width"]:
        project, inputs = Dense(self.width, use_bias=False, name="w"), graph.nodes.shape[-1]
        sizes = {"width": self.width, "edge_features": graph.edges.shape[-1]}
        pooling, dense = self.arch.build(**sizes, name="pooling"), self.config.backend == "dense"
        if dense and type(pooling) is AdditiveAttention and inputs < self.width:
            return project(pooling.before_projection(graph, project(jnp.eye(inputs))))
        graph = graph._replace(nodes=project(graph.nodes))
        if dense:
            return pooling.on_matrix(graph)
        possible = team_edges(agents, graph.nodes.shape[1] - agents)
        listed = graphs.with_spare_node(graphs.edge_list(graph, possible))
        return pooling.on_graph(listed)[:-1].reshape(graph.nodes.shape)

"""The pointer readout: score every candidate's node against the decision's context.

No weight depends on the number or order of agents, tasks or skills.
"""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.orders.features import Candidates
from jaxatc.networks.graphs import MatrixGraph
from jaxatc.networks.layers import Dense, Mlp
from jaxatc.networks.registry import Architecture
from jaxatc.networks.team_graph import GraphLayer, team_edges

# An untrained policy is close to the greedy rule: its logits fall this fast with `regret`.
PRIOR_SHARPNESS = 6.0
# Lets the learned scores outweigh the prior after few updates.
SCORE_GAIN = 3.0
UNLISTED_LOGIT = -1e30


class SetEncoder(nn.Module):
    """Each node on its own, and one vector for the whole decision."""

    config: AllocationNetworkConfig
    residual: bool = False  # adds a second layer

    @nn.compact
    def __call__(self, seen: Candidates) -> tuple[Array, Array, Float[Array, "batch trunk"]]:
        def beside(name: str) -> dict[str, Array]:
            return {"foresight": getattr(seen.extra, name)} if seen.extra else {}

        def encode(features: Array, name: str) -> Array:
            features = features.astype(self.config.precision)
            nodes = Mlp([self.config.width], name=name)(features, **beside(name))
            if self.residual:
                nodes += Mlp([self.config.width], name=f"{name}_residual")(nodes)
            return nodes

        agents, tasks = encode(seen.agents, "agents"), encode(seen.tasks, "tasks")
        agent_present, task_open = jnp.split(seen.present, [agents.shape[1]], axis=1)
        parts = [
            seen.context,
            _mean(agents, agent_present),
            _mean(tasks, task_open),
            _mean(tasks, seen.chosen),
        ]
        trunk = Mlp([self.config.trunk_width], name="context")
        return agents, tasks, trunk(jnp.hstack(parts), **beside("context"))


class Scorer(nn.Module):
    width: int

    @nn.compact
    def __call__(
        self, nodes: Float[Array, "batch nodes inputs"], context: Float[Array, "batch trunk"]
    ) -> Float[Array, "batch nodes"]:
        init = nn.initializers.he_normal()
        key = Dense(self.width, kernel_init=init, use_bias=False, name="key")(nodes)
        query = Dense(self.width, kernel_init=init, name="query")(context)
        weights = self.param("weights", nn.initializers.zeros, (self.width,))
        return (nn.relu(key + query[:, None]) * weights).sum(-1)


class PointerNetwork(nn.Module):
    arch: Architecture
    config: AllocationNetworkConfig

    def __call__(
        self, seen: Candidates
    ) -> tuple[Float[Array, "batch 1 nodes"], Float[Array, " batch"]]:
        return self.decode(*self.encode(seen))

    @nn.compact
    def encode(
        self, seen: Candidates
    ) -> tuple[Float[Array, "batch features"], tuple[Array, Candidates]]:
        """The actor's context beside the critic's summary, and the nodes to score."""
        config, count = self.config, seen.agents.shape[1]
        agents, tasks, context = SetEncoder(config, residual=True, name="encoder")(seen)
        graph = _graph(jnp.concatenate([agents, tasks], axis=1), seen)
        heard = GraphLayer(self.arch, config, config.width, name="graph")(graph, count)
        # The graph has no self-loops, so a node's own features are joined to what it hears.
        nodes = jnp.concatenate([graph.nodes, heard], axis=-1)
        _, _, summary = SetEncoder(config, name="critic_encoder")(seen)
        return jnp.hstack([context, summary]), (nodes, seen)

    @nn.compact
    def decode(
        self, features: Float[Array, "batch features"], rest: tuple[Array, Candidates]
    ) -> tuple[Float[Array, "batch 1 nodes"], Float[Array, " batch"]]:
        (context, summary), (nodes, seen) = jnp.hsplit(features, 2), rest
        config, count = self.config, seen.agents.shape[1]
        scores = [
            Scorer(config.width, name="agent_scorer")(nodes[:, :count], context),
            Scorer(config.width, name="task_scorer")(nodes[:, count:], context),
        ]
        logits = SCORE_GAIN * jnp.hstack(scores) - PRIOR_SHARPNESS * seen.regret
        if seen.extra:
            logits = jnp.hstack([logits[:, :count], _by_task(logits[:, count:], seen.extra.row)])

        hidden = Mlp([config.trunk_width], name="critic_trunk")(summary)
        value = Dense(1, kernel_init=nn.initializers.normal(0.01), name="critic")(hidden)
        return logits[:, None], value[:, 0]


def _by_task(
    logits: Float[Array, "batch listed"], row: Int[Array, "batch tasks"]
) -> Float[Array, "batch tasks"]:
    """A sum and not a gather, whose gradient is slow."""
    listed = logits.shape[1]
    own = jnp.where(row[:, None] == jnp.arange(listed)[:, None], logits[..., None], 0).sum(1)
    return jnp.where(row < listed, own, UNLISTED_LOGIT)


def _mean(
    nodes: Float[Array, "batch nodes width"], counted: Bool[Array, "batch nodes"]
) -> Float[Array, "batch width"]:
    return jnp.einsum("bn,bnw->bw", counted / jnp.maximum(counted.sum(1, keepdims=True), 1), nodes)


def _graph(nodes: Float[Array, "batch nodes width"], seen: Candidates) -> MatrixGraph:
    """Padding and finished tasks have no edge.

    An edge says only whether it comes from an agent. Attention alone reads edges, so anything
    that the nodes do not also show would give it more information than its rivals have.
    """
    agents, tasks = seen.agents.shape[1], seen.tasks.shape[1]
    present = seen.present.astype(jnp.float32)  # products of floats vectorise; flags do not
    adjacent = team_edges(agents, tasks) * present[:, None] * present[:, :, None] > 0
    from_agent = (jnp.arange(agents + tasks) < agents).astype(jnp.float32)
    return MatrixGraph(nodes, jnp.broadcast_to(from_agent, adjacent.shape)[..., None], adjacent)

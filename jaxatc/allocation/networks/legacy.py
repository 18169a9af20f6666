"""The Legacy GAT: two graph layers, one of four readouts, and an MLP to one logit a task."""

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.orders.agent_first import AgentView
from jaxatc.networks.layers import Dense, Mlp
from jaxatc.networks.registry import Architecture
from jaxatc.networks.team_graph import GraphLayer, legacy_graph

HIDDEN_WIDTH = 256
OUTPUT_WIDTH = 128


class LegacyEncoder(nn.Module):
    arch: Architecture
    config: AllocationNetworkConfig

    @nn.compact
    def __call__(
        self,
        agent_nodes: Float[Array, "batch agents features"],
        task_nodes: Float[Array, "batch tasks features"],
    ) -> Float[Array, "batch nodes width"]:
        graph, agents = legacy_graph(agent_nodes, task_nodes), agent_nodes.shape[1]
        first = GraphLayer(self.arch, self.config, HIDDEN_WIDTH, name="first")
        second = GraphLayer(self.arch, self.config, OUTPUT_WIDTH, name="second")
        return second(graph._replace(nodes=nn.relu(first(graph, agents))), agents)


class LegacyNetwork(nn.Module):
    """Its widths follow the numbers of agents, tasks and skills, so it serves one size only."""

    arch: Architecture
    config: AllocationNetworkConfig

    def __call__(
        self, view: AgentView
    ) -> tuple[Float[Array, "batch 1 tasks"], Float[Array, " batch"]]:
        return self.decode(*self.encode(view))

    @nn.compact
    def encode(self, view: AgentView) -> tuple[Float[Array, "batch features"], int]:
        """The actor's features beside the critic's, and the number of tasks."""
        batch, tasks, _ = view.tasks.shape
        flat = jnp.hstack([part.reshape(batch, -1) for part in (view.ego, view.tasks, view.others)])
        encoder = LegacyEncoder(self.arch, self.config, name="encoder")
        nodes = encoder(view.agent_nodes, view.task_nodes)
        readout = jnp.hstack(self._readout(flat, nodes[jnp.arange(batch), view.agent], nodes))

        widths = [self.config.trunk_width] * 2
        actor = Mlp(widths, name="actor_trunk")(readout.astype(self.config.precision))
        # One critic design for all readouts, so that only the actor differs between them.
        critic = Mlp(widths, name="critic_trunk")(flat.astype(self.config.precision))
        return jnp.hstack([actor, critic], dtype=jnp.float32), tasks

    @nn.compact
    def decode(
        self, features: Float[Array, "batch features"], tasks: int
    ) -> tuple[Float[Array, "batch 1 tasks"], Float[Array, " batch"]]:
        (actor, critic), small = jnp.hsplit(features, 2), nn.initializers.normal(0.01)
        logits = Dense(tasks, kernel_init=small, name="actor")(actor)
        return logits[:, None], Dense(1, kernel_init=small, name="critic")(critic)[:, 0]

    def _readout(self, flat: Array, own: Array, nodes: Array) -> list[Array]:
        match self.config.readout:
            case "pooled":
                return [flat, own, nodes.mean(1)]
            case "cat":
                return [flat, own]
            case "gated":
                return [flat, jnp.tanh(self.param("gate", nn.initializers.zeros, ())) * own]
            case _:
                return [own]

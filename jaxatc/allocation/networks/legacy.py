"""The Legacy GAT: two graph layers, one of four readouts, and an MLP to one logit a task.

The MLP's widths follow the numbers of agents, tasks and skills, so it serves one size only.
"""

from typing import Any

import flax.linen as nn
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.orders.agent_first import AgentView
from jaxatc.allocation.orders.team_view import TeamView, team_nodes
from jaxatc.core.actor_critic import (
    ActorCritic,
    Outputs,
    Sequences,
    as_rows,
    flat_features,
    from_rows,
)
from jaxatc.core.types import PyTree, take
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


def _trunks(
    network: "LegacyNetwork | TeamNetwork",
    flat: Float[Array, "rows features"],
    nodes: tuple[Array, Array],
    deciding: Int[Array, "graphs deciding"],
) -> Float[Array, "rows features"]:
    """The actor's features beside the critic's, in a row for each graph's deciding agents."""
    config, readout = network.config, [flat]
    if config.readout != "flat":
        encoded = LegacyEncoder(network.arch, config, name="encoder")(*nodes)
        own = encoded[jnp.arange(len(encoded))[:, None], deciding].reshape(len(flat), -1)
        if config.readout == "gated":
            own *= jnp.tanh(network.param("gate", nn.initializers.zeros, ()))
        readout = [own] if config.readout == "gat" else [flat, own]
        if config.readout == "pooled":
            readout.append(encoded.mean(1).repeat(deciding.shape[-1], axis=0))

    widths = [config.trunk_width] * 2
    actor = Mlp(widths, name="actor_trunk")(jnp.hstack(readout).astype(config.precision))
    # One critic design for all readouts, so that only the actor differs between them.
    critic = Mlp(widths, name="critic_trunk")(flat.astype(config.precision))
    return jnp.hstack([actor, critic], dtype=jnp.float32)


def _heads(
    features: Float[Array, "rows features"], tasks: int
) -> tuple[Float[Array, "rows 1 tasks"], Float[Array, " rows"]]:
    (actor, critic), small = jnp.hsplit(features, 2), nn.initializers.normal(0.01)
    logits = Dense(tasks, kernel_init=small, name="actor")(actor)
    return logits[:, None], Dense(1, kernel_init=small, name="critic")(critic)[:, 0]


class TeamNetwork(ActorCritic):
    """For the simultaneous order: one pass over one graph gives every agent its distribution."""

    arch: Architecture
    config: AllocationNetworkConfig

    def __call__(
        self, observation: TeamView, active: Bool[Array, " agents"], memory: None
    ) -> tuple[Float[Array, "agents 1 tasks"], Float[Array, " agents"], None]:
        logits, value, _ = self.of_teams(*take((observation, active), None))
        return logits, value, None

    @nn.nowrap
    def apply_to_sequences(
        self, params: PyTree, seen: Sequences, memory: None
    ) -> tuple[Outputs, None]:
        teams = as_rows((seen.observation, seen.active), seen.active.shape[:-1])
        outputs: Any = self.apply({"params": params}, *teams, method="of_teams")
        return from_rows(outputs, seen.active.shape), None

    @nn.compact
    def of_teams(self, view: TeamView, active: Bool[Array, "teams agents"]) -> Outputs:
        """A row for each agent of each team."""
        flat = flat_features(as_rows((view["ego"], view["tasks"], view["others"]), active.shape))
        everyone = jnp.arange(active.shape[1])[None]
        features = _trunks(self, flat, team_nodes(view, active), everyone)
        return Outputs(*_heads(features, view["tasks"].shape[2]), features)


class LegacyNetwork(nn.Module):
    """For the agent-first order, in which each decision takes a graph pass of its own."""

    arch: Architecture
    config: AllocationNetworkConfig

    def __call__(
        self, view: AgentView
    ) -> tuple[Float[Array, "batch 1 tasks"], Float[Array, " batch"]]:
        return self.decode(*self.encode(view))

    @nn.compact
    def encode(self, view: AgentView) -> tuple[Float[Array, "batch features"], int]:
        flat = flat_features((view.ego, view.tasks, view.others))
        nodes = view.agent_nodes, view.task_nodes
        return _trunks(self, flat, nodes, view.agent[:, None]), view.tasks.shape[1]

    @nn.compact
    def decode(
        self, features: Float[Array, "batch features"], tasks: int
    ) -> tuple[Float[Array, "batch 1 tasks"], Float[Array, " batch"]]:
        return _heads(features, tasks)

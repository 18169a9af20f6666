"""The network and its critic as one function, which the rollout and the update both call."""

from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxatc.core.actor_critic import (
    ActorCritic,
    Outputs,
    Sequences,
    act_and_value,
    as_rows,
    distrax,
    from_rows,
    has_encoder,
    masked_choices,
    without_empty_slots,
)
from jaxatc.core.types import PyTree, select
from jaxatc.ppo.critic import CENTRAL_CRITIC, CentralCritic, critic_features


class Context(NamedTuple):
    """What is needed besides the observation, unless actors are independent."""

    active: Bool[Array, "scenarios *time actors"]
    fresh: Bool[Array, "scenarios *time actors"]
    world: Float[Array, "scenarios *time facts"]  # seen by the central critic alone


def independent_actors(network: nn.Module, params: PyTree) -> bool:
    """Whether an actor's logits and value depend on its present observation alone."""
    return not isinstance(network, ActorCritic) and CENTRAL_CRITIC not in params


def forward(
    network: nn.Module,
    params: PyTree,
    observation: PyTree,
    action_mask: Bool[Array, "*batch kinds choices"],
    context: Context | None,
    memory: PyTree,
) -> tuple[distrax.Categorical, Float[Array, " *batch"], PyTree]:
    """Choices, values and the new memory, for one step of some scenarios or for sequences."""
    if context is None:
        return *act_and_value(network, params, observation, action_mask), None
    seen, world = _as_sequences(observation, context)
    outputs, memory = _apply(network, params, seen, memory)
    value = outputs.value.reshape(seen.active.shape)
    if CENTRAL_CRITIC in params:
        critic = CentralCritic().bind({"params": params[CENTRAL_CRITIC]})
        value += critic(critic_features(outputs, seen), seen.active, world)
    # An empty slot's reward may be NaN, and this keeps its gradient out.
    both = outputs.logits, value
    logits, value = select(seen.active, both, jax.tree.map(jnp.zeros_like, both))
    return masked_choices(logits, action_mask), value.reshape(context.active.shape), memory


def with_central_critic(
    key: PRNGKeyArray,
    network: nn.Module,
    params: PyTree,
    observation: PyTree,
    context: Context,
    memory: PyTree,
) -> PyTree:
    """`params`, and an untrained central critic beside them."""
    seen, world = _as_sequences(observation, context)
    features = jax.eval_shape(
        lambda: critic_features(_apply(network, params, seen, memory)[0], seen)
    )
    critic = CentralCritic().init(key, jnp.zeros_like(features), seen.active, world)
    return {**params, CENTRAL_CRITIC: critic["params"]}


def _as_sequences(observation: PyTree, context: Context) -> tuple[Sequences, Array]:
    if context.active.ndim == 2:
        observation, context = jax.tree.map(lambda leaf: leaf[:, None], (observation, context))
    return without_empty_slots(Sequences(observation, context.active, context.fresh)), context.world


def _apply(
    network: nn.Module, params: PyTree, seen: Sequences, memory: PyTree
) -> tuple[Outputs, PyTree]:
    def per_actor(network: nn.Module, rows: PyTree) -> Outputs:
        if not has_encoder(network):
            return Outputs(*network(rows))
        features, rest = network.encode(rows)
        return Outputs(*network.decode(features, rest))._replace(features=features)

    if isinstance(network, ActorCritic):
        outputs, memory = network.apply_to_sequences(params, seen, memory)
    else:
        rows = as_rows(seen.observation, seen.active.shape)
        outputs = from_rows(
            nn.apply(per_actor, network)({"params": params}, rows), seen.active.shape
        )
    return outputs, memory

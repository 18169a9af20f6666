"""The two kinds of network, and the way from their arrays to distributions and actions.

A per-actor module maps a batch of observations to logits and values, each row on its own. An
`ActorCritic` sees all the actors of a scenario at once, and may have a memory.
"""

import dataclasses
import functools
import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, PRNGKeyArray

from jaxatc.core.errors import InputError
from jaxatc.core.memory import scan_memory
from jaxatc.core.precision import in_float32
from jaxatc.core.types import (
    Action,
    AnyPolicy,
    PyTree,
    RecurrentPolicy,
    TimeStep,
    Tree,
    mask_logits,
    select,
    take,
)

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # distrax's dependency uses deprecated JAX names on import
    import distrax

_NO_MEMORY_GIVEN = object()


class Sequences(NamedTuple):
    """Consecutive steps of some scenarios, as a network sees them."""

    observation: PyTree  # every leaf starts with the axes of `active`
    active: Bool[Array, "scenarios time actors"]
    fresh: Bool[Array, "scenarios time actors"]  # the slot's memory is that of an earlier actor


class Outputs(NamedTuple):
    logits: Float[Array, "*batch kinds choices"]
    value: Float[Array, " *batch"]
    features: Float[Array, "*batch width"] | None = None  # if the network has an `encode`


class ActorCritic(nn.Module):
    """The base class of a network that sees all the actors of one scenario, and may remember.

    Override `__call__`, and `initial_memory` if there is a memory. The caller resets the memory.

    Example:
        >>> import flax.linen as nn, jax, jax.numpy as jnp, jaxatc
        >>> class TeamAware(jaxatc.networks.ActorCritic):
        ...     @nn.compact
        ...     def __call__(self, observation, active, memory):
        ...         team = jnp.where(active[:, None], observation, 0).sum(0)
        ...         heads = nn.Dense(3)(observation) + nn.Dense(3)(team)
        ...         return heads[:, None, :2], heads[:, 2], memory
        >>> inputs = jnp.ones((4, 5)), jnp.ones(4, bool), None
        >>> (logits, value, _), _ = TeamAware().init_with_output(jax.random.key(0), *inputs)
        >>> logits.shape, value.shape
        ((4, 1, 2), (4,))
    """

    def __call__(
        self, observation: PyTree, active: Bool[Array, " actors"], memory: PyTree
    ) -> tuple[Float[Array, "actors kinds choices"], Float[Array, " actors"], PyTree]:
        """Score one decision of one scenario.

        Args:
            observation: Every leaf has a leading actor axis. The row of an empty slot is a copy
                of an active actor's, so it is finite but must not be counted.
            active: Which slots hold an actor.
            memory: What the last call returned, with `initial_memory` in the rows of new actors.

        Returns:
            The logits before masking, the values and the new memory.
        """
        raise NotImplementedError

    def initial_memory(self, actors: int) -> PyTree:
        """What new actors remember. It cannot depend on parameters.

        Args:
            actors: The number of slots.

        Returns:
            Arrays with a leading axis of that length, or None for a network without memory.
        """
        return None

    @nn.nowrap
    def apply_to_sequences(
        self, params: PyTree, seen: Sequences, memory: PyTree
    ) -> tuple[Outputs, PyTree]:
        """`__call__` on every step in turn. Override it only to get the same result faster."""

        def advance(now: tuple[PyTree, Array], memory: PyTree) -> tuple[Outputs, PyTree]:
            call: Callable[..., tuple] = functools.partial(self.apply, {"params": params})
            logits, value, memory = jax.vmap(call)(*now, memory)
            return Outputs(logits, value), memory

        initial = self.initial_memory(seen.active.shape[-1])
        inputs = (seen.observation, seen.active)
        return scan_memory(advance, initial, memory, inputs, seen.active, seen.fresh)


def initial_memory(network: nn.Module, actors: int) -> PyTree:
    """None for a network without memory."""
    return network.initial_memory(actors) if isinstance(network, ActorCritic) else None


def initial_params(network: nn.Module, key: PRNGKeyArray, step: TimeStep) -> PyTree:
    """Untrained parameters for a network of any kind.

    Args:
        network: A per-actor module or an `ActorCritic`.
        key: Decides the parameters' values.
        step: One scenario's step. Only its shapes matter.

    Returns:
        The network's `params` collection.
    """
    if not isinstance(network, ActorCritic):
        return network.init(key, step.observation)["params"]
    memory = network.initial_memory(len(step.active))
    return network.init(key, step.observation, step.active, memory)["params"]


def has_encoder(network: nn.Module) -> bool:
    """Whether a per-actor module is `decode(*encode(observation))`."""
    return hasattr(network, "encode") and hasattr(network, "decode")


def as_rows(tree: Tree, batch: tuple[int, ...]) -> Tree:
    """Merge the leading `batch` axes of every leaf into one."""
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, len(batch)), tree)


def from_rows(tree: Tree, batch: tuple[int, ...]) -> Tree:
    return jax.tree.map(lambda leaf: leaf.reshape(*batch, *leaf.shape[1:]), tree)


def flat_features(rows: PyTree) -> Float[Array, "rows features"]:
    leaves = [leaf.reshape(len(leaf), -1) for leaf in jax.tree.leaves(rows)]
    return jnp.concatenate(leaves, axis=-1, dtype=jnp.float32)


def without_empty_slots(seen: Sequences) -> Sequences:
    """Fill empty slots, which may hold NaN, with an active actor's row, or zeros if there is none.

    Masking the outputs is not enough, since 0 * NaN reaches the gradient.
    """

    def fill(observation: PyTree, active: Bool[Array, " actors"]) -> PyTree:
        first = take(observation, active.argmax()[None])
        stand_in = select(active.any(), first, jax.tree.map(jnp.zeros_like, first))
        return select(active, observation, stand_in)

    return seen._replace(observation=jax.vmap(jax.vmap(fill))(seen.observation, seen.active))


def masked_choices(logits: Array, action_mask: Bool[Array, "..."]) -> distrax.Categorical:
    return distrax.Categorical(logits=mask_logits(logits.reshape(action_mask.shape), action_mask))


def act_and_value(
    network: nn.Module,
    params: PyTree,
    observation: PyTree,
    action_mask: Bool[Array, "*batch kinds choices"],
) -> tuple[distrax.Categorical, Float[Array, " *batch"]]:
    """A per-actor module's choice of each kind, and its value, under any leading axes."""
    batch = action_mask.shape[:-2]
    rows = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[len(batch) :]), observation)
    logits, value = network.apply({"params": params}, rows)
    return masked_choices(logits, action_mask), value.reshape(batch)  # type: ignore[union-attr]


@dataclasses.dataclass(frozen=True, eq=False)
class _RememberingPolicy(RecurrentPolicy):
    network: nn.Module
    act: Callable[[PRNGKeyArray, TimeStep, PyTree], tuple[Action, PyTree]]

    def initial_memory(self, step: TimeStep) -> PyTree:
        return initial_memory(self.network, len(step.active))

    def __call__(
        self, key: PRNGKeyArray, step: TimeStep, memory: PyTree = _NO_MEMORY_GIVEN
    ) -> tuple[Action, PyTree]:
        if memory is _NO_MEMORY_GIVEN or memory is None:
            raise InputError(
                "This policy has a memory. Start each episode with "
                "`memory = policy.initial_memory(step)`, then call "
                "`action, memory = policy(key, step, memory)`."
            )
        return self.act(key, step, memory)


def with_prepared_steps(policy: AnyPolicy, prepare: Callable[[TimeStep], TimeStep]) -> AnyPolicy:
    """A policy from `as_policy` that reads `prepare(step)`."""
    act = policy.act if isinstance(policy, _RememberingPolicy) else policy

    def prepared(key: PRNGKeyArray, step: TimeStep, *memory: PyTree) -> Any:
        return act(key, prepare(step), *memory)

    if isinstance(policy, _RememberingPolicy):
        return dataclasses.replace(policy, act=prepared)
    return prepared


def as_policy(
    network: nn.Module,
    params: PyTree,
    *,
    sample: bool = False,
    temperature: ArrayLike = 1.0,
    bias: ArrayLike | None = None,
) -> AnyPolicy:
    """The policy that a network stands for.

    Args:
        network: A per-actor module or an `ActorCritic`.
        params: Its parameters. Those of a central critic may be among them, and are not used.
        sample: Whether to draw actions, or to take the likeliest.
        temperature: Divides the logits before a draw.
        bias: Is added to every actor's logits first. It has a number for each choice.

    Returns:
        `policy(key, step) -> action`, or a `RecurrentPolicy` if the network has a memory.

    Example:
        >>> import jax, jaxatc
        >>> ppo, key = jaxatc.learner("atc-stage2", "gat"), jax.random.key(0)
        >>> def first_action(seed):
        ...     policy = jaxatc.ppo.as_policy(ppo.network, ppo.init(seed).params)
        ...     return policy(key, ppo.env.reset(key)[1])
        >>> jax.eval_shape(first_action, 0).shape
        (2, 3)
    """

    @in_float32
    def act(key: PRNGKeyArray, step: TimeStep, memory: PyTree) -> tuple[Action, PyTree]:
        if isinstance(network, ActorCritic):
            seen = take(Sequences(step.observation, step.active, step.terminated), (None, None))
            outputs, memory = network.apply_to_sequences(
                params, without_empty_slots(seen), take(memory, None)
            )
            choices, memory = masked_choices(outputs.logits, step.action_mask), take(memory, 0)
        else:
            choices, _ = act_and_value(network, params, step.observation, step.action_mask)
        if bias is not None:
            choices = distrax.Categorical(logits=choices.logits + bias)
        if not sample:
            return choices.mode(), memory
        return distrax.Categorical(logits=choices.logits / temperature).sample(seed=key), memory

    def policy(key: PRNGKeyArray, step: TimeStep) -> Action:
        return act(key, step, None)[0]

    has_memory = jax.eval_shape(lambda: initial_memory(network, 1)) is not None
    return _RememberingPolicy(network, act) if has_memory else policy

"""What environments, networks and learners agree on."""

import abc
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, PRNGKeyArray

PyTree = Any
State = TypeVar("State")
Tree = TypeVar("Tree")
Axes = int | tuple[int, ...] | None

# One choice of each kind, for every actor.
Action = Int[Array, "actors kinds"]

# Finite, because a row of -inf logits gives NaN.
ILLEGAL_LOGIT = -1e9
# Reducing a short last axis is slow on a CPU, so up to this length it is written out.
MOST_CHOICES_UNROLLED = 8


class TimeStep(NamedTuple):
    """What actors see now, and what their last action earned.

    An actor is active without a break from its first decision to its last. Its slot may then be
    reused at once: `reward` and `terminated` belong to the old actor, the rest to the new one.
    """

    observation: PyTree  # every leaf has a leading actor axis
    action_mask: Bool[Array, "actors kinds choices"]
    active: Bool[Array, " actors"]
    reward: Float[Array, " actors"]
    reward_terms: dict[str, Float[Array, " actors"]]  # named parts of the reward, for logs
    terminated: Bool[Array, " actors"]  # this actor has just ended: nothing more to earn
    truncated: Bool[Array, ""]  # the episode was cut short, and actors could have gone on
    done: Bool[Array, ""]  # the episode is over, truncated or not


Policy = Callable[[PRNGKeyArray, TimeStep], Action]


class RecurrentPolicy(abc.ABC):
    """A policy that carries a memory from one decision of an episode to the next.

    It must forget the memory of a slot whose actor has `terminated`, since the slot may be reused.
    """

    @abc.abstractmethod
    def initial_memory(self, step: TimeStep) -> PyTree:
        """The memory for an episode's first `step`."""

    @abc.abstractmethod
    def __call__(self, key: PRNGKeyArray, step: TimeStep, memory: PyTree) -> tuple[Action, PyTree]:
        """The action, and the memory to pass in with the next step."""


AnyPolicy = Policy | RecurrentPolicy


class Env(abc.ABC, Generic[State]):
    """One scenario, written as pure fixed-shape functions. Batch it with `jax.vmap`."""

    version: int = 1  # changes with the rules; results compare only within one version
    num_actors: int
    config: Any = None  # its settings, if it has any
    action_kinds: tuple[str, ...] = ("action",)
    listed_scenarios: int | None = None  # how many, if they are a list and not drawn

    @abc.abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[State, TimeStep]:
        """Start the episode that `key` stands for."""

    @abc.abstractmethod
    def step(self, state: State, action: Action) -> tuple[State, TimeStep]:
        """Advance by one decision. Never resets; inactive actors' actions are ignored."""

    def reset_listed(self, key: PRNGKeyArray, index: Int[Array, ""]) -> tuple[State, TimeStep]:
        """Start scenario `index` of `listed_scenarios`, so that evaluation plays each in turn."""
        return self.reset(key)

    def world_state(self, state: State) -> Float[Array, " features"]:
        """What a central critic may know besides the actors' observations. By default, nothing."""
        return jnp.zeros(0)

    def sample_action(self, key: PRNGKeyArray, step: TimeStep) -> Action:
        """Choose uniformly among the legal actions."""
        draws = jax.random.uniform(key, step.action_mask.shape[:-1])
        return pick(step.action_mask.astype(jnp.float32), draws)

    def learning_reward(self, step: TimeStep) -> Float[Array, " actors"]:
        """The reward as a learner should see it: of order 1, less what no action can change."""
        return step.reward

    def totals(self, state: State) -> dict[str, Array]:
        """Scalars that describe the episode so far, for evaluation."""
        return {}


def mask_logits(logits: Float[Array, "..."], legal: Bool[Array, "..."]) -> Float[Array, "..."]:
    return jnp.where(legal, logits, ILLEGAL_LOGIT)


def pick(weights: Float[Array, "*batch choices"], draws: Float[Array, " *batch"]) -> Array:
    """The choice that each uniform draw stands for. One of weight 0 is never picked.

    That takes one random number a decision, where Gumbel noise takes one a choice.
    """
    choices = weights.shape[-1]
    if choices > MOST_CHOICES_UNROLLED:
        reached = jnp.cumsum(weights, axis=-1)
        passed = reached - weights <= draws[..., None] * reached[..., -1:]
        return jnp.where(passed & (weights > 0), jnp.arange(choices), 0).max(-1)
    columns = jnp.unstack(weights, axis=-1)
    left, picked = draws * sum(columns), jnp.zeros(draws.shape, jnp.int32)
    for choice, weight in enumerate(columns):
        left, picked = left - weight, jnp.where((left >= 0) & (weight > 0), choice, picked)
    return picked


def masked_sum(values: Array, mask: Bool[Array, "..."], axis: Axes = None) -> Array:
    """Sum where `mask` holds. What is masked out may be NaN."""
    return jnp.where(mask, values, 0).sum(axis)


def masked_mean(values: Array, mask: Bool[Array, "..."], axis: Axes = None) -> Array:
    """Mean where `mask` holds, and 0 where it holds nowhere."""
    return masked_sum(values, mask, axis) / jnp.maximum(mask.sum(axis), 1)


def take(tree: Tree, index: Any) -> Tree:
    """Index the leading axis of every leaf."""
    return jax.tree.map(lambda leaf: leaf[index], tree)


def select(condition: Bool[Array, "..."], if_true: Tree, if_false: Tree) -> Tree:
    """`jnp.where` for pytrees, with `condition` on the leading axes of every leaf."""

    def select_leaf(a: Array, b: Array) -> Array:
        trailing = (1,) * (a.ndim - condition.ndim)
        return jnp.where(condition.reshape(condition.shape + trailing), a, b)

    return jax.tree.map(select_leaf, if_true, if_false)

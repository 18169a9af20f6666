"""What environments, networks and learners agree on."""

import abc
from collections.abc import Callable, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float, Int, PRNGKeyArray

from jaxatc.core.precision import in_float32
from jaxatc.core.specs import ActionSpec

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

    Attributes:
        observation: What each actor sees. Every leaf has a leading actor axis.
        action_mask: The legal choices of each kind. An active actor has at least one.
        active: Who decides now. The other slots are padding, to be left out of every loss.
        reward: What the last action earned. Report this, and train on `Env.learning_reward`.
        reward_terms: Named parts that add up to `reward`, for logs.
        terminated: This actor has just ended, with nothing more to earn: do not bootstrap.
        truncated: The episode was cut short: bootstrap each actor that has not terminated.
        done: The episode is over, truncated or not. It stays true in any further step.
        situation: What a shipped policy needs to work out further features for itself, or None.
            Its layout may change between releases, and a learner does not keep it.

    Example:
        >>> import jax, jaxatc
        >>> state, step = jax.eval_shape(jaxatc.make("atc-stage3").reset, jax.random.key(0))
        >>> step.action_mask.shape, step.reward.shape  # actors, kinds, choices
        ((8, 3, 4), (8,))
    """

    observation: PyTree
    action_mask: Bool[Array, "actors kinds choices"]
    active: Bool[Array, " actors"]
    reward: Float[Array, " actors"]
    reward_terms: dict[str, Float[Array, " actors"]]
    terminated: Bool[Array, " actors"]
    truncated: Bool[Array, ""]
    done: Bool[Array, ""]
    situation: PyTree = None


Policy = Callable[[PRNGKeyArray, TimeStep], Action]


class RecurrentPolicy(abc.ABC):
    """A policy that carries a memory from one decision of an episode to the next.

    It must forget the memory of a slot whose actor has `terminated`, since the slot may be reused.

    Example:
        >>> import jax.numpy as jnp, jaxatc
        >>> class Repeat(jaxatc.RecurrentPolicy):
        ...     def initial_memory(self, step):
        ...         return jnp.zeros(step.action_mask.shape[:-1], int)
        ...     def __call__(self, key, step, memory):
        ...         last_action = jnp.where(step.terminated[:, None], 0, memory)
        ...         return last_action, last_action
        >>> head_on = jaxatc.airspace(jaxatc.Scenario.crossing(180))
        >>> jaxatc.evaluate({"repeat": Repeat()}, env=head_on)["los_events"].to_dict()
        {'repeat': 1}
    """

    @abc.abstractmethod
    def initial_memory(self, step: TimeStep) -> PyTree:
        """Start an episode.

        Args:
            step: Its first time step.

        Returns:
            The memory to pass in with that step.
        """

    @abc.abstractmethod
    def __call__(self, key: PRNGKeyArray, step: TimeStep, memory: PyTree) -> tuple[Action, PyTree]:
        """Make one decision.

        Args:
            key: The source of chance.
            step: The time step to act on.
            memory: From `initial_memory` or the last call.

        Returns:
            The action, and the memory to pass in with the next step.
        """


AnyPolicy = Policy | RecurrentPolicy


class Env(abc.ABC, Generic[State]):
    """One scenario, written as pure fixed-shape functions. Batch it with `jax.vmap`.

    A subclass sets `num_actors` and writes `reset` and `step`. `jaxatc.adapters.check_env` tests
    that it keeps the rules.

    Attributes:
        num_actors: The number of slots for actors.
        action_kinds: The name of each column of an action.
        version: It changes with the rules. Results compare only within one version.
        config: Its settings, if it has any.
        listed_scenarios: How many scenarios there are, if they are a list and not drawn.
        shortest_episode_steps: No episode has fewer. On an accelerator, PPO draws beforehand all
            the episodes that could begin in a rollout, so a higher figure saves work.

    Example:
        >>> import jax, jaxatc
        >>> env = jaxatc.make("allocation", order="agent-first", tasks=5)
        >>> env.action_spec().num_choices
        5
        >>> state, step = jax.jit(env.reset)(jax.random.key(0))
        >>> env.sample_action(jax.random.key(1), step).shape
        (1, 1)
    """

    version: int = 1
    num_actors: int
    config: Any = None
    action_kinds: tuple[str, ...] = ("action",)
    listed_scenarios: int | None = None
    shortest_episode_steps: int = 1

    @abc.abstractmethod
    def reset(self, key: PRNGKeyArray) -> tuple[State, TimeStep]:
        """Start an episode.

        Args:
            key: Stands for the scenario and for all chance in it.

        Returns:
            The state, and the first time step, in which nothing is earned and nobody has ended.
        """

    @abc.abstractmethod
    def step(self, state: State, action: Action) -> tuple[State, TimeStep]:
        """Advance by one decision. It never resets; `jaxatc.adapters.AutoReset` does.

        Args:
            state: From `reset` or the last `step`.
            action: One choice of each kind for every slot. Inactive actors' choices are ignored,
                and an illegal choice must gain nothing over the legal ones.

        Returns:
            The next state and time step, with the same shapes and types as those of `reset`.
        """

    def reset_listed(self, key: PRNGKeyArray, index: Int[Array, ""]) -> tuple[State, TimeStep]:
        """Start one of `listed_scenarios`, so that evaluation plays each in turn.

        Args:
            key: Stands for all chance in the episode.
            index: Of the scenario, from 0.

        Returns:
            As `reset` does.
        """
        return self.reset(key)

    def observation_spec(self) -> PyTree:
        """Describe `TimeStep.observation`, by tracing `reset` without running it.

        Returns:
            The observation's pytree with a `jax.ShapeDtypeStruct` for each leaf, actors first.
        """
        return jax.eval_shape(lambda: self.reset(jax.random.key(0))[1].observation)

    def action_spec(self) -> ActionSpec:
        """Describe the action that `step` takes, by tracing `reset` without running it.

        Returns:
            Its `shape` and `dtype`, the `num_choices` of each kind, and the names of the `kinds`.
        """
        mask = jax.eval_shape(lambda: self.reset(jax.random.key(0))[1].action_mask)
        return ActionSpec(mask.shape[:-1], jnp.dtype("int32"), mask.shape[-1], self.action_kinds)

    def world_state(self, state: State) -> Float[Array, " features"]:
        """What a central critic may know besides the actors' observations.

        Args:
            state: From `reset` or `step`.

        Returns:
            Features of order 1, by default none. Keep their number independent of the number of
            actors, so that one critic serves scenarios of every size.
        """
        return jnp.zeros(0)

    @in_float32
    def sample_action(self, key: PRNGKeyArray, step: TimeStep) -> Action:
        """Choose uniformly among the legal actions.

        Args:
            key: The source of chance.
            step: The time step to act on.

        Returns:
            One choice of each kind for every slot.
        """
        draws = jax.random.uniform(key, step.action_mask.shape[:-1])
        return pick(step.action_mask.astype(jnp.float32), draws)

    def learning_reward(self, step: TimeStep) -> Float[Array, " actors"]:
        """The reward as a learner should see it: of order 1, less what no action can change.

        Train on this and report `step.reward`. In the airspace it is the costs without the award,
        which every flight gets and which, discounted, would teach flights to hurry. In allocation
        it is the fall in a forecast of the makespan, which credits a decision when it is made.

        Args:
            step: A time step from `step`.

        Returns:
            Each actor's reward for its last action. By default, `step.reward` itself.
        """
        return step.reward

    def totals(self, state: State) -> dict[str, Array]:
        """Describe the episode so far, for evaluation.

        Args:
            state: From `reset` or `step`.

        Returns:
            Scalars by name, by default none.
        """
        return {}

    def run_time_values(self) -> dict[str, float]:
        """The settings that a compiled program can take as arguments."""
        return {}

    def with_run_time_values(self, values: Mapping[str, ArrayLike]) -> "Env":
        return self

    def program_identity(self) -> Any:
        """Equal for environments that differ only in `run_time_values`."""
        return self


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

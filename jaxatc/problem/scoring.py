"""A policy on a frozen set of scenarios."""

import dataclasses
from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray
from pydantic import Field

from jaxatc.core.actor_critic import as_policy
from jaxatc.core.errors import InputError
from jaxatc.core.keys import MAX_SEED, Purpose, derive_key
from jaxatc.core.play import Episode, play
from jaxatc.core.programs import program
from jaxatc.core.settings import Integer, settings
from jaxatc.core.types import AnyPolicy, Env, PyTree, TimeStep
from jaxatc.problem.sources import PolicyMaker, Source

BATCH_SLOTS = 512  # actors played at once, so that memory does not grow with the scenarios
ACCELERATOR_BATCH_SLOTS = 16_384  # each batch launches the same kernels, whatever its size
MAX_SCENARIOS = 1_000_000
STREAMS = {"test": Purpose.TEST_SCENARIOS, "tuning": Purpose.TUNING_SCENARIOS}

Totals = dict[str, Any]  # of one episode, or arrays over many


@settings
class EvaluationConfig:
    scenarios: Annotated[Integer, Field(ge=1, le=MAX_SCENARIOS)] = 100
    stream: Literal["test", "tuning"] = "test"
    seed: Annotated[Integer, Field(ge=0, le=MAX_SEED)] = 0
    points: Annotated[Integer, Field(ge=1, le=1000)] = 10  # on the learning curve

    def keys(self, seed: ArrayLike, index: ArrayLike) -> tuple[PRNGKeyArray, PRNGKeyArray]:
        """For a scenario, and for the actions in it. The seed is passed, to be traced."""
        return (
            derive_key(seed, STREAMS[self.stream], index),
            derive_key(seed, Purpose.EVALUATION_ACTIONS, index),
        )


@dataclasses.dataclass(frozen=True)
class Player:
    """A policy without its parameters, so that one compiled program serves every seed."""

    rule: PolicyMaker | None = None
    network: nn.Module | None = None
    sample: bool = False

    def __call__(self, env: Env, params: PyTree, **drawing: Any) -> AnyPolicy:
        """`drawing` are arguments of `as_policy`, which a rule has no use for."""
        if self.rule is not None:
            return self.rule(env)
        assert self.network is not None
        return as_policy(self.network, params, **{"sample": self.sample} | drawing)


class Candidate(NamedTuple):
    """A policy, and the scenarios that it is to play."""

    name: str
    source: Source
    evaluation: EvaluationConfig
    player: Player | str  # or the name of one of the problem's `other_policies`
    params: PyTree = None
    trained_with: Mapping[str, Any] | None = None  # a stored policy's dotted settings
    options: Any = None  # from `Problem.options`


class Scores(NamedTuple):
    summary: dict[str, Any]
    by_scenario: Iterable[dict[str, Any]]


def start(env: Env, key: PRNGKeyArray, index: ArrayLike) -> tuple[PyTree, TimeStep]:
    """Listed scenarios are played in turn, and others are drawn."""
    if env.listed_scenarios:
        return env.reset_listed(key, jnp.asarray(index) % env.listed_scenarios)
    return env.reset(key)


def play_all(env: Env, candidate: Candidate, most_decisions: int, brief: bool) -> Totals:
    """The totals of every scenario or, if `brief`, of those in a CPU's first batch."""
    evaluation, player = candidate.evaluation, candidate.player
    assert isinstance(player, Player)

    def scenarios_in(slots: int) -> int:
        return min(evaluation.scenarios, max(slots // env.num_actors, 1))

    count = scenarios_in(BATCH_SLOTS) if brief else evaluation.scenarios
    batch = scenarios_in(BATCH_SLOTS if jax.default_backend() == "cpu" else ACCELERATOR_BATCH_SLOTS)

    def start_batch(values: PyTree, seed: jax.Array, first: jax.Array) -> tuple:
        def start_one(index: jax.Array) -> tuple[PyTree, TimeStep, PRNGKeyArray]:
            scenario_key, action_key = evaluation.keys(seed, index)
            return *start(env.with_run_time_values(values), scenario_key, index), action_key

        return jax.vmap(start_one)(first + jnp.arange(batch))

    def play_batch(params: PyTree, values: PyTree, started: tuple) -> tuple:
        def play_one(state: PyTree, step: TimeStep, key: PRNGKeyArray) -> tuple[Totals, jax.Array]:
            policy, priced = player(env, params), env.with_run_time_values(values)
            episode, _ = play(
                priced, policy, key, Episode.begin(policy, state, step), most_decisions
            )
            return episode.totals(env), episode.step.done

        return jax.vmap(play_one)(*started)

    # Starting is half of what there is to compile. As a program of its own, it serves all players.
    values, seed = jax.tree.map(np.float32, env.run_time_values()), np.uint32(evaluation.seed)
    starts = program(env.program_identity(), evaluation.stream, batch)
    plays = program(env.program_identity(), player, batch)
    batches = []
    for first in np.arange(0, count, batch, dtype=np.int32):
        started = starts.compile(start_batch, values, seed, first)(values, seed, first)
        arguments = candidate.params, values, started
        totals, done = jax.device_get(plays.compile(play_batch, *arguments)(*arguments))
        if not done.all():
            raise InputError(
                f"An episode of {candidate.source.name} is not done after {most_decisions:,} "
                "steps. Give it a time limit that sets `truncated` and `done`."
            )
        batches.append(totals)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *batches)

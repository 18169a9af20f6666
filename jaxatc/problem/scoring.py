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

    def __call__(self, env: Env, params: PyTree, temperature: ArrayLike = 1.0) -> AnyPolicy:
        if self.rule is not None:
            return self.rule(env)
        assert self.network is not None
        return as_policy(self.network, params, sample=self.sample, temperature=temperature)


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
    """The totals of every scenario or, if `brief`, of the first batch."""
    evaluation, player = candidate.evaluation, candidate.player
    assert isinstance(player, Player)
    count = evaluation.scenarios
    batch = min(count, max(BATCH_SLOTS // env.num_actors, 1))

    def play_batch(params: PyTree, values: PyTree, seed: jax.Array, first: jax.Array) -> tuple:
        priced = env.with_run_time_values(values)

        def play_one(index: jax.Array) -> tuple[Totals, jax.Array]:
            policy, (scenario_key, action_key) = player(env, params), evaluation.keys(seed, index)
            episode = Episode.begin(policy, *start(priced, scenario_key, index))
            episode, _ = play(priced, policy, action_key, episode, most_decisions)
            return episode.totals(env), episode.step.done

        return jax.vmap(play_one)(first + jnp.arange(batch))

    values = jax.tree.map(np.float32, env.run_time_values())
    arguments = candidate.params, values, np.uint32(evaluation.seed)
    compiled = program(env.program_identity(), player, evaluation.stream, batch).compile(
        play_batch, *arguments, np.int32(0)
    )
    batches = []
    for first in range(0, batch if brief else count, batch):
        totals, done = jax.device_get(compiled(*arguments, np.int32(first)))
        if not done.all():
            raise InputError(
                f"An episode of {candidate.source.name} is not done after {most_decisions:,} "
                "steps. Give it a time limit that sets `truncated` and `done`."
            )
        batches.append(totals)
    return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *batches)

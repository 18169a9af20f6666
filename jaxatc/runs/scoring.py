"""Policies on a frozen set of scenarios."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, PRNGKeyArray

from jaxatc.atc.bluesky import OWN_RESOLVER, BlueskyConfig, ClosedLoop
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.scenarios import plane_of
from jaxatc.atc.metrics import summarise
from jaxatc.atc.rules.fleet import Airspace
from jaxatc.atc.views.flown import Chart
from jaxatc.core.errors import InputError
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.play import play_episode
from jaxatc.core.programs import program
from jaxatc.core.settings import Settings, build, split_by_group
from jaxatc.core.types import Env, PyTree
from jaxatc.runs.config import STREAMS, EvaluationConfig, build_traffic
from jaxatc.runs.plans import plan_generated, plan_policies
from jaxatc.runs.policies import Player, check_network_settings, read_policy
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.sources import Source, make_env

BATCH_SLOTS = 512  # actors played at once, so that memory does not grow with the scenarios

Totals = dict[str, Any]  # of one episode, or arrays over many
Extra = TypeVar("Extra")


class Exam(NamedTuple):
    """The scenarios that policies are compared on."""

    source: Source
    env_config: Any
    traffic: TrafficConfig
    evaluation: EvaluationConfig
    bluesky: BlueskyConfig | None = None  # flies them there

    def score(
        self, player: Player, params: PyTree = None, *, brief: bool = False
    ) -> dict[str, Any]:
        """The problem's metrics over every scenario or, if `brief`, over the first batch."""
        if self.source.problem is ALLOCATION:
            plans = plan_generated(player, params, self.env_config, self.evaluation)
            return plans.summary() if brief else plans.result()
        return summarise(self.episodes(player, params, brief))

    def episodes(self, player: Player, params: PyTree = None, brief: bool = False) -> Totals:
        play = self._play_in_bluesky if self.bluesky else self._play
        return self.with_enough_slots(lambda env: (play(env, player, params, brief), None))[0]

    def with_enough_slots(
        self, play: Callable[[Any], tuple[Totals, Extra]]
    ) -> tuple[Totals, Extra]:
        """Play again if a flight had to wait for a slot, which would distort the figures."""
        slot_factor = 1
        while True:
            totals, extra = play(make_env(self.source, self.env_config, self.traffic, slot_factor))
            if not np.any(totals.get("steps_short_of_slots", 0)):
                return totals, extra
            slot_factor *= 2

    def keys(self, seed: ArrayLike, index: ArrayLike) -> tuple[PRNGKeyArray, PRNGKeyArray]:
        """For a scenario, and for the actions in it."""
        purposes = (STREAMS[self.evaluation.stream], Purpose.EVALUATION_ACTIONS)
        return derive_key(seed, purposes[0], index), derive_key(seed, purposes[1], index)

    def chart(self, state: Airspace) -> Chart:
        if self.source.recording is None:
            return Chart.of(state, self.env_config.step_s, None, ())
        traffic = self.source.recording.traffic(self.traffic)
        callsigns = [flight.callsign for flight in traffic.flown()]
        return Chart.of(state, self.env_config.step_s, plane_of(traffic), callsigns)

    def _play(self, env: Env, player: Player, params: PyTree, brief: bool) -> Totals:
        count = self.evaluation.scenarios
        batch = min(count, max(BATCH_SLOTS // env.num_actors, 1))

        def play_batch(params: PyTree, seed: jax.Array, first: jax.Array) -> Totals:
            def play(index: jax.Array) -> Totals:
                return play_episode(env, player(env, params), *self.keys(seed, index))

            return jax.vmap(play)(first + jnp.arange(batch))

        seed = np.uint32(self.evaluation.seed)
        compiled = program(env, player, self.evaluation.stream, batch).compile(
            play_batch, params, seed, np.int32(0)
        )
        firsts = range(0, batch if brief else count, batch)
        batches = [jax.device_get(compiled(params, seed, np.int32(first))) for first in firsts]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *batches)

    def _play_in_bluesky(self, env: Any, player: Player, params: PyTree, brief: bool) -> Totals:
        own_resolver = player.baseline == OWN_RESOLVER
        policy = (Player("direct") if own_resolver else player)(env, params)
        loop = ClosedLoop(env, policy, self.chart, self.bluesky or BlueskyConfig(), own_resolver)
        seed, count = np.uint32(self.evaluation.seed), self.evaluation.scenarios
        played = [loop.play(*self.keys(seed, index)) for index in range(count)]
        return jax.tree.map(lambda *each: np.array(each), *played)


class Entrant(NamedTuple):
    name: str
    exam: Exam
    player: Player
    params: PyTree = None


def enter(
    names: Sequence[str],
    source: Source,
    values: Settings,
    *,
    sample: bool = False,
    bluesky: bool = False,
) -> list[Entrant]:
    """Air-traffic policies by name, all checked before any long work.

    A trained policy observes as it did in training, unless `values` say otherwise.
    """
    problem = source.problem
    groups = {
        "env": problem.env_config,
        "network": problem.network_config,
        "traffic": TrafficConfig,
        "evaluation": EvaluationConfig,
        "bluesky": BlueskyConfig,
    }
    chosen = split_by_group(values, groups)
    if not bluesky and (chosen["bluesky"] or OWN_RESOLVER in names):
        raise InputError(f"{OWN_RESOLVER} and the bluesky settings need `evaluate --bluesky`.")
    check_network_settings(problem, chosen["network"])
    default_size = {"scenarios": min(source.budget.test_scenarios, 10 if bluesky else np.inf)}
    exam = Exam(
        source,
        build(problem.env_config, chosen["env"], "env."),
        build_traffic(source, chosen["traffic"]),
        build(EvaluationConfig, default_size | chosen["evaluation"], "evaluation."),
        build(BlueskyConfig, chosen["bluesky"], "bluesky.") if bluesky else None,
    )

    def entrant(name: str) -> Entrant:
        if name in (*problem.baselines, OWN_RESOLVER):
            return Entrant(name, exam, Player(baseline=name))
        stored = read_policy(name, problem, chosen["network"])
        trained = {key: stored.env_settings[key] for key in problem.observation_settings}
        env_config: Any = build(problem.env_config, trained | chosen["env"], "env.")
        stored.check_readable(name, problem, env_config)
        player = Player(network=stored.network, sample=sample)
        return Entrant(name, exam._replace(env_config=env_config), player, stored.params)

    return [entrant(name) for name in names]


def evaluate_policies(
    names: Sequence[str],
    source: Source,
    values: Settings,
    *,
    sample: bool = False,
    bluesky: bool = False,
) -> list[dict[str, Any]]:
    """Score baselines and trained policies on the same scenarios."""
    if source.problem is ALLOCATION:
        if bluesky:
            raise InputError("BlueSky flies air traffic, not allocation. Leave --bluesky out.")
        planned = zip(names, plan_policies(names, source, values), strict=True)
        return [{"policy": name} | plans.result() for name, plans in planned]
    entrants = enter(names, source, values, sample=sample, bluesky=bluesky)
    return [
        {"policy": name} | exam.score(player, params) for name, exam, player, params in entrants
    ]

"""Policies on a frozen set of scenarios."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxatc.envs.atc.metrics import summarise
from jaxatc.evaluation import play_episode
from jaxatc.formats import TrafficConfig
from jaxatc.keys import Purpose, derive_key
from jaxatc.programs import program
from jaxatc.runs.config import STREAMS, EvaluationConfig, Settings, build_traffic, split_by_group
from jaxatc.runs.plans import plan_generated, plan_policies
from jaxatc.runs.policies import Player, check_network_settings, read_policy
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.sources import Source, make_env
from jaxatc.settings import build
from jaxatc.types import Env, PyTree

BATCH_SLOTS = 512  # actors played at once, so that memory does not grow with the scenarios


class Exam(NamedTuple):
    """The scenarios that policies are compared on."""

    source: Source
    env_config: Any
    traffic: TrafficConfig
    evaluation: EvaluationConfig

    def score(
        self, player: Player, params: PyTree = None, *, brief: bool = False
    ) -> dict[str, Any]:
        """The problem's metrics over every scenario or, if `brief`, over the first batch."""
        if self.source.problem is ALLOCATION:
            plans = plan_generated(player, params, self.env_config, self.evaluation)
            return plans.summary() if brief else plans.result()
        slot_factor = 1
        while True:
            env = make_env(self.source, self.env_config, self.traffic, slot_factor)
            episodes = self._play(env, player, params, brief)
            if not np.any(episodes.get("steps_short_of_slots", 0)):
                return summarise(episodes)
            slot_factor *= 2  # a flight had to wait for a slot, which would distort the figures

    def _play(self, env: Env, player: Player, params: PyTree, brief: bool) -> dict[str, np.ndarray]:
        count, stream = self.evaluation.scenarios, STREAMS[self.evaluation.stream]
        batch = min(count, max(BATCH_SLOTS // env.num_actors, 1))

        def play_batch(params: PyTree, seed: jax.Array, first: jax.Array) -> dict[str, jax.Array]:
            policy = player(env, params)

            def play(index: jax.Array) -> dict[str, jax.Array]:
                action_key = derive_key(seed, Purpose.EVALUATION_ACTIONS, index)
                return play_episode(env, policy, derive_key(seed, stream, index), action_key)

            return jax.vmap(play)(first + jnp.arange(batch))

        seed = np.uint32(self.evaluation.seed)
        compiled = program(env, player, stream, batch).compile(
            play_batch, params, seed, np.int32(0)
        )
        firsts = range(0, batch if brief else count, batch)
        batches = [jax.device_get(compiled(params, seed, np.int32(first))) for first in firsts]
        return jax.tree.map(lambda *parts: np.concatenate(parts)[:count], *batches)


def evaluate_policies(
    names: Sequence[str], source: Source, values: Settings, *, sample: bool = False
) -> list[dict[str, Any]]:
    """Score baselines and trained policies on the same scenarios.

    A trained policy observes as it did in training, unless `values` say otherwise.
    """
    problem = source.problem
    if problem is ALLOCATION:
        planned = zip(names, plan_policies(names, source, values), strict=True)
        return [{"policy": name} | plans.result() for name, plans in planned]
    groups = {
        "env": problem.env_config,
        "network": problem.network_config,
        "traffic": TrafficConfig,
        "evaluation": EvaluationConfig,
    }
    chosen = split_by_group(values, groups)
    check_network_settings(problem, chosen["network"])
    default_size = {"scenarios": source.budget.test_scenarios}
    exam = Exam(
        source,
        build(problem.env_config, chosen["env"], "env."),
        build_traffic(source, chosen["traffic"]),
        build(EvaluationConfig, default_size | chosen["evaluation"], "evaluation."),
    )

    def enter(name: str) -> tuple[Exam, Player, PyTree]:
        if name in problem.baselines:
            return exam, Player(baseline=name), None
        stored = read_policy(name, problem, chosen["network"])
        trained = {key: stored.env_settings[key] for key in problem.observation_settings}
        env_config: Any = build(problem.env_config, trained | chosen["env"], "env.")
        player = Player(network=stored.network, sample=sample)
        return exam._replace(env_config=env_config), player, stored.params

    entrants = [enter(name) for name in names]  # refuse a bad name before any long work
    return [
        {"policy": name} | exam.score(player, params)
        for name, (exam, player, params) in zip(names, entrants, strict=True)
    ]

"""Air traffic as the general tools see it. Files, views and BlueSky are imported when used."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import flax.linen as nn

from jaxatc.atc import descriptions, reporting
from jaxatc.atc.config import AtcConfig, BlueskyConfig
from jaxatc.atc.controllers.baselines import direct, lookahead, mvp
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.metrics import summarise
from jaxatc.atc.network import AtcNetwork, AtcNetworkConfig
from jaxatc.atc.observing.observation import extra_of, with_foresight
from jaxatc.atc.reward import AWARD
from jaxatc.atc.slots import with_enough_slots
from jaxatc.atc.sources import AtcSource, RecordedSource
from jaxatc.core.errors import InputError
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.precision import in_float32
from jaxatc.core.settings import Settings, build
from jaxatc.core.types import Env, TimeStep
from jaxatc.networks.pooling import Pooling
from jaxatc.networks.registry import BUILT_IN, FLATTEN, REGISTERED, Architecture
from jaxatc.problem.metrics import RETURN, Column, Listing, Metric, Result, counted
from jaxatc.problem.problem import Budget, Options, Problem, View, most_of_the_way
from jaxatc.problem.registry import register_env
from jaxatc.problem.scoring import Candidate, Totals, play_all
from jaxatc.problem.sources import Source

if TYPE_CHECKING:
    import pandas as pd

BLUESKY_MVP = "bluesky-mvp"
BLUESKY_SCENARIOS = 10
HIGHEST_THRESHOLD = 485.0  # even a lone flight must pay for some instructions
BUDGETS = {
    "atc-stage1": Budget(1_500_000, 1000),
    "atc-stage2": Budget(1_500_000, 1000),
    "atc-stage3": Budget(3_000_000, 250),
    "atc-obstacles": Budget(4_000_000, 200),
    "atc-merge": Budget(4_000_000, 200),
}
LARGE_BUDGET = Budget(8_000_000, 100)
FLAT = {FLATTEN: Architecture.of(FLATTEN, Pooling, built_in=True)}


class AirTraffic(Problem):
    env_class = AtcEnv
    network_config = AtcNetworkConfig
    observation_settings = ("neighbours", "ranking", "hops", "foresight", "features")
    feature_settings = ("foresight",)
    scenario_groups = ("env", "traffic")
    training_settings = ("traffic.window_s",)
    settings_added: ClassVar = {
        **Problem.settings_added,
        "env.area_cost_per_minute": 120.0,
        "env.arrival_radius_nm": 2.0,
        "env.features": "engineered",
        "env.foresight": False,
        "env.hold_entries": True,
        "env.hops": 1,
        "env.los_height_ft": 900.0,
        "env.los_radius_nm": 5.0,
        "env.off_speed_cost_per_minute": 0.0,
        "env.reversal_cost": 0.0,
        "env.risk_cost_per_minute": 0.0,
        "network.pool_norm": "none",
        "network.precision": "float32",
        "traffic.avoid": [],
        "traffic.schedules": False,
        "traffic.sector": None,
        "traffic.shapes": False,
        "traffic.types": False,
        "traffic.uncontrolled": [],
        "traffic.window_s": 0.0,
    }
    default_architectures = ("deepsets", "gat")
    caveats: ClassVar = {
        FLATTEN: "not a fair comparison, as it sees only five neighbours, and their order."
    }
    baselines: ClassVar = {
        "direct": lambda env: direct,
        "mvp": lambda env: mvp,
        "lookahead": lambda env: lookahead,
        **Problem.baselines,
    }
    other_policies = (BLUESKY_MVP,)
    plain_pretrained = "pretrained-v1"
    shipped = (plain_pretrained,)
    option_groups: ClassVar = {"bluesky": BlueskyConfig}
    most_decisions = 2**31 - 1  # every flight has its own time limit
    metrics = reporting.METRICS
    occasional_metrics = tuple(reporting.ACCRUED_METRICS)
    stored_figures = reporting.STORED_FIGURES
    data_kind = "traffic"
    actor_noun, feature_bound = "aircraft", 4.0

    def actor_count(self, env: Env, state: Any) -> int:
        return state.schedule.flight.size

    def actor_ids(self, env: Env, state: Any) -> Any:
        return state.fleet.flight

    def source_of(self, env: AtcEnv) -> Source:
        stages = (name for name, stage in STAGES.items() if stage == (env.generate, env.slots))
        own = [type(env)] * (type(env) is not AtcEnv)
        name = None if own or env.rewards or env.metrics else next(stages, None)
        terms = (
            part for terms in (env.rewards, env.metrics) for part in (*terms, *terms.values(), "")
        )
        return AtcSource(
            name=name or "airspace",
            problem=self,
            make=(STAGE_ENVS[name] if name else env).with_settings,
            config=env.config,
            sha256=None if name else fingerprint(env.generate, env.slots, *terms, *own),
        )

    def as_stage(self, stage: Source, main: Source) -> Source:
        """A user's reward terms are paid from the first stage on."""
        if not (rewards := main.env.rewards):
            return stage
        return self.source_of(dataclasses.replace(stage.env, rewards=rewards | stage.env.rewards))

    def read(self, data: Any) -> Source:
        return RecordedSource.read(self, data)

    def inspect(self, path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]]:
        from jaxatc.atc.files.inspecting import inspect

        return inspect(path, values)

    def budget(self, source: Source) -> Budget:
        budget = BUDGETS.get(source.name, LARGE_BUDGET)
        if source.sha256 and not isinstance(source, RecordedSource) and source.env.num_actors <= 16:
            budget = BUDGETS["atc-stage3"]
        return budget._replace(test_scenarios=source.listed or budget.test_scenarios)

    def architectures(self) -> dict[str, Architecture]:
        return BUILT_IN | FLAT | REGISTERED

    def network(self, pooling: Architecture, config: Any, action_shape: Any = ()) -> nn.Module:
        return AtcNetwork(pooling, config)

    def fixed_by_training(self, trained_with: Settings) -> tuple[str, ...]:
        return ("hops", "features", *["foresight"] * trained_with["env.foresight"])

    def with_features(self, step: TimeStep, config: Any) -> TimeStep | None:
        if "foresight" in extra_of(step.observation):
            return step
        situation = getattr(step, "situation", None)
        if situation is None or situation.neighbours.shape[::-1] != step.observation.present.shape:
            return None
        seen = in_float32(with_foresight)(step.observation, situation, step.active, config)
        return step._replace(observation=seen)

    def options(
        self, flags: Settings, chosen: Mapping[str, Settings], names: Sequence[str]
    ) -> Options:
        options = super().options({k: v for k, v in flags.items() if k != "bluesky"}, chosen, names)
        if "bluesky" in flags:
            config = build(BlueskyConfig, chosen["bluesky"], "bluesky.")
            return options._replace(own=config, most_scenarios=BLUESKY_SCENARIOS)
        if chosen["bluesky"] or BLUESKY_MVP in names:
            raise InputError(f"{BLUESKY_MVP} and the bluesky settings need `evaluate --bluesky`.")
        return options

    def sweep_baselines(self, source: Source) -> dict[str, Source]:
        # `lookahead` heeds only those in sight, so a network's narrower view would weaken it.
        usual = {"neighbours": AtcConfig().neighbours, "ranking": AtcConfig().ranking}
        return super().sweep_baselines(source) | {"lookahead": source.configured({"env": usual})}

    def play(self, candidate: Candidate, brief: bool) -> Totals:
        def play(env: AtcEnv) -> tuple[Totals, None]:
            if candidate.options is None:
                return play_all(env, candidate, self.most_decisions, brief), None
            from jaxatc.atc.bluesky import play_in_bluesky

            return play_in_bluesky(env, candidate), None

        return with_enough_slots(candidate.source.env, play)[0]

    def summarise(self, episodes: Totals, env: AtcEnv) -> dict[str, Any]:
        return summarise(episodes, env.metrics)

    def own_totals(self, source: Source) -> list[str]:
        return list(source.env.metrics)

    def replay(self, candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> View:
        from jaxatc.atc.views.replay import replay

        return replay(candidates, chosen, path)

    def tracks(self, candidate: Candidate, scenarios: int, neighbours: bool) -> "pd.DataFrame":
        from jaxatc.atc.views import flown, flying

        return flown.tracks(
            [flying.fly(candidate, index) for index in range(scenarios)], neighbours
        )

    def describe(self, env: str, setup: Settings) -> str:
        return descriptions.describe(env, setup, self.observation_settings)

    def meanings(self, setup: Settings) -> dict[str, str]:
        return super().meanings(setup) | descriptions.meanings(self.upgraded(setup))

    def amended_metrics(self, source: Source) -> dict[str, Metric]:
        unbounded = self.metrics[RETURN]._replace(bounds=(-math.inf, math.inf))
        return {RETURN: unbounded} if source.env.rewards else {}

    def columns(self, baselines: Mapping[str, Result]) -> list[Column]:
        return reporting.columns(baselines)

    def listings(self, source: Source, results: Sequence[Result]) -> tuple[str, list[Listing]]:
        flights, scenarios = results[0]["flights"], results[0]["scenarios"]
        return f"{counted(flights, 'flight')} in {counted(scenarios, 'scenario')}", []

    def with_rates(self, figures: "pd.DataFrame") -> "pd.DataFrame":
        return reporting.with_rates(figures)

    def default_threshold(self, returns: Mapping[str, float]) -> float | None:
        if "direct" not in returns:
            return None
        return min(most_of_the_way(returns["direct"], AWARD), HIGHEST_THRESHOLD)


ATC = AirTraffic("atc")
STAGE_ENVS = {name: AtcEnv(*stage) for name, stage in STAGES.items()}
for _name, _env in STAGE_ENVS.items():
    register_env(_name, _env, problem=ATC)

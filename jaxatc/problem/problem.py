"""All that sweeps, scoring and reports know of a family of environments."""

import copy
import dataclasses
import types
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

import flax.linen as nn
import jax
import numpy as np

from jaxatc.core.errors import InputError
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.settings import Settings
from jaxatc.core.types import Env, TimeStep, take
from jaxatc.networks.config import NetworkConfig, PoolingNetworkConfig
from jaxatc.networks.plain import PlainNetwork, SetNetwork
from jaxatc.networks.registry import BUILT_IN, REGISTERED, Architecture
from jaxatc.problem.metrics import RETURN, Column, Listing, Metric, Result, counted, mean_name
from jaxatc.problem.networks import check_network
from jaxatc.problem.scoring import MAX_SCENARIOS, Candidate, Player, Scores, Totals, play_all
from jaxatc.problem.sources import PolicyMaker, Source

if TYPE_CHECKING:
    import pandas as pd

PLAIN = {"mlp": Architecture.of("mlp", PlainNetwork, built_in=True)}


class Budget(NamedTuple):
    total_steps: int = 1_000_000
    test_scenarios: int = 100


class Options(NamedTuple):
    """How policies are played. A problem may put its own settings in `own`."""

    sample: bool = False
    own: Any = None
    most_scenarios: int = MAX_SCENARIOS  # unless the user asks for more


class View(Protocol):
    """What `replay` returns."""

    def save(self, path: str | Path) -> None: ...
    def result(self) -> dict[str, Any]: ...
    def summary(self) -> str: ...


@dataclasses.dataclass(frozen=True)
class Problem:
    """A family of environments, as sweeps, scoring and reports see it.

    The defaults serve any `Env`. Subclass it for your own networks, scores, files or views, and
    give it to `register_env`.

    Attributes:
        name: Stored with runs. A policy plays only in the problem that it was trained in.
        default_architectures: The names that a sweep compares unless it is given others.
        baselines: By name, functions from an `Env` to a policy. Every sweep scores them.
        metrics: A `Metric` for each figure of `summarise` that a report compares.
        stored_figures: The figures that a report's data keeps. The first counts the scenarios.
        most_decisions: An episode that takes more is an error.

    Example:
        >>> import jaxatc
        >>> class WithWorst(jaxatc.Problem):
        ...     def summarise(self, episodes, env):
        ...         return super().summarise(episodes, env) | {"worst": min(episodes["return"])}
        >>> WithWorst("mine").summarise({"return": [1, 3], "actors": [1, 1]}, None)
        {'scenarios': 2, 'mean_return': 2.0, 'worst': 1}
    """

    name: str

    env_class: ClassVar[type | None] = None
    network_config: ClassVar[type] = NetworkConfig
    # The `env.` settings that shape what a policy sees, and so travel with it.
    observation_settings: ClassVar[tuple[str, ...]] = ()
    # Those of them that only add features, which `with_features` can work out from a step. A run
    # has them if the policy that it starts from did.
    feature_settings: ClassVar[tuple[str, ...]] = ()
    scenario_groups: ClassVar[tuple[str, ...]] = ("env",)  # of its sources' settings
    # Dotted settings that shape only the scenarios of training.
    training_settings: ClassVar[tuple[str, ...]] = ()
    # For each setting that is newer than format 1, the value that runs without it used.
    settings_added: ClassVar[Settings] = {
        "curriculum.start_from": "",
        "network.memory": "none",
        "ppo.critic": "own",
    }
    # Settings that runs once stored, with the only value that they could have.
    settings_retired: ClassVar[Settings] = {}

    default_architectures: ClassVar[tuple[str, ...]] = ("mlp",)
    caveats: ClassVar[Mapping[str, str]] = {}  # by architecture, for tables and reports
    baselines: ClassVar[Mapping[str, PolicyMaker]] = {"random": lambda env: env.sample_action}
    other_policies: ClassVar[tuple[str, ...]] = ()  # that only `score` can play
    shipped: ClassVar[tuple[str, ...]] = ()  # trained policies, besides `pretrained`
    plain_pretrained: ClassVar[str] = ""  # plays for `pretrained` where features cannot be added
    option_groups: ClassVar[Mapping[str, type]] = {}  # settings of `evaluate` and `replay` alone
    most_decisions: ClassVar[int] = 100_000  # in an episode

    metrics: ClassVar[Mapping[str, Metric]] = {RETURN: Metric("Return")}
    # Those that most scenarios lack. A report leaves them out where every policy scores 0.
    occasional_metrics: ClassVar[tuple[str, ...]] = ()
    stored_figures: ClassVar[tuple[str, ...]] = ("scenarios", RETURN)  # kept in a report's data
    # Stored counts of scenarios that cast doubt on a score, each with what became of those.
    doubtful_figures: ClassVar[Mapping[str, str]] = {}
    passing_figures: ClassVar[tuple[str, ...]] = ()  # that hold timings, and so are not verified
    curve_sign: ClassVar[int] = 1  # -1 draws the return as a cost
    curve_label: ClassVar[str] = "Return"
    # For a report's reader: the task in a sentence, and its metrics and baselines by name.
    description: ClassVar[str] = "It is a custom environment."
    glossary: ClassVar[Mapping[str, str]] = {
        RETURN: "The sum of the rewards that an actor earns in an episode, on average.",
        "random": "Chooses among the legal actions at random.",
    }

    data_kind: ClassVar[str | None] = None  # the argument and flag that take users' data

    actor_noun: ClassVar[str] = "actor"  # for PettingZoo, as are the next three
    feature_bound: ClassVar[float] = np.inf

    def actor_count(self, env: Env, state: Any) -> int:
        """The most actors in an episode, from the shapes of a state."""
        return env.num_actors

    def actor_ids(self, env: Env, state: Any) -> Any:
        """The actor in each slot."""
        return np.arange(env.num_actors)

    # Scenarios

    def source_of(self, env: Any) -> Source:
        """For a user's object. It is copied, since they may change it between two calls."""
        make = types.MethodType(copy.copy, env)
        return Source(name=self.name.lower(), problem=self, make=make, sha256=fingerprint(env))

    def as_stage(self, stage: Source, main: Source) -> Source:
        """A stage of a curriculum that leads to `main`."""
        return stage

    def read(self, data: Any) -> Source:
        """For a path, or for the object that such a file would hold."""
        raise NotImplementedError

    def inspect(self, path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]] | None:
        """What is read from a file, as JSON and as tables. None if it is another problem's."""
        return None

    def budget(self, source: Source) -> Budget:
        return Budget(test_scenarios=source.listed or Budget().test_scenarios)

    # Networks

    def architectures(self) -> dict[str, Architecture]:
        return PLAIN | {name: arch for name, arch in REGISTERED.items() if not arch.is_pooling}

    def network(
        self, pooling: Architecture, config: Any, action_shape: tuple[int, ...]
    ) -> nn.Module:
        """The problem's network around a pooling."""
        raise InputError(f"{self.name} has no network around {pooling.name}. Give a whole one.")

    def network_in(
        self, settings: Settings, pooling: Architecture, config: Any, action_shape: tuple[int, ...]
    ) -> nn.Module:
        """`network`, for a problem whose choice of one depends on a run's dotted `settings`."""
        return self.network(pooling, config, action_shape)

    def defaults(self, network: Any, chosen: Settings) -> Settings:
        """Choose the settings that suit a network. It may refuse those that the user chose.

        Args:
            network: The run's `network.` settings, as attributes.
            chosen: The user's dotted settings.

        Returns:
            Dotted settings, which those of the user override.
        """
        return {}

    def fixed_by_training(self, trained_with: Settings) -> tuple[str, ...]:
        """The `env.` settings without which a network could not even read the observation."""
        return ()

    def with_features(self, step: TimeStep, config: Any) -> TimeStep | None:
        """The step as under `config`, with its `feature_settings`. None if it holds too little."""
        return None

    def upgraded(self, stored: Settings) -> dict[str, Any]:
        """The dotted settings of an earlier release, as today's."""
        return {**self.settings_added, **self.without_retired(stored)}

    def without_retired(self, values: Settings) -> dict[str, Any]:
        retired = self.settings_retired
        return {k: v for k, v in values.items() if k not in retired or v != retired[k]}

    # Playing

    def options(
        self, flags: Settings, chosen: Mapping[str, Settings], names: Sequence[str]
    ) -> Options:
        """From the flags that were given, such as `samples`, and the values of `option_groups`."""
        for flag, value in flags.items():
            if (flag, value) != ("samples", 1):
                advice = "Use --samples 1" if flag == "samples" else "Leave it out"
                shown = f"--{flag}" if value is True else f"--{flag} {value}"
                raise InputError(f"{shown} does not apply to {self.name}. {advice}.")
        return Options(sample="samples" in flags)

    def sweep_baselines(self, source: Source) -> dict[str, Source]:
        """Those that a sweep scores beside its runs, each with what it plays on."""
        return dict.fromkeys(source.baselines, source)

    def check(self, candidate: Candidate) -> None:
        """Refuse a policy that cannot play these scenarios, before any long work."""
        self.check_readable(candidate.name, candidate.trained_with, candidate.source.config)
        if isinstance(candidate.player, Player) and candidate.player.network:
            network, env = candidate.player.network, candidate.source.env
            check_network(candidate.name, network, candidate.params, env)

    def check_readable(self, name: object, trained_with: Settings | None, config: Any) -> None:
        for key in self.fixed_by_training(trained_with) if trained_with else ():
            if trained_with and (trained := trained_with[f"env.{key}"]) != getattr(config, key):
                raise InputError(
                    f"{name} needs an environment made with {key}={trained!r}. "
                    f"In a sweep, that is --set env.{key}={trained}."
                )

    def score(self, candidate: Candidate, brief: bool = False) -> Scores:
        """Over every scenario or, if `brief`, over as many as a learning curve takes."""
        totals, env = self.play(candidate, brief), candidate.source.env
        each = (take(totals, slice(i, i + 1)) for i in range(len(totals["return"])))
        return Scores(self.summarise(totals, env), (self.summarise(one, env) for one in each))

    def play(self, candidate: Candidate, brief: bool) -> Totals:
        return play_all(candidate.source.env, candidate, self.most_decisions, brief)

    def summarise(self, episodes: Totals, env: Any) -> dict[str, Any]:
        """Turn played episodes into the figures that `evaluate` gives.

        Args:
            episodes: An array over the episodes for each of `Env.totals`, for the `return` of all
                actors, and for the number of `actors` that earned it.
            env: The environment that was played.

        Returns:
            Figures by name. By default, the mean return of an actor and the mean of each total.
        """
        means = {name: float(np.mean(each, dtype=np.float64)) for name, each in episodes.items()}
        mean_return = means.pop("return") / (means.pop("actors") or 1)
        named = {mean_name(name): mean for name, mean in means.items()}
        return {"scenarios": len(episodes["return"]), RETURN: mean_return} | named

    def own_totals(self, source: Source) -> list[str]:
        """The totals that a user added."""
        env = source.env
        totals = jax.eval_shape(lambda: env.totals(env.reset(jax.random.key(0))[0]))
        for name, total in totals.items():
            if name in ("return", "actors") or total.shape:
                raise InputError(
                    f"{self.name}.totals gives {name!r} with the shape {total.shape}. "
                    "Give scalars, under other names than return and actors."
                )
        return list(totals)

    def replay(self, candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> View:
        """`chosen` are the user's settings, and `path` is where it will be saved, if known."""
        raise InputError(f"{self.name} has no replay. Give its Problem a replay method.")

    def tracks(self, candidate: Candidate, scenarios: int, neighbours: bool) -> "pd.DataFrame":
        """What `jaxatc.fly` returns."""
        raise InputError(f"{self.name} has nothing to fly. Use jaxatc.evaluate or jaxatc.replay.")

    # Tables and reports

    def describe(self, env: str, setup: Settings) -> str:
        """An environment in a sentence or two, from the settings that its runs stored."""
        if env.startswith(f"{self.data_kind}-"):  # a file's contents override the settings
            return f"{self.description} The scenarios come from a file."
        own = {k.removeprefix("env."): v for k, v in setup.items() if k.startswith("env.")}
        chosen = [
            f"{key}={'+'.join(map(str, value)) if isinstance(value, list) else value}"
            for key, value in own.items()
            if key not in self.observation_settings
            and value not in (None, [])
            and value is not False
        ]
        return self.description + f" It has {', '.join(chosen)}." * bool(chosen)

    def meanings(self, setup: Settings) -> dict[str, str]:
        """`glossary`, for a problem whose words depend on the settings that its runs stored."""
        return {**Problem.glossary, **self.glossary}

    def amended_metrics(self, source: Source) -> dict[str, Metric]:
        """Those of `metrics` that a user's additions to the environment change."""
        return {}

    def columns(self, baselines: Mapping[str, Result]) -> list[Column]:
        return [Column("mean\nreturn", "z.2f", lambda result: result[RETURN])]

    def listings(self, source: Source, results: Sequence[Result]) -> tuple[str, list[Listing]]:
        """What was played in a few words, and tables to print before the scores."""
        return counted(results[0]["scenarios"], "scenario"), []

    def with_rates(self, figures: "pd.DataFrame") -> "pd.DataFrame":
        """With the `metrics` that are worked out from stored figures."""
        return figures

    def default_threshold(self, returns: Mapping[str, float]) -> float | None:
        """Say what counts as having learned, for a report's time to the threshold.

        Args:
            returns: The mean return of each baseline.

        Returns:
            A return, or None. By default it lies 90% of the way from `random` to the best.
        """
        best = max(returns.values(), default=None)
        if "random" not in returns or best is None or best == returns["random"]:
            return None
        return most_of_the_way(returns["random"], best)


class SetProblem(Problem):
    """Its actors see sets of neighbours, so every pooling serves it."""

    network_config = PoolingNetworkConfig
    default_architectures = ("deepsets", "gat")

    def architectures(self) -> dict[str, Architecture]:
        return BUILT_IN | PLAIN | REGISTERED

    def network(
        self, pooling: Architecture, config: Any, action_shape: tuple[int, ...]
    ) -> nn.Module:
        return SetNetwork(action_shape, pooling, config)


def most_of_the_way(weak: float, strong: float) -> float:
    return weak + 0.9 * (strong - weak)

"""Where scenarios come from: a named generator, a user's environment, or their data."""

import dataclasses
import functools
import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import jax

from jaxatc.core.errors import unknown
from jaxatc.core.platforms import tracing_for
from jaxatc.core.settings import Settings, amend, settings
from jaxatc.core.types import AnyPolicy, Env, TimeStep
from jaxatc.networks.registry import PASSED, Architecture
from jaxatc.problem.metrics import Metric, mean_name

if TYPE_CHECKING:
    from jaxatc.problem.problem import Problem

PolicyMaker = Callable[[Any], AnyPolicy]  # for an environment


@settings
class NoSettings:
    pass


@dataclasses.dataclass(frozen=True)
class Additions:
    """What `register_env` was given for one environment, beside its problem's own."""

    architectures: Mapping[str, Architecture] = dataclasses.field(default_factory=dict)
    baselines: Mapping[str, PolicyMaker] = dataclasses.field(default_factory=dict)
    metrics: Mapping[str, Metric] = dataclasses.field(default_factory=dict)
    defaults: Settings = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, kw_only=True)
class Source:
    """Equal sources give the same `env` object, so programs compiled for it are shared."""

    name: str
    problem: "Problem"
    make: Callable[..., Env]  # takes the fields of `config` as keywords
    config: Any = dataclasses.field(default_factory=NoSettings)  # the `env.` settings
    sha256: str | None = None  # of a user's data or code, which stands for it in comparisons
    path: Path | None = dataclasses.field(default=None, compare=False)
    additions: Additions = dataclasses.field(default_factory=Additions, compare=False)

    def groups(self) -> dict[str, Any]:
        """Its filled groups of settings."""
        return {"env": self.config}

    def configured(self, chosen: Mapping[str, Settings]) -> Self:
        """With users' values for each of its groups."""
        return dataclasses.replace(self, config=amend(self.config, chosen.get("env", {}), "env."))

    def unusual(self) -> dict[str, Any]:
        """The `env.` settings that are not at their defaults, as in an object that a user made."""
        usual = {field.name: field.default for field in dataclasses.fields(self.config)}
        return {name: value for name, value in vars(self.config).items() if value != usual[name]}

    def unusual_view(self) -> dict[str, Any]:
        """Those that a network or a stored policy would otherwise choose."""
        return {k: v for k, v in self.unusual().items() if k in self.problem.observation_settings}

    def build(self) -> Env:
        return self.make(**vars(self.config))

    @property
    def env(self) -> Any:
        return _built(self)

    @property
    def training_env(self) -> Env:
        return self.env

    @property
    def shapes(self) -> tuple[Any, TimeStep]:
        """Of a state and a step in training."""
        return _shapes(self)

    @property
    def version(self) -> int:
        return self.env.version

    @property
    def listed(self) -> int | None:
        """How many scenarios it has, if they are a list. A run is then tested on its own."""
        return self.env.listed_scenarios

    @property
    def title(self) -> str:
        return self.path.name if self.path else self.name

    @property
    def architectures(self) -> dict[str, Architecture]:
        return PASSED | self.problem.architectures() | dict(self.additions.architectures)

    @property
    def default_architectures(self) -> tuple[str, ...]:
        return tuple(self.additions.architectures) or self.problem.default_architectures

    def with_architectures(self, own: Mapping[str, Architecture]) -> Self:
        """These win over any others of their names."""
        joined = {**self.additions.architectures, **own}
        additions = dataclasses.replace(self.additions, architectures=joined)
        return dataclasses.replace(self, additions=additions)

    def architecture(self, name: str) -> Architecture:
        if name not in self.architectures:
            raise unknown("architecture", name, self.architectures)
        return self.architectures[name]

    @property
    def baselines(self) -> dict[str, PolicyMaker]:
        return {**self.additions.baselines, **self.problem.baselines}

    def own_metrics(self) -> dict[str, Metric]:
        """The user's. One that was not described is shown but not compared, having no direction."""
        totals, described = self.problem.own_totals(self), self.additions.metrics
        for name in described.keys() - {*totals, "return"}:
            raise unknown(f"total of {self.name} in metrics,", name, [*totals, "return"])
        plain = {name: Metric(name, compared=False) for name in totals}
        named = {mean_name(name): metric for name, metric in {**plain, **described}.items()}
        return self.problem.amended_metrics(self) | named


@functools.lru_cache(maxsize=32)
def _built(source: Source) -> Env:
    return source.build()


@functools.lru_cache(maxsize=32)
def _shapes(source: Source) -> tuple[Any, TimeStep]:
    env = source.training_env
    with tracing_for("cpu"):  # shapes are the same everywhere, and one form is quicker to trace
        return jax.eval_shape(lambda: env.reset(jax.random.key(0)))


def stem_of(data: object) -> str:
    """What a user's data is called in the names of folders."""
    path = data[0] if isinstance(data, tuple) and data else data
    if not isinstance(path, Path):
        return "own"
    return re.sub(r"[^\w-]+", "_", (path.resolve() if path.is_dir() else path).name.split(".")[0])

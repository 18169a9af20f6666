"""A sweep as users describe it, in TOML or flags, and the runs that it stands for."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from flax.traverse_util import flatten_dict

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.settings import Settings
from jaxatc.runs.config import RunConfig, resolve
from jaxatc.runs.sources import Source
from jaxatc.tables.toml import read_toml

MAX_RUNS = 10_000
QUICK_START_ENV = "atc-stage2"
# Every other setting is varied when it is given as a list.
LIST_SETTINGS = ("curriculum.stages", "env.teams", "traffic.area")


class PlannedRun(NamedTuple):
    config: RunConfig
    varied: dict[str, Any]  # this run's values of the settings that the sweep varies
    directory: Path

    @property
    def env_folder(self) -> Path:
        return self.directory.parents[1 + len(self.varied)]


@dataclasses.dataclass(frozen=True)
class Experiment:
    """The defaults are the quick start."""

    envs: Sequence[str] = ()
    recordings: Sequence[Path] = ()
    archs: Sequence[str] = ("deepsets", "gat")
    seeds: Sequence[int] = (0, 1, 2)
    out: Path = Path("runs")
    settings: Settings = dataclasses.field(default_factory=dict)
    tuned: Mapping[str, Settings] = dataclasses.field(default_factory=dict)  # by architecture
    plugins: Sequence[Path] = ()  # Python files, which only the command line can name

    def with_settings(self, values: Settings) -> "Experiment":
        """These win over the file's, tuned or not."""
        tuned = {
            arch: {key: value for key, value in own.items() if key not in values}
            for arch, own in self.tuned.items()
        }
        return dataclasses.replace(self, settings={**self.settings, **values}, tuned=tuned)

    def plan(self) -> list[PlannedRun]:
        """Every run, checked, in the order given. Touches nothing on disk."""
        grid = {
            key: _distinct(values)
            for key, values in self.settings.items()
            if isinstance(values, list) and key not in LIST_SETTINGS
        }
        for key, values in grid.items():
            if not values:
                raise InputError(f"{key} is an empty list. Give at least one value.")
        sources = self._sources()
        self._check_tuned(sources, grid)
        axes = [sources, _distinct(self.archs), *grid.values(), _distinct(self.seeds)]
        _check_count(math.prod(map(len, axes)))
        runs = []
        for source, arch, *values, seed in itertools.product(*axes):
            chosen = {**self.settings, **dict(zip(grid, values, strict=True))}
            config = resolve(source, arch, seed, {**chosen, **self.tuned.get(arch, {})})
            varied = {key: config.settings()[key] for key in sorted(grid)}
            levels = (
                f"{k}={v}".replace("/", "%2F").replace("\\", "%5C") for k, v in varied.items()
            )
            parts = [source.name, arch, *levels, f"seed-{seed}"]
            runs.append(PlannedRun(config, varied, self.out.joinpath(*parts)))
        return list({run.directory: run for run in runs}.values())

    def _check_tuned(self, sources: Sequence[Source], grid: Settings) -> None:
        known = _distinct([arch for source in sources for arch in source.problem.architectures()])
        for arch, own in self.tuned.items():
            if arch not in known:
                raise unknown("architecture in [tuned]", arch, known)
            for key in own:
                if key in grid or not key.startswith(("ppo.", "network.")):
                    raise InputError(
                        f"[tuned.{arch}] cannot set {key}. It takes the ppo and network settings "
                        "that the sweep does not vary."
                    )

    def _sources(self) -> list[Source]:
        names = self.envs or ([] if self.recordings else [QUICK_START_ENV])
        sources = _distinct([*map(Source.named, names), *map(Source.recorded, self.recordings)])
        if len({source.name for source in sources}) < len(sources):
            raise InputError("Two traffic files have the same name. Rename one of them.")
        return sources


def label_of(name: str, varied: Mapping[str, Any], separator: str = " ") -> str:
    return separator.join([name, *(f"{key}={value}" for key, value in varied.items())])


def _check_count(runs: int) -> None:
    if runs > MAX_RUNS:
        raise InputError(f"A sweep holds at most {MAX_RUNS:,} runs. Split this one.")


def _distinct(items: Sequence[Any]) -> list[Any]:
    _check_count(len(items))
    return list({repr(item): item for item in items}.values())


def parse_seeds(words: Sequence[Any]) -> list[int]:
    """Seeds from numbers and ranges, such as ["0-9"] or [0, 3, 7]."""
    seeds: list[int] = []
    for word in " ".join(map(str, words)).replace(",", " ").split():
        match = re.fullmatch(r"([0-9]{1,12})(?:-([0-9]{1,12}))?", word)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span:
            raise InputError(f"Cannot read the seeds {word!r}. Write them as 0-9 or as 0 3 7.")
        if len(seeds) + len(span) > MAX_RUNS:
            raise InputError(f"A sweep holds at most {MAX_RUNS:,} runs. Use fewer seeds.")
        seeds += span
    if not seeds:
        raise InputError("No seed is given. Write them as 0-9 or as 0 3 7.")
    return seeds


def read_experiment(path: Path) -> Experiment:
    """Paths of recordings count from the file's folder, and `out` from the working directory."""
    document = read_toml(path, "an experiment")
    fields: dict[str, Any] = {"out": Experiment.out / path.stem, "settings": {}}
    try:
        for key, value in document.items():
            if key == "tuned":
                fields[key] = _tuned(value)
            elif isinstance(value, dict):
                fields["settings"] |= dict(_dotted(key, value))
            elif "." in key:
                fields["settings"][key] = value
            elif key in ("envs", "archs"):
                fields[key] = _texts(key, value)
            elif key == "recordings":
                fields[key] = [path.parent / name for name in _texts(key, value)]
            elif key == "seeds":
                fields[key] = parse_seeds(value if isinstance(value, list) else [value])
            elif key == "out":
                fields[key] = Path(*_texts(key, [value]))
            else:
                raise unknown("key", key, ["envs", "recordings", "archs", "seeds", "out"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Experiment(**fields)


def _dotted(group: str, table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    return ((f"{group}.{name}", value) for name, value in table.items())


def _tuned(tables: Any) -> dict[str, Settings]:
    if not isinstance(tables, dict) or not all(isinstance(t, dict) for t in tables.values()):
        raise InputError("tuned should hold a table for each architecture, as in [tuned.gat].")
    return {arch: flatten_dict(table, sep=".") for arch, table in tables.items()}


def _texts(key: str, value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(item, str) for item in values):
        raise InputError(f"{key} should be text in quotes, or a list of such.")
    return values

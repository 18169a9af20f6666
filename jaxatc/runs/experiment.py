"""A sweep as users describe it, in TOML or flags, and the runs that it stands for."""

import dataclasses
import itertools
import math
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from jaxatc.errors import InputError, unknown
from jaxatc.formats.text import read_lines
from jaxatc.runs.config import RunConfig, Settings, resolve
from jaxatc.runs.sources import Source

MAX_RUNS = 10_000
MAX_EXPERIMENT_CHARACTERS = 100_000
DEEP_KEY = re.compile(r"(?:\.[^.,=#]++){100}")  # the parser's time grows as the square of its depth
QUICK_START_ENV = "atc-stage2"
# Every other setting is varied when it is given as a list.
LIST_SETTINGS = ("curriculum.stages", "env.teams", "traffic.area")


class PlannedRun(NamedTuple):
    config: RunConfig
    varied: dict[str, Any]  # this run's values of the settings that the sweep varies
    directory: Path


@dataclasses.dataclass(frozen=True)
class Experiment:
    """The defaults are the quick start."""

    envs: Sequence[str] = ()
    recordings: Sequence[Path] = ()
    archs: Sequence[str] = ("deepsets", "gat")
    seeds: Sequence[int] = (0, 1, 2)
    out: Path = Path("runs")
    settings: Settings = dataclasses.field(default_factory=dict)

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
        axes = [self._sources(), _distinct(self.archs), *grid.values(), _distinct(self.seeds)]
        if math.prod(map(len, axes)) > MAX_RUNS:
            raise InputError(f"A sweep holds at most {MAX_RUNS:,} runs. Split this one.")
        runs = []
        for source, arch, *values, seed in itertools.product(*axes):
            chosen = {**self.settings, **dict(zip(grid, values, strict=True))}
            config = resolve(source, arch, seed, chosen)
            varied = {key: config.settings()[key] for key in sorted(grid)}
            parts = [source.name, arch, *(f"{k}={v}" for k, v in varied.items()), f"seed-{seed}"]
            runs.append(PlannedRun(config, varied, self.out.joinpath(*parts)))
        return list({run.directory: run for run in runs}.values())

    def _sources(self) -> list[Source]:
        names = self.envs or ([] if self.recordings else [QUICK_START_ENV])
        sources = _distinct([*map(Source.named, names), *map(Source.recorded, self.recordings)])
        if len({source.name for source in sources}) < len(sources):
            raise InputError("Two traffic files have the same name. Rename one of them.")
        return sources


def _distinct(items: Sequence[Any]) -> list[Any]:
    if len(items) > MAX_RUNS:
        raise InputError(f"A sweep holds at most {MAX_RUNS:,} runs. Split this one.")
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


def parse_assignments(assignments: Sequence[str], flag: str = "--set") -> dict[str, Any]:
    """Settings from KEY=VALUE words. A value is a number, text, or a list of them in brackets."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not equals or not key or not text:
            raise InputError(f"{flag} {assignment!r} should read KEY=VALUE, with no spaces.")
        if text.startswith("[") and text.endswith("]"):
            values[key] = [_scalar(item) for item in text[1:-1].split(",") if item.strip()]
        else:
            values[key] = _scalar(text)
    return values


def _scalar(text: str) -> Any:
    text = text.strip().strip("\"'")
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            pass
    return text


def read_experiment(path: Path) -> Experiment:
    """Paths of recordings count from the file's folder, and `out` from the working directory."""
    text = ""
    for line in read_lines(path):
        text += line
        if len(text) > MAX_EXPERIMENT_CHARACTERS or DEEP_KEY.search(line):
            raise InputError(f"{path} is too large or too deeply nested to be an experiment.")
    try:
        document = tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None
    fields: dict[str, Any] = {"out": Experiment.out / path.stem, "settings": {}}
    try:
        for key, value in document.items():
            if isinstance(value, dict):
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


def _texts(key: str, value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not values or not all(isinstance(item, str) for item in values):
        raise InputError(f"{key} should be text in quotes, or a list of such.")
    return values

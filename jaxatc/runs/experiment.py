"""A sweep as users describe it, in TOML or flags, and the runs that it stands for."""

import dataclasses
import itertools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from flax.traverse_util import flatten_dict

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.settings import Settings, fields_of
from jaxatc.problem import registry
from jaxatc.problem.sources import Source
from jaxatc.runs.accelerators import Accelerators
from jaxatc.runs.config import RunConfig, resolve, setting_groups
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.policies import inherited_settings
from jaxatc.tables.toml import read_toml

MAX_RUNS = 10_000
QUICK_START_ENV = "atc-stage2"
# The keys of an experiment that name files, and the kind of data that each holds.
DATA_KEYS = {"recordings": "traffic", "instances": "instances"}
FILE_SETTINGS = ("traffic.sector", "traffic.avoid")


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

    envs: Sequence[str | Source] = ()
    files: Sequence[tuple[str, Path]] = ()  # each with its kind of data
    archs: Sequence[str] = ()  # by default, each environment's own
    seeds: Sequence[int] = (0, 1, 2)
    out: Path = Path("runs")
    settings: Settings = dataclasses.field(default_factory=dict)
    tuned: Mapping[str, Settings] = dataclasses.field(default_factory=dict)  # by architecture
    plugins: Sequence[Path] = ()  # Python files, which only the command line can name
    accelerators: Accelerators | None = None  # to fit the defaults to

    def with_settings(self, values: Settings) -> "Experiment":
        """These win over the file's, tuned or not."""
        tuned = {
            arch: {key: value for key, value in own.items() if key not in values}
            for arch, own in self.tuned.items()
        }
        return dataclasses.replace(self, settings={**self.settings, **values}, tuned=tuned)

    def plan(self) -> list[PlannedRun]:
        """Every run, checked, in the order given. Writes nothing."""
        sources = self._sources()
        pairs = [(s, a) for s in sources for a in _distinct(self.archs or s.default_architectures)]
        groups = [setting_groups(source, source.architecture(arch)) for source, arch in pairs]
        fields = [fields_of(each) for each in groups]
        known = {key: field for each in fields for key, field in each.items()}
        grid = {
            key: _distinct(values)
            for key, values in self.settings.items()
            if isinstance(values, list) and not _is_one_value(known.get(key), values)
        }
        for key, values in grid.items():
            if not values:
                raise InputError(f"{key} is an empty list. Give at least one value.")
        self._check_tuned(sources, grid)
        seeds = _distinct(self.seeds)
        _check_count(math.prod(map(len, [pairs, *grid.values(), seeds])))
        runs = []
        for (source, arch), own in zip(pairs, fields, strict=True):
            # An architecture goes without the settings that only others have.
            others = {key for key in known.keys() - own.keys() if key.startswith("arch.")}
            swept = {key: values for key, values in grid.items() if key not in others}
            given = {key: value for key, value in self.settings.items() if key not in others}
            for *values, seed in itertools.product(*swept.values(), seeds):
                chosen = (
                    given | dict(zip(swept, values, strict=True)) | {**self.tuned.get(arch, {})}
                )
                settings = resolve(source, arch, seed, chosen).settings()
                varied = {key: settings[key] for key in sorted(swept)}
                directory = _folder(self.out / source.name / arch, varied) / f"seed-{seed}"
                fitted = self._fitted(source, arch, chosen, len(seeds))
                run = plan_run(source, arch, seed, chosen, directory, fitted)
                runs.append(run._replace(varied=varied))
        return list({run.directory: run for run in runs}.values())

    def _fitted(self, source: Source, arch: str, chosen: Settings, seeds: int) -> dict[str, Any]:
        """Each default follows from the settings so far, the user's own among them."""
        fitted: dict[str, Any] = {}
        if found := self.accelerators:
            given = {**source.additions.defaults, **chosen}
            for fit in (found.scenarios, found.minibatch, partial(found.seeds, seeds=seeds)):
                values = fit(resolve(source, arch, 0, {**fitted, **given}))
                fitted |= {key: value for key, value in values.items() if key not in given}
        return fitted

    def _check_tuned(self, sources: Sequence[Source], grid: Settings) -> None:
        known = _distinct([arch for source in sources for arch in source.architectures])
        for arch, own in self.tuned.items():
            if arch not in known:
                raise unknown("architecture in [tuned]", arch, known)
            for key in own:
                if key in grid or not key.startswith(("ppo.", "network.", "arch.")):
                    raise InputError(
                        f"[tuned.{arch}] cannot set {key}. It takes the ppo, network and arch "
                        "settings that the sweep does not vary."
                    )

    def _sources(self) -> list[Source]:
        envs = self.envs or ([] if self.files else [QUICK_START_ENV])
        found = [env if isinstance(env, Source) else registry.named(env) for env in envs]
        found += [registry.open_source(None, **{kind: path}) for kind, path in self.files]
        sources = list(dict.fromkeys(found))
        if len({source.name for source in sources}) < len(sources):
            raise InputError("Two files have the same name. Rename one of them.")
        return sources


def _folder(parent: Path, varied: Settings) -> Path:
    """A level for each varied setting, named so that Windows allows it too."""

    def escaping(characters: str) -> Path:
        codes = {ord(character): f"%{ord(character):02X}" for character in characters}
        return parent.joinpath(*(f"{k}={v}".translate(codes) for k, v in varied.items()))

    earlier = escaping("/\\")  # as the first release named them
    return earlier if earlier.is_dir() else escaping('/\\:*?"<>|')


def plan_run(
    source: Source,
    arch: str,
    seed: int,
    values: Settings,
    directory: Path,
    fitted: Settings | None = None,
) -> PlannedRun:
    """A run that has begun keeps the defaults that it began with, on whatever machine."""
    run = RunDirectory(directory)
    earlier = run.earlier_defaults(source.problem)
    chosen = source.additions.defaults.keys() | {f"env.{name}" for name in source.unusual()}
    earlier = {key: value for key, value in earlier.items() if key not in chosen}
    fitted = {**(fitted or {})}
    if run.config_file.is_file():
        placed = {key: value for key, value in fitted.items() if key.startswith("placement.")}
        kept = run.record()["fitted"].items()
        fitted = placed | {key: value for key, value in kept if not key.startswith("placement.")}
    inherited = inherited_settings(source, {**source.additions.defaults, **values}, run)
    config = resolve(source, arch, seed, inherited | earlier | fitted | {**values})
    return PlannedRun(dataclasses.replace(config, fitted=fitted), {}, directory)


def _is_one_value(field: dataclasses.Field | None, values: list) -> bool:
    """A list is swept, unless the setting holds several values. Then a list of lists is."""
    holds_several = field is not None and isinstance(field.default, tuple)
    return holds_several and not any(isinstance(value, list | tuple) for value in values)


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
    """Paths of data count from the file's folder, and `out` from the working directory."""
    if not (document := read_toml(path, "an experiment")):
        raise InputError(f'{path} is empty. Give it a line such as envs = ["{QUICK_START_ENV}"].')
    fields: dict[str, Any] = {"out": Experiment.out / path.stem, "settings": {}, "files": []}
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
            elif key in DATA_KEYS:
                fields["files"] += [(DATA_KEYS[key], path.parent / n) for n in _texts(key, value)]
            elif key == "seeds":
                fields[key] = parse_seeds(value if isinstance(value, list) else [value])
            elif key == "out":
                fields[key] = Path(*_texts(key, [value]))
            else:
                raise unknown("key", key, ["envs", *DATA_KEYS, "archs", "seeds", "out"])
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for key in fields["settings"].keys() & FILE_SETTINGS:
        fields["settings"][key] = _under(path.parent, fields["settings"][key])
    return Experiment(**fields)


def _under(folder: Path, names: Any) -> Any:
    if isinstance(names, list):
        return [_under(folder, name) for name in names]
    return str(folder / names) if names and isinstance(names, str) else names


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

"""One run's folder: what it was made with, its tables and its result."""

import csv
import dataclasses
import importlib.metadata
import logging
import os
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxatc.errors import InputError
from jaxatc.runs.config import RunConfig
from jaxatc.runs.storage import FORMAT_VERSION, read_json, write_json
from jaxatc.workers import usable_cores

log = logging.getLogger(__name__)

METRICS, CURVE = "metrics.csv", "curve.csv"
POLICY_FILE = "policy.safetensors"
TOTAL_STEPS = "ppo.total_steps"
PACKAGES = ("jaxatc", "jax", "jaxlib", "flax", "optax", "distrax", "jraph", "orbax-checkpoint")


@dataclasses.dataclass(frozen=True)
class RunDirectory:
    path: Path

    @property
    def config_file(self) -> Path:
        return self.path / "config.json"

    @property
    def result_file(self) -> Path:
        return self.path / "result.json"

    @property
    def policy_file(self) -> Path:
        return self.path / POLICY_FILE

    @property
    def checkpoints(self) -> Path:
        return self.path / "checkpoints"

    def check(self, config: RunConfig) -> None:
        """Refuse, without writing, unless this run may start or go on here."""
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest} is not a folder that can be written. Choose another --out."
            )
        if not self.config_file.exists():
            if any(not entry.name.startswith(".") for entry in self.path.glob("*")):
                raise InputError(f"{self.path} holds files but no run. Choose another --out.")
            return
        stored, wanted = _identity(read_json(self.config_file)), _identity(_describe(config))
        for key, value in wanted.items():
            was = stored[key] if key in stored else _default(config, key)
            if was != value and not (key == TOTAL_STEPS and value > was):
                raise InputError(
                    f"{self.path} was made with {key} = {was}, not {value}. "
                    "Use the same settings to resume it, or choose another --out."
                )

    def is_finished(self, config: RunConfig) -> bool:
        if not (self.result_file.exists() and self.policy_file.exists()):
            return False
        return read_json(self.config_file)["settings"][TOTAL_STEPS] == config.ppo.total_steps

    def stored_result(self) -> dict[str, Any]:
        result = read_json(self.result_file)
        return result | {"resumed_from_step": result["steps"]}

    def earlier_budgets(self, config: RunConfig) -> list[int]:
        """The smaller budgets that this run has been, or is about to be, extended from."""
        if not self.config_file.exists():
            return []
        record = read_json(self.config_file)
        budgets = [*record["extended_from"], record["settings"][TOTAL_STEPS]]
        return [budget for budget in budgets if budget < config.ppo.total_steps]

    def open(self, config: RunConfig) -> int:
        """Start the run's record, or note an extension. Returns the budget that it began with."""
        earlier = self.earlier_budgets(config)
        if not self.config_file.exists():
            write_json(self.config_file, _describe(config) | _provenance() | {"extended_from": []})
        record = read_json(self.config_file)
        if record["extended_from"] != earlier:
            log.warning(
                "%s was planned for %d decisions, and goes on at its last learning rate. "
                "For a fresh run, choose another --out.",
                self.path,
                earlier[-1],
            )
            self.result_file.unlink(missing_ok=True)
            record["extended_from"] = earlier
            record["settings"][TOTAL_STEPS] = config.ppo.total_steps
            write_json(self.config_file, record)
        return [*earlier, config.ppo.total_steps][0]

    def append(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        with (self.path / table).open("a", newline="") as file:
            writer = csv.DictWriter(file, list(rows[0]), lineterminator="\n")
            if file.tell() == 0:
                writer.writeheader()
            writer.writerows(rows)

    def table_sizes(self) -> dict[str, int]:
        return {table: (self.path / table).stat().st_size for table in (METRICS, CURVE)}

    def rewind_tables(self, sizes: Mapping[str, int]) -> None:
        """Drop the rows written after a checkpoint, since they will be written again."""
        for table in (METRICS, CURVE):
            with (self.path / table).open("ab") as file:
                file.truncate(min(sizes.get(table, 0), file.tell()))


def _describe(config: RunConfig) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "env": config.source.name,
        "env_version": config.source.problem.env_class.version,
        "traffic_sha256": config.source.sha256,
        "arch": config.arch,
        "seed": config.seed,
        "settings": config.settings(),
    }


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a record that decide a run's results."""
    named = {
        key: record.get(key) for key in ("env", "env_version", "traffic_sha256", "arch", "seed")
    }
    settings = record.get("settings", {})
    return named | {k: v for k, v in settings.items() if not k.startswith("checkpoint.")}


def _default(config: RunConfig, key: str) -> Any:
    """What a run from before this setting existed must have used."""
    group, _, name = key.partition(".")
    value = getattr(type(getattr(config, group))(), name)
    return list(value) if isinstance(value, tuple) else value


def _provenance() -> dict[str, Any]:
    device = jax.local_devices()[0]
    return {
        "packages": {name: importlib.metadata.version(name) for name in PACKAGES},
        "python": platform.python_version(),
        "device": {
            "platform": device.platform,
            "kind": device.device_kind,
            "machine": platform.machine(),
            "cores": usable_cores(),
            "xla_flags": os.environ.get("XLA_FLAGS", ""),
        },
    }

"""One run's folder: what it was made with, its tables and its result."""

import csv
import dataclasses
import functools
import logging
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError
from jaxatc.core.writing import flush_to_disk
from jaxatc.problem.problem import Problem
from jaxatc.problem.registry import stored_problem
from jaxatc.problem.sources import Source
from jaxatc.runs import checkpoints
from jaxatc.runs.checkpoints import Checkpoint
from jaxatc.runs.config import RunConfig
from jaxatc.runs.provenance import differences, provenance
from jaxatc.runs.storage import (
    Damaged,
    Fingerprints,
    check_files,
    fingerprints,
    read_json,
    write_json,
)

log = logging.getLogger(__name__)

TABLES = METRICS, CURVE = "metrics.csv", "curve.csv"
GROUPS = "groups.csv"
POLICY_FILE = "policy.safetensors"
TOTAL_STEPS = "ppo.total_steps"
OUTSIDE = "learner.outside"  # marks a run of a user's own training loop
MAY_CHANGE = ("checkpoint.", "placement.")  # settings that leave a run the same run
DIGESTS = {
    "traffic_sha256": "other scenarios or code under the name {env}",
    "arch_sha256": "other code under the name {arch}",
    "stages_sha256": "other code in its curriculum's stages",
}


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
        for folder in self.path.parents:  # a Path has made gs://bucket into gs:/bucket
            if re.fullmatch(r"[A-Za-z][\w+.-]+:", folder.name) and not folder.exists():
                raise InputError(
                    f"Runs are kept in a folder, not at a {folder.name}// address. "
                    "Mount it, or choose a local --out and copy that afterwards."
                )
        nearest = next(folder for folder in (self.path, *self.path.parents) if folder.exists())
        if not nearest.is_dir() or not os.access(nearest, os.W_OK):
            raise InputError(
                f"{nearest} is not a folder that can be written. Choose another --out."
            )
        # One listing, since another sweep may be starting this run.
        names = [entry.name for entry in self.path.glob("*") if not entry.name.startswith(".")]
        if names and not self.config_file.exists():
            raise InputError(f"{self.path} holds files but no run. Choose another --out.")
        if names:
            self.check_same(config)

    def check_same(self, config: RunConfig, unless: tuple[str, ...] = ()) -> None:
        stored, wanted = _identity(record := self.record()), _identity(record_of(config))
        if "about" not in record:  # format 1 knew neither an architecture's code nor its settings
            unless += ("arch_sha256", "arch.")
        wanted = {key: value for key, value in wanted.items() if not key.startswith(unless)}
        for key, value in wanted.items():
            if (was := stored.get(key)) != value and not (key == TOTAL_STEPS and value > was):
                made, remedy = f"{key} = {was}, not {value}", "the same settings"
                if key in DIGESTS:
                    made = DIGESTS[key].format(env=config.source.name, arch=config.arch.name)
                    remedy = "what it was made with"
                raise InputError(
                    f"{self.path} was made with {made}. "
                    f"Use {remedy} to resume it, or choose another --out."
                )

    def earlier_defaults(self, problem: Problem) -> dict[str, Any]:
        """What its run did before a setting existed, so that the same command still resumes it."""
        unknown_then = self.record()["predates"] if self.config_file.is_file() else ()
        return {k: v for k, v in problem.settings_added.items() if k in unknown_then}

    def not_finished(self) -> InputError:
        """The error for a folder that was expected to hold a finished run."""
        path = self.path
        if not self.config_file.is_file():
            return InputError(
                f"{path} is not a run directory. Those look like DIR/ENV/ARCH/seed-0."
            )
        return InputError(f"{path} has not finished training. Repeat its sweep command to go on.")

    def record(self) -> dict[str, Any]:
        record = read_json(self.config_file)
        del record["format_version"]  # if it is written again, it is in today's
        added: dict[str, Any] = {"fitted": {}, "fresh_episodes_at": [], "start_from_sha256": None}
        now = upgraded(record)
        predates = {
            *record.get("predates", ()),
            *now["settings"].keys() - record["settings"].keys(),
        }
        return added | now | {"predates": sorted(predates)}

    def result(self) -> dict[str, Any]:
        """Raises `Damaged` unless it, the tables and the policy are as they were written."""
        result = read_json(self.result_file)
        check_files(self.path, result.pop("files"))
        return result | {"resumed_from_step": result["steps"]}

    def result_of(self, config: RunConfig) -> dict[str, Any] | None:
        """None if there is work to do. A damaged result is made again from the last checkpoint."""
        if not self.result_file.exists():
            return None
        if self.record()["settings"][TOTAL_STEPS] != config.ppo.total_steps:
            return None
        try:
            return self.result()
        except Damaged as error:
            if not checkpoints.newest_first(self.checkpoints):
                raise Damaged(f"{error} Delete {self.path} to train it afresh.") from None
            log.warning("%s Trying the checkpoints.", error)
            return None

    def finish(self, result: Mapping[str, Any], groups: Sequence[Mapping[str, Any]] = ()) -> None:
        (self.path / GROUPS).unlink(missing_ok=True)
        if groups:
            self.append(GROUPS, groups)
            flush_to_disk(self.path / GROUPS)
        final = [POLICY_FILE] * (result["status"] == "done") + [GROUPS] * bool(groups)
        files = self.table_fingerprints() | fingerprints(self.path, final)
        write_json(self.result_file, {**result, "files": files})

    def earlier_budgets(self, config: RunConfig) -> list[int]:
        """The smaller budgets that this run has been, or is about to be, extended from."""
        if not self.config_file.exists():
            return []
        record = self.record()
        budgets = [*record["extended_from"], record["settings"][TOTAL_STEPS]]
        return [budget for budget in budgets if budget < config.ppo.total_steps]

    def open(self, config: RunConfig, start_from_sha256: str | None = None) -> int:
        """Start the run's record, or note an extension. Returns the budget that it began with."""
        earlier = self.earlier_budgets(config)
        if not self.config_file.exists():
            history: dict[str, Any] = {"extended_from": [], "resumed_with": []}
            history |= {"start_from_sha256": start_from_sha256, "fitted": dict(config.fitted)}
            write_json(self.config_file, record_of(config) | provenance(config) | history)
        record, now = self.record(), provenance(config)
        changes = differences([record, *record["resumed_with"]][-1], now)
        extends = record["extended_from"] != earlier
        # A run that cannot go on is refused here, while its record is still as it was.
        latest = self._latest_checkpoint() if changes or extends else None
        if extends and not latest and self.result_file.exists():
            raise InputError(f"{self.path} has no checkpoint to extend. Choose another --out.")
        if changes:
            log.warning("%s goes on with other rounding: %s.", self.path, "; ".join(changes))
            record["resumed_with"].append(now)
            write_json(self.config_file, record)
        if extends:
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

    def note_fresh_episodes(self, steps: int) -> None:
        log.warning(
            "%s goes on with fresh episodes: those in its checkpoint no longer fit.", self.path
        )
        record = self.record()
        record["fresh_episodes_at"] = sorted({*record["fresh_episodes_at"], steps})
        write_json(self.config_file, record)

    def append(self, table: str, rows: Sequence[Mapping[str, Any]]) -> None:
        """A table keeps the columns that it began with, since checkpoints hold its digest."""
        with (self.path / table).open("a+", newline="") as file:
            file.seek(0)
            header = next(csv.reader([file.readline()]))
            if added := tuple(name for name in rows[0] if header and name not in header):
                _warn_of_columns(self.path / table, added)
            names = header or list(rows[0])
            writer = csv.DictWriter(file, names, extrasaction="ignore", lineterminator="\n")
            if not header:
                writer.writeheader()
            writer.writerows(rows)

    def table_fingerprints(self) -> Fingerprints:
        for table in TABLES:
            flush_to_disk(self.path / table)
        return fingerprints(self.path, TABLES)

    def _latest_checkpoint(self) -> Checkpoint | None:
        return checkpoints.load_latest(
            self.checkpoints,
            lambda notes: check_files(self.path, notes["tables"], may_have_grown=True),
        )

    def rewind(self) -> Checkpoint | None:
        """Go back to the last sound checkpoint. Later rows are dropped, to be written again."""
        latest = self._latest_checkpoint()
        self.result_file.unlink(missing_ok=True)
        for table in TABLES:
            with (self.path / table).open("ab") as file:
                file.truncate(latest.notes["tables"][table]["bytes"] if latest else 0)
        return latest


@functools.cache
def _warn_of_columns(path: Path, names: tuple[str, ...]) -> None:
    log.warning("%s began without the columns %s, and goes on so.", path, ", ".join(names))


def source_record(source: Source) -> dict[str, Any]:
    """With all that a report needs to know of it, so that reading one needs no plugin."""
    metrics = {name: metric._asdict() for name, metric in source.own_metrics().items()}
    for metric in metrics.values():
        metric["bounds"] = list(map(str, metric["bounds"]))  # JSON has no infinity
    return {
        "env": source.name,
        "env_version": source.version,
        "traffic_sha256": source.sha256,  # of any data or code that is the user's
        "about": {"problem": source.problem.name, "listed": source.listed, "metrics": metrics},
    }


def record_of(config: RunConfig) -> dict[str, Any]:
    stages = [config.stage(name).sha256 for name in config.curriculum.stages]
    return source_record(config.source) | {
        "stages_sha256": stages if any(stages) else None,
        "arch": config.arch.name,
        "arch_sha256": config.arch.sha256,
        "seed": config.seed,
        "settings": config.settings(),
    }


def upgraded(record: Mapping[str, Any]) -> dict[str, Any]:
    """The record of a run or a baseline, with the settings of today."""
    problem = stored_problem(record["env"], record.get("about"))
    return {**record, "settings": problem.upgraded(record["settings"])}


def _identity(record: Mapping[str, Any]) -> dict[str, Any]:
    """The parts of a record that decide a run's results."""
    named = {key: record.get(key) for key in ("env", "env_version", "arch", "seed", *DIGESTS)}
    return named | {k: v for k, v in record["settings"].items() if not k.startswith(MAY_CHANGE)}

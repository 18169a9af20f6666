"""Results as four tables, gathered from run directories and from tables written before."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.writing import write_whole
from jaxatc.problem import registry
from jaxatc.problem.metrics import Metric
from jaxatc.problem.problem import Problem
from jaxatc.reports.metrics import metrics_of
from jaxatc.reports.plan import PLAN_FILE
from jaxatc.runs.baselines import FILE_PREFIX, short_digest
from jaxatc.runs.directory import CURVE, GROUPS, OUTSIDE, RunDirectory
from jaxatc.runs.storage import Damaged, check_files, read_json, write_json
from jaxatc.tables.cells import as_text, decimal_mark, is_blank, to_numbers
from jaxatc.tables.table import OVERFLOW, Table, plain_name

OUTPUT = "report"  # the folder beside report.html
DATA, SETUPS = "data", "setups.json"
# All but the curves also have their problems' figures.
COLUMNS = {
    "runs": [
        *("run", "env", "arch", "seed", "setup", "status", "cause", "params_sha256"),
        *("steps", "parameters", "train_s"),
    ],
    "curves": ["run", "steps", "train_s", "mean_return"],
    "baselines": ["env", "policy", "setup", "curve_return"],
    "groups": ["run", "group"],  # of test scenarios; format 1 lacked this table
}
TEXT = ("run", "env", "arch", "setup", "status", "cause", "params_sha256", "policy")
BASELINE_KEY = ("env", "policy", "setup")  # what tells one baseline's row from another
REQUIRED = {
    "runs": ("run", "env", "arch", "seed", "setup", "status"),
    "curves": ("run", "steps", "mean_return"),
    "baselines": BASELINE_KEY,
    "groups": ("run", "group"),
}

OPTIONAL = ("about", "arch_sha256", "start_from_sha256")  # parts of a setup that format 1 lacked

# All that describes a run but its environment's name, architecture and seed.
Setup = dict[str, Any]
Row = dict[Any, Any]


@dataclasses.dataclass
class Records:
    """A `run` is the path of its directory, from the folder that was read."""

    rows: dict[str, list[Row]] = dataclasses.field(default_factory=lambda: {k: [] for k in COLUMNS})
    setups: dict[str, Setup] = dataclasses.field(default_factory=dict)
    unreadable: list[str] = dataclasses.field(default_factory=list)
    plans_below: list[str] = dataclasses.field(default_factory=list)  # folders that hold one

    def columns(self, name: str) -> list[str]:
        figures = [figure for problem in registry.problems() for figure in problem.stored_figures]
        for setup in self.setups.values():
            figures += (setup.get("about") or {}).get("metrics", ())
        return list(dict.fromkeys(COLUMNS[name] + figures * (name != "curves")))

    def metrics(self) -> dict[str, Metric]:
        """All that a plan may name."""
        known = [metrics_of(Problem(""), setup) for setup in self.setups.values()]
        known += [dict(problem.metrics) for problem in registry.problems()]
        return {name: metric for each in known for name, metric in each.items()}

    def problem(self, env: str, setup: str) -> Problem:
        return registry.stored_problem(env, self.setups[setup].get("about"))

    def table(self, name: str) -> pd.DataFrame:
        frame = pd.DataFrame(self.rows[name], columns=self.columns(name))
        return frame.astype({column: float for column in frame if column not in TEXT})

    def add(self, table: str, record: Mapping[str, Any], row: Row) -> None:
        """A row of `runs` or `baselines`, with the record of what it was made with."""
        setup = {
            "env_version": record["env_version"],
            "traffic_sha256": record["traffic_sha256"],
            "extended_from": record.get("extended_from", []),
            "machine": {key: record.get(key) for key in ("device", "packages", "environment")},
            **{key: record[key] for key in OPTIONAL if record.get(key)},
            **record["settings"],
        }
        setup = _upgraded(record["env"], setup)
        name = f"s{short_digest(setup)}"  # a spreadsheet must not take it for a number
        self.setups[name] = setup
        named = {key: record[key] for key in ("env", "arch", "seed") if key in record}
        self.rows[table].append(named | row | {"setup": name})

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in COLUMNS:
            frame = self.table(name)
            frame = frame[[c for c in frame if c in REQUIRED[name] or frame[c].notna().any()]]
            digits = 12 if "setup" in frame else 8
            write_whole(folder / f"{name}.csv", as_csv(frame, digits).encode())
        write_json(folder / SETUPS, {"setups": dict(sorted(self.setups.items()))})


def _upgraded(env: str, setup: Setup) -> Setup:
    problem = registry.stored_problem(env, setup.get("about"))
    return setup if setup.get(OUTSIDE) else problem.upgraded(setup)


def as_csv(frame: pd.DataFrame, digits: int = 12) -> str:
    return frame.map(as_text).to_csv(index=False, lineterminator="\n", float_format=f"%.{digits}g")


def read_records(root: Path) -> Records:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the --out of a sweep.")
    records, tables = Records(), []
    for folder, files in _walk(root):
        place = PurePosixPath(folder.relative_to(root).as_posix())
        try:
            if "config.json" in files:
                add_run(records, RunDirectory(folder), str(place))
            add_baselines(records, folder)
        except Damaged as error:
            records.unreadable.append(f"{error} It is left out.")
        if PLAN_FILE in files and folder != root:
            records.plans_below.append(str(place))
        if SETUPS in files:
            tables.append((folder, place))
    for folder, place in tables:
        _add_tables(records, folder, place)
    if not records.rows["runs"]:
        raise InputError(
            (records.unreadable or [f"{root} holds no runs. Give the --out of a sweep."])[0]
        )
    return records


def _walk(root: Path) -> Iterator[tuple[Path, list[str]]]:
    """Every folder once, through links, but for hidden ones, checkpoints and reports' data."""
    seen = set()
    for name, children, files in os.walk(root, followlinks=True):
        folder = Path(name)
        skipped = DATA if folder.name == OUTPUT else "checkpoints" if "config.json" in files else ""
        children[:] = sorted(c for c in children if c != skipped and not c.startswith("."))
        if folder.resolve() in seen:
            children.clear()
            continue
        seen.add(folder.resolve())
        yield folder, sorted(files)


def add_baselines(records: Records, folder: Path) -> None:
    for path in sorted(folder.glob(f"{FILE_PREFIX}*.json")):
        record = read_json(path)
        records.add("baselines", record, record["evaluation"])


def add_run(records: Records, directory: RunDirectory, run: str) -> None:
    record = directory.record()
    result: Row = {"status": "unfinished"}
    try:
        if directory.result_file.exists():
            result = read_json(directory.result_file)
            read = {k: v for k, v in result["files"].items() if k in (CURVE, GROUPS)}
            check_files(directory.path, read)
    except Damaged as error:
        result = {"status": "damaged", "cause": str(error)}
    records.add("runs", record, {"run": run, **result, **result.get("evaluation", {})})
    if result["status"] == "done":
        curve = pd.read_csv(directory.path / CURVE).assign(run=run)
        records.rows["curves"] += (
            curve[COLUMNS["curves"]].dropna(subset="mean_return").to_dict("records")
        )
        if GROUPS in result["files"]:
            groups = pd.read_csv(directory.path / GROUPS).assign(run=run)
            records.rows["groups"] += groups.to_dict("records")


def _add_tables(records: Records, folder: Path, place: PurePosixPath) -> None:
    """A run directory wins over a row of the same name."""
    setups, known = read_json(folder / SETUPS)["setups"], {r["run"] for r in records.rows["runs"]}
    records.setups |= {name: setup for name, setup in setups.items() if name not in records.setups}
    for name in COLUMNS:
        path = folder / f"{name}.csv"
        if name == "groups" and not path.exists():
            continue
        frame = _read_table(path, name, records.columns(name))
        if "setup" in frame:
            _refuse(path, ~frame["setup"].isin(setups), f"its setup is not in {SETUPS}")
            for line, env, setup in frame[["env", "setup"]].drop_duplicates().itertuples():
                try:
                    records.setups[setup] = _upgraded(env, setups[setup])
                except InputError:
                    raise InputError(f"{path}, line {line}: its env is unknown.") from None
        if "run" in frame:
            outside = frame["run"].str.contains(r"^\W*[/\\]|^\w:|\.\.[/\\]|\.\.$")
            _refuse(path, outside, "a run's name must be a path within the folder")
            frame["run"] = [str(place / run.removeprefix("'")) for run in frame["run"]]
            frame = frame[~frame["run"].isin(known)]
        if name == "baselines":
            stored = {tuple(row[key] for key in BASELINE_KEY) for row in records.rows[name]}
            frame = frame[~frame.set_index([*BASELINE_KEY]).index.isin(stored)]
        records.rows[name] += frame.to_dict("records")


def _refuse(path: Path, wrong_lines: pd.Series, reason: str) -> None:
    if wrong_lines.any():
        raise InputError(f"{path}, line {wrong_lines.idxmax()}: {reason}.")


def _read_table(path: Path, name: str, known: list[str]) -> pd.DataFrame:
    """As it was written, or as a spreadsheet saved it again."""
    columns = {plain_name(column): column for column in known}
    table = Table.find(path, columns)
    for column in REQUIRED[name]:
        if plain_name(column) not in table.names:
            raise InputError(f"{path}, line {table.header_line}: the column {column} is missing.")
    present = [plain for plain in columns if plain in table.names]
    empty = pd.DataFrame(columns=[*present, OVERFLOW], dtype=str)
    cells = pd.concat(list(table.chunks(present)) or [empty]).rename(columns=columns)
    _refuse(path, cells.pop(OVERFLOW).astype(bool), "the row has more cells than the header")
    numeric = [column for column in cells.columns if column not in TEXT]
    decimal = decimal_mark(cells[numeric]) if len(cells) and numeric else "."
    for column in numeric:
        numbers = to_numbers(cells[column], decimal)
        optional = is_blank(cells[column]) & (column not in REQUIRED[name])
        _refuse(path, ~(numbers.abs().lt(1e30) | optional), f"{column} should be a number")
        cells[column] = numbers
    return cells

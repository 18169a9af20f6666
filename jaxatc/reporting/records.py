"""Results as three tables, gathered from run directories and from tables written before."""

import dataclasses
import os
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

import pandas as pd

from jaxatc.errors import InputError
from jaxatc.formats.cells import as_text, decimal_mark, is_blank, to_numbers
from jaxatc.formats.table import OVERFLOW, Table, plain_name
from jaxatc.reporting.metrics import STORED_METRICS
from jaxatc.runs.baselines import FILE_PREFIX, short_digest
from jaxatc.runs.directory import CURVE, RunDirectory
from jaxatc.runs.problems import problem_of_run
from jaxatc.runs.storage import Damaged, read_json, write_json, write_whole

OUTPUT = "report"  # the folder beside report.html
DATA, SETUPS = "data", "setups.json"
COLUMNS = {
    "runs": [
        *("run", "env", "arch", "seed", "setup", "status", "cause", "params_sha256"),
        *("steps", "parameters", "train_s", *STORED_METRICS),
    ],
    "curves": ["run", "steps", "train_s", "mean_return"],
    "baselines": ["env", "policy", "setup", "curve_return", *STORED_METRICS],
}
TEXT = ("run", "env", "arch", "setup", "status", "cause", "params_sha256", "policy")
REQUIRED = {
    "runs": ("run", "env", "arch", "seed", "setup", "status"),
    "curves": COLUMNS["curves"],
    "baselines": ("env", "policy", "setup"),
}

# All that describes a run but its environment's name, architecture and seed.
Setup = dict[str, Any]
Row = dict[Any, Any]


@dataclasses.dataclass
class Records:
    """A `run` is the path of its directory, from the folder that was read."""

    rows: dict[str, list[Row]] = dataclasses.field(default_factory=lambda: {k: [] for k in COLUMNS})
    setups: dict[str, Setup] = dataclasses.field(default_factory=dict)
    unreadable: list[str] = dataclasses.field(default_factory=list)

    def table(self, name: str) -> pd.DataFrame:
        frame = pd.DataFrame(self.rows[name], columns=COLUMNS[name])
        return frame.astype({column: float for column in frame if column not in TEXT})

    def add(self, table: str, record: Mapping[str, Any], row: Row) -> None:
        """A row of `runs` or `baselines`, with the record of what it was made with."""
        setup = {
            "env_version": record["env_version"],
            "traffic_sha256": record["traffic_sha256"],
            "extended_from": record.get("extended_from", []),
            "machine": {key: record.get(key) for key in ("device", "packages", "environment")},
            **problem_of_run(record["env"]).settings_added,
            **record["settings"],
        }
        name = f"s{short_digest(setup)}"  # a spreadsheet must not take it for a number
        self.setups[name] = setup
        named = {key: record[key] for key in ("env", "arch", "seed") if key in record}
        self.rows[table].append(named | row | {"setup": name})

    def write(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        for name in COLUMNS:
            frame = self.table(name)
            frame = frame[[c for c in frame if c in REQUIRED[name] or frame[c].notna().any()]]
            write_csv(folder / f"{name}.csv", frame, "%.7g" if name == "curves" else "%.12g")
        write_json(folder / SETUPS, {"setups": dict(sorted(self.setups.items()))})


def write_csv(path: Path, frame: pd.DataFrame, float_format: str = "%.6g") -> None:
    text = frame.map(as_text).to_csv(index=False, lineterminator="\n", float_format=float_format)
    write_whole(path, text.encode())


def read_records(root: Path) -> Records:
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the --out of a sweep.")
    records, tables = Records(), []
    for folder, names in _walk(root):
        place = PurePosixPath(folder.relative_to(root).as_posix())
        try:
            if "config.json" in names:
                _add_run(records, RunDirectory(folder), str(place))
            for name in (n for n in names if n.startswith(FILE_PREFIX) and n.endswith(".json")):
                record = read_json(folder / name)
                records.add("baselines", record, record["evaluation"])
        except Damaged as error:
            records.unreadable.append(f"{error} It is left out.")
        if SETUPS in names:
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
        skipped = ("checkpoints",) * ("config.json" in files) + (DATA,) * (folder.name == OUTPUT)
        children[:] = sorted(c for c in children if c not in skipped and not c.startswith("."))
        if folder.resolve() in seen:
            children.clear()
            continue
        seen.add(folder.resolve())
        yield folder, sorted(files)


def _add_run(records: Records, directory: RunDirectory, run: str) -> None:
    record = directory.record()
    result: Row = {"status": "unfinished"}
    try:
        result = directory.result() if directory.result_file.exists() else result
    except Damaged as error:
        result = {"status": "damaged", "cause": str(error)}
    records.add("runs", record, {"run": run, **result, **result.get("evaluation", {})})
    if result["status"] in ("done", "failed"):
        curve = pd.read_csv(directory.path / CURVE).assign(run=run)
        records.rows["curves"] += curve[COLUMNS["curves"]].to_dict("records")


def _add_tables(records: Records, folder: Path, place: PurePosixPath) -> None:
    """A run directory wins over a row of the same name."""
    setups, known = read_json(folder / SETUPS)["setups"], {r["run"] for r in records.rows["runs"]}
    records.setups |= setups
    for name in COLUMNS:
        frame = _read_table(path := folder / f"{name}.csv", name)
        if "setup" in frame and (stray := frame.index[~frame["setup"].isin(setups)]).size:
            raise InputError(f"{path}, line {stray[0]}: its setup is not in {SETUPS}.")
        if "run" in frame:
            for line in frame.index[frame["run"].str.contains(r"^\W*[/\\]|^\w:|\.\.[/\\]|\.\.$")]:
                raise InputError(
                    f"{path}, line {line}: a run's name must be a path within the folder."
                )
            frame["run"] = [str(place / run.removeprefix("'")) for run in frame["run"]]
            frame = frame[~frame["run"].isin(known)]
        records.rows[name] += frame.to_dict("records")


def _read_table(path: Path, name: str) -> pd.DataFrame:
    """As it was written, or as a spreadsheet saved it again."""
    columns = {plain_name(column): column for column in COLUMNS[name]}
    table = Table.find(path, columns)
    for column in REQUIRED[name]:
        if plain_name(column) not in table.names:
            raise InputError(f"{path}, line {table.header_line}: the column {column} is missing.")
    present = [plain for plain in columns if plain in table.names]
    empty = pd.DataFrame(columns=[*present, OVERFLOW], dtype=str)
    cells = pd.concat(list(table.chunks(present)) or [empty]).rename(columns=columns)
    for line in cells.index[cells.pop(OVERFLOW).astype(bool)]:
        raise InputError(f"{path}, line {line}: the row has more cells than the header.")
    numeric = [column for column in cells.columns if column not in TEXT]
    decimal = decimal_mark(cells[numeric]) if len(cells) and numeric else "."
    for column in numeric:
        numbers = to_numbers(cells[column], decimal)
        optional = is_blank(cells[column]) & (column not in REQUIRED[name])
        for line in cells.index[~(numbers.abs().lt(1e30) | optional)]:
            raise InputError(f"{path}, line {line}: {column} should be a number.")
        cells[column] = numbers
    return cells

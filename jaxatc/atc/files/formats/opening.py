"""The tables of a recording: a DataFrame, a file of any format, several files or a folder."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from jaxatc.atc.files.columns import KNOWN_NAMES, choose
from jaxatc.atc.files.formats import flightradar, sbs, snapshots, so6
from jaxatc.atc.files.formats.adapted import Adapted
from jaxatc.atc.files.places import Places
from jaxatc.atc.files.scn.syntax import looks_like_scn
from jaxatc.atc.files.traffic import Skipped
from jaxatc.core.errors import InputError
from jaxatc.tables import text
from jaxatc.tables.json import RecordTable, starts_as_json
from jaxatc.tables.opening import AnyTable, open_table
from jaxatc.tables.parquet import is_parquet
from jaxatc.tables.table import HEADER_WITHIN_LINES
from jaxatc.tables.text import OtherContent

MAX_FILES = 100_000

Data = Path | Sequence[Path] | pd.DataFrame
ReportTable = AnyTable | RecordTable | Adapted


def open_tables(
    data: Data, places: Places, skipped: list[Skipped]
) -> Iterator[tuple[int, ReportTable]]:
    """Each with what to add to its lines. A folder's other files are added to `skipped`."""
    if isinstance(data, pd.DataFrame):
        yield places.add(places.main), _headed(data)
        return
    named = [data] if isinstance(data, Path) else data
    for path in _files(named, places.main):
        offset = places.add(path)
        try:
            choose(table := _open(path))
            yield offset, table
        except OtherContent as error:
            if path in named:
                raise
            why = str(error).removeprefix(str(path)).partition(": ")[2].partition(". ")[0]
            skipped.append(Skipped(offset + 1, f"the file is left out: {why}"))


def _files(named: Sequence[Path], whole: Path) -> list[Path]:
    def within(folder: Path) -> Iterator[Path]:
        for path in folder.rglob("*"):
            hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
            yield from [path] * (not hidden and not path.is_dir())

    found = itertools.chain(*(within(path) if path.is_dir() else [path] for path in named))
    files = sorted(set(itertools.islice(found, MAX_FILES + 1)))
    if not files:
        raise InputError(f"{whole}: the directory is empty. Give traffic files, or their folder.")
    if len(files) > MAX_FILES:
        raise InputError(f"{whole}: over {MAX_FILES:,} files. Give fewer.")
    text.check_size(whole, sum(path.stat().st_size for path in files if path.is_file()), 0)
    return files


def _open(path: Path) -> ReportTable:
    if is_parquet(path):
        return _headed(path)
    if looks_like_scn(path):
        raise OtherContent(f"{path}: a .scn is read on its own. Join scenarios with PCALL.")
    if starts_as_json(path):
        return snapshots.adapt(path)
    for line in text.read_start(path).splitlines()[:HEADER_WITHIN_LINES]:
        if table := sbs.adapt(path, line) or so6.adapt(path, line):
            return _preferring_header(table)
    return _headed(path)


def _preferring_header(headless: Adapted) -> ReportTable:
    """Someone may have named such columns, and in an order of their own."""
    try:
        choose(table := _headed(headless.path))
    except OtherContent:
        return headless
    return table


def _headed(data: Path | pd.DataFrame) -> ReportTable:
    table = open_table(data, KNOWN_NAMES | set(flightradar.NAMES))
    return flightradar.adapt(table) or table

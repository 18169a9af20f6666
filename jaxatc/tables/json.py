"""JSON files, and JSON records as a table."""

import contextlib
import json
import re
import reprlib
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from itertools import chain, islice, zip_longest
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

from jaxatc.core.errors import InputError
from jaxatc.tables import text as texts
from jaxatc.tables.parquet import as_cells
from jaxatc.tables.table import OVERFLOW, plain_name

BATCH_ROWS = 25_000
START = re.compile(r"""\s*(\{\s*(["'}]|$)|\[\s*([{\]]|$))""")
SPACE = re.compile(r"\s*")
COMMA = re.compile(r"\s*(,\s*|(?=\]))")
# Numbers stay text, as the cells of a CSV are, so that none is rounded or too large.
DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def starts_as_json(path: Path) -> bool:
    named = path.name.lower().removesuffix(".gz").endswith((".json", ".jsonl", ".ndjson"))
    return START.match(texts.read_start(path)) is not None or named


@contextlib.contextmanager
def parsing(path: Path) -> Iterator[None]:
    """Words the errors of Python's parser."""
    try:
        yield
    except json.JSONDecodeError as error:
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: not valid JSON. {error.msg}.") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply or has a huge number.") from None


def read_values(path: Path) -> Iterator[tuple[int | None, Any]]:
    """The items of a list, or the values that follow each other, as in JSON lines.

    Each comes with its line, unless the file is one document. One at a time, they take far less
    memory than all at once.
    """
    text = texts.read_text(path)
    if text.count("{") + text.count("[") > texts.MAX_LINES:
        raise InputError(f"{path}: over {texts.MAX_LINES:,} JSON objects and lists. Split it.")
    line, counted, at = 1, 0, _after(SPACE, text, 0)
    if (first := at) == len(text):
        raise texts.OtherContent(f"{path}: the file is empty. Fetch or save it again.")
    with parsing(path):
        while at < len(text):
            line, counted = line + text.count("\n", counted, at), at
            if text[at] == "[":
                at = yield from _items(text, at + 1)
            else:
                value, at = DECODER.raw_decode(text, at)
                alone = counted == first and _after(SPACE, text, at) == len(text)
                yield None if alone else line, value
            at = _after(SPACE, text, at)


def _items(text: str, at: int) -> Generator[tuple[None, Any], None, int]:
    """Of the list that has opened before `at`. Returns where it ends."""
    at = _after(SPACE, text, at)
    while not text.startswith("]", at):
        value, end = DECODER.raw_decode(text, at)
        yield None, value
        at = _after(COMMA, text, end)
        if at == end and not text.startswith("]", at):
            raise json.JSONDecodeError("Expecting ',' or ']'", text, end)
    return at + 1


def _after(pattern: re.Pattern[str], text: str, at: int) -> int:
    return found.end() if (found := pattern.match(text, at)) else at


def records_of(value: Any, known_names: Collection[str]) -> Iterable[Any]:
    """The rows of a table in any layout that pandas writes, or else the value as one row."""
    match value:
        case {"columns": list(names), "data": list(rows)}:
            rows = [row if isinstance(row, list) else [] for row in rows]
            return (dict(zip(map(_cell, names), row, strict=False)) for row in rows)
        case {"data": list(rows)}:
            return rows
    first = next(iter(value.values()), None) if isinstance(value, dict) else None
    if not isinstance(first, list | dict) or any(
        type(v) is not type(first) for v in value.values()
    ):
        return [value]
    known = {name: value[key] for key in value if (name := plain_name(key)) in known_names}
    if not known:
        return value.values()  # by rows, under their labels
    if isinstance(first, list):
        return (dict(zip(known, row, strict=True)) for row in zip_longest(*known.values()))
    labels = dict.fromkeys(chain(*known.values()))
    return ({name: column.get(label) for name, column in known.items()} for label in labels)


class RecordTable:
    """The known keys of some records. One that has no line is numbered as in a CSV, from 2."""

    header_line, separator = 1, ""

    def __init__(
        self, path: Path, records: Iterator[tuple[int | None, Any]], known_names: Collection[str]
    ) -> None:
        self.path, self.rows = path, 0
        self._parts: list[tuple[list[int], dict[str, Any]]] = []
        while batch := list(islice(records, BATCH_ROWS)):
            lines = [line or row for row, (line, _) in enumerate(batch, self.rows + 2)]
            rows = [record if isinstance(record, dict) else {} for _, record in batch]
            self._parts.append((lines, self._columns(rows, known_names)))
            self.rows += len(batch)
            texts.check_size(path, 0, self.rows)
        self.names = tuple(sorted({name for _, columns in self._parts for name in columns}))
        if not self.names:
            raise texts.OtherContent(f"{path}: the JSON holds no rows with a known key.")

    def _columns(self, rows: list[dict[str, Any]], known_names: Collection[str]) -> dict[str, Any]:
        columns = {}
        for key in dict.fromkeys(chain.from_iterable(rows)):
            if (name := key if key in known_names else plain_name(key)) in columns:
                raise InputError(f"{self.path}: two keys are named {name!r}. Remove one.")
            if name in known_names:
                columns[name] = as_cells(_texts([row.get(key) for row in rows])).array
        return columns

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        for lines, columns in self._parts:
            cells = {name: columns.get(name, "") for name in names}
            yield pd.DataFrame(cells | {OVERFLOW: False}, lines)


def _texts(values: list[Any]) -> Any:
    try:
        return pa.array(values, pa.string())
    except (pa.ArrowException, UnicodeError):  # true or false, a list, or half a surrogate pair
        return pa.array([_cell(value).encode(errors="replace") for value in values], pa.string())


def _cell(value: Any) -> str:
    return value if isinstance(value, str) else "" if value is None else reprlib.repr(value)

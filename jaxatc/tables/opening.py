"""A CSV file, a Parquet file or a DataFrame as one kind of table, so that all are checked alike."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from jaxatc.tables import table, text
from jaxatc.tables.parquet import ParquetTable, as_cells, is_parquet
from jaxatc.tables.table import Table

FRAME = Path("DataFrame")  # what messages call one


class FrameTable:
    """Rows are numbered as they would be in a CSV, from 2. A named index counts as a column."""

    path, header_line, separator = FRAME, 1, ""

    def __init__(self, frame: pd.DataFrame, lists: Collection[str] = ()) -> None:
        text.check_size(FRAME, 0, len(frame))
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels else frame
        self._lists = lists
        self.names = tuple(table.plain_name(str(name)) for name in self._frame.columns)

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        table.refuse_twins(self, names)
        for first in range(0, len(self._frame), table.CHUNK_ROWS):
            rows = self._frame.iloc[first : first + table.CHUNK_ROWS]
            columns = {name: rows.iloc[:, self.names.index(name)] for name in names}
            cells = {name: _cells(each, name in self._lists) for name, each in columns.items()}
            chunk = pd.DataFrame(cells | {table.OVERFLOW: False})
            yield chunk.set_axis(range(first + 2, first + 2 + len(chunk)))


def _cells(column: pd.Series, holds_lists: bool) -> pd.Series:
    if holds_lists and column.dtype == object:
        is_list = pd.api.types.is_list_like
        column = column.map(lambda cell: ";".join(map(str, cell)) if is_list(cell) else cell)
    typed = column if column.dtype.kind in "biufmM" else column.astype("string")
    return as_cells(pa.array(typed, from_pandas=True), holds_lists)


AnyTable = Table | ParquetTable | FrameTable


def open_table(
    data: Path | pd.DataFrame, known_names: Collection[str], lists: Collection[str] = ()
) -> AnyTable:
    """A cell of the columns `lists` may be a list, which is joined with semicolons."""
    if isinstance(data, pd.DataFrame):
        return FrameTable(data, lists)
    if is_parquet(data):
        return ParquetTable(data, lists)
    return dataclasses.replace(Table.find(data, known_names), lists=lists)

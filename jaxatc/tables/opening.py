"""A CSV file, a Parquet file or a DataFrame as one kind of table, so that all are checked alike."""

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

    def __init__(self, frame: pd.DataFrame) -> None:
        text.check_size(FRAME, 0, len(frame))
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        self._frame = frame.reset_index(levels) if levels else frame
        self.names = tuple(table.plain_name(str(name)) for name in self._frame.columns)

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        table.refuse_twins(self, names)
        for first in range(0, len(self._frame), table.CHUNK_ROWS):
            rows = self._frame.iloc[first : first + table.CHUNK_ROWS]
            cells = {name: _cells(rows.iloc[:, self.names.index(name)]) for name in names}
            chunk = pd.DataFrame(cells | {table.OVERFLOW: False})
            yield chunk.set_axis(range(first + 2, first + 2 + len(chunk)))


def _cells(column: pd.Series) -> pd.Series:
    plain = column.dtype.kind in "biufmM"
    return as_cells(pa.array(column if plain else column.astype("string"), from_pandas=True))


AnyTable = Table | ParquetTable | FrameTable


def open_table(data: Path | pd.DataFrame, known_names: Collection[str]) -> AnyTable:
    if isinstance(data, pd.DataFrame):
        return FrameTable(data)
    return ParquetTable(data) if is_parquet(data) else Table.find(data, known_names)

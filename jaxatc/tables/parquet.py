"""A Parquet file as a table of text cells, so that it is checked as a CSV is."""

import contextlib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from jaxatc.core.errors import InputError
from jaxatc.tables import table, text

MAGIC = b"PAR1"
MAX_CELL_CHARACTERS = 100
MAX_LIST_CHARACTERS = 10_000


def is_parquet(path: Path) -> bool:
    with contextlib.suppress(OSError):
        if path.is_file():
            with path.open("rb") as file:
                return file.read(len(MAGIC)) == MAGIC
    return False


class ParquetTable:
    """Rows are numbered as they would be in a CSV, from 2."""

    header_line, separator = 1, ""

    def __init__(self, path: Path, lists: Collection[str] = ()) -> None:
        self.path, self._lists = path, lists
        with self._reading():
            schema = pq.read_schema(path)
            self._columns = schema.names
            self._nested = {field.name for field in schema if pa.types.is_nested(field.type)}
        self.names = tuple(map(table.plain_name, self._columns))

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        table.refuse_twins(self, names)
        wanted, line = [self._columns[self.names.index(name)] for name in names], 2
        # Kept as dictionaries, a long text that is repeated cannot swell in memory.
        flat = [column for column in wanted if column not in self._nested]
        with self._reading(), pq.ParquetFile(self.path, read_dictionary=flat) as file:
            self._refuse_too_large(file.metadata)
            for batch in file.iter_batches(table.CHUNK_ROWS, columns=wanted):
                columns = zip(names, batch.select(wanted).columns, strict=True)
                cells = {name: as_cells(column, name in self._lists) for name, column in columns}
                chunk = pd.DataFrame(cells | {table.OVERFLOW: False})
                yield chunk.set_axis(range(line, line := line + len(chunk)))

    def _refuse_too_large(self, metadata: Any) -> None:
        groups = map(metadata.row_group, range(metadata.num_row_groups))
        # Not column by column: asking a damaged file about those aborts the process.
        size = sum(group.total_byte_size for group in groups)
        text.check_size(self.path, size, metadata.num_rows)

    @contextlib.contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (pa.ArrowException, OSError, UnicodeError) as error:
            cause = " ".join(str(error).split())[:100]
            raise InputError(f"{self.path}: unreadable Parquet ({cause}). Save it again.") from None


def as_cells(column: Any, holds_lists: bool = False) -> pd.Series:
    """Long text is cut. A reader must refuse a list that has `MAX_LIST_CHARACTERS`."""
    most = MAX_LIST_CHARACTERS if holds_lists else MAX_CELL_CHARACTERS

    def text_of(values: Any) -> Any:
        if holds_lists and isinstance(values, pa.ListArray | pa.LargeListArray):
            values = pc.binary_join(values.cast(pa.list_(pa.string())), ";")
        elif pa.types.is_timestamp(values.type):
            values = values.cast(pa.timestamp("us"), safe=False)  # UTC, if it had a zone
        elif pa.types.is_duration(values.type):  # whose text would be a count of its own unit
            microseconds = values.cast(pa.duration("us"), safe=False).cast(pa.int64())
            values = pc.divide(microseconds.cast(pa.float64(), safe=False), 1e6)
        elif pa.types.is_floating(values.type):
            values = values.cast(pa.float64())
        trimmed = pc.utf8_trim_whitespace(values.cast(pa.string()))
        return pc.utf8_slice_codeunits(trimmed, 0, most)

    if pa.types.is_dictionary(column.type):
        return text_of(column.dictionary).take(column.indices).fill_null("").to_pandas()
    return text_of(column).fill_null("").to_pandas()

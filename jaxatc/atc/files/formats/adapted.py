"""A table whose columns are made from those of another."""

from collections.abc import Callable, Iterator, Sequence

import pandas as pd

from jaxatc.tables.opening import AnyTable
from jaxatc.tables.table import OVERFLOW


class Adapted:
    """`convert` takes a chunk of the columns `taken`, and returns one with the columns `names`."""

    def __init__(
        self,
        table: AnyTable,
        taken: Sequence[str],
        names: Sequence[str],
        convert: Callable[[pd.DataFrame], pd.DataFrame],
    ) -> None:
        self.path, self.header_line, self.names = table.path, table.header_line, tuple(names)
        self.separator = table.separator
        self._table, self._taken, self._convert = table, taken, convert

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        return (self._convert(c)[[*names, OVERFLOW]] for c in self._table.chunks(self._taken))

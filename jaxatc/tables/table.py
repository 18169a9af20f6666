"""Tables as people save them: any separator, title rows, blank rows and padded cells."""

import csv
import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.tables.text import OtherContent, read_lines

SEPARATORS = ",;\t|"
HEADER_WITHIN_LINES = 100
CHUNK_ROWS = 50_000
OVERFLOW = "_overflow"  # a column of each chunk: the row has more cells than the header


class Header(Protocol):
    @property
    def path(self) -> Path: ...
    @property
    def header_line(self) -> int: ...
    @property
    def names(self) -> tuple[str, ...]: ...


@dataclass(frozen=True)
class Table:
    path: Path
    header_line: int
    separator: str
    names: tuple[str, ...]  # in lower case, with letters and digits only
    lists: Collection[str] = ()  # columns whose cells may list several things

    @classmethod
    def find(cls, path: Path, known_names: Collection[str]) -> "Table":
        """The header is the line, and the way to split it, that gives the most known names."""
        lines = list(itertools.islice(read_lines(path), HEADER_WITHIN_LINES))
        if not "".join(lines).strip():
            raise OtherContent(f"{path}: the file is empty. Give a table with a header row.")
        candidates = (
            cls(path, number, separator, _names(line, separator))
            for number, line in enumerate(lines, 1)
            for separator in SEPARATORS
        )
        return max(candidates, key=lambda table: len(set(table.names) & set(known_names)))

    def chunks(self, names: Sequence[str]) -> Iterator[pd.DataFrame]:
        """The named columns as text, indexed by line. Text is bulky, so it comes in pieces."""
        refuse_twins(self, names)
        places, width = [self.names.index(name) for name in names], len(self.names)
        listing = [place for place, name in enumerate(self.names) if name in self.lists]
        # A list without its quotes shifts the row, which may push out only empty cells.
        usual = max([width, *(len(cells) for _, cells in itertools.islice(self._rows(), 1))])

        def overflows(cells: list[str]) -> bool:
            return any(cells[width:]) or (len(cells) > usual and any(cells[i] for i in listing))

        rows = (
            (line, *[cells[place].strip() for place in places], overflows(cells))
            for line, cells in self._rows()
        )
        while chunk := list(itertools.islice(rows, CHUNK_ROWS)):
            yield pd.DataFrame(chunk, columns=["_line", *names, OVERFLOW]).set_index("_line")

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        body = itertools.islice(read_lines(self.path), self.header_line, None)
        # The extra line comes back as an empty row, unless an open quote swallows it.
        reader = csv.reader(
            itertools.chain(body, ["\n"]), delimiter=self.separator, skipinitialspace=True
        )
        line = next_line = self.header_line + 1
        try:
            for cells in reader:
                line, next_line = next_line, self.header_line + reader.line_num + 1
                if "".join(cells).strip():
                    yield line, cells + [""] * (len(self.names) - len(cells))
        except csv.Error:
            raise self._open_quote(next_line) from None
        if cells:
            raise self._open_quote(line)

    def _open_quote(self, line: int) -> InputError:
        return InputError(f"{self.path}, line {line}: a quote is never closed. Close or remove it.")


def _names(line: str, separator: str) -> tuple[str, ...]:
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    return tuple(map(plain_name, cells))


def plain_name(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def refuse_twins(table: Header, names: Sequence[str]) -> None:
    for name in names:
        if table.names.count(name) > 1:
            where = f"{table.path}, line {table.header_line}"
            raise InputError(f"{where}: two columns are named {name!r}. Remove one.")

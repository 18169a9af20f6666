"""Tables and JSON on stdout."""

import json
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxatc.tables.cells import printable


def print_json(document: Mapping[str, Any]) -> None:
    print(json.dumps(document, indent=2, allow_nan=False))


def print_table(title: str, headings: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Cells are plain text, never markup or terminal codes, and are never cut short."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    for position, heading in enumerate(headings):
        table.add_column(Text(_printable(heading)), justify="right" if position else "left")
    for row in rows:
        table.add_row(*(Text(_printable(str(cell))) for cell in row))
    console = Console(width=1000)
    console.print(Text(f"\n{_printable(title)}", style="bold"), table)


def _printable(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))

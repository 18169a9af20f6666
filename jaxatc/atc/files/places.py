"""One numbering of the lines of several files, so that a line is an integer wherever it goes."""

from collections.abc import Iterable
from pathlib import Path

from jaxatc.atc.files.traffic import Skipped
from jaxatc.tables.cells import printable

LINES_A_FILE = 10**9


class Places:
    """Lines are named with their file, unless that is `main`."""

    def __init__(self, main: Path) -> None:
        self.main = main
        self.files: list[Path] = []

    def add(self, path: Path) -> int:
        """What to add to the lines of this file."""
        self.files.append(path)
        return (len(self.files) - 1) * LINES_A_FILE

    def where(self, line: int) -> str:
        return f"{self.files[line // LINES_A_FILE]}, line {line % LINES_A_FILE}"

    def told(self, skipped: Iterable[Skipped]) -> tuple[Skipped, ...]:
        """In order, and each with its line in its own file."""
        return tuple(
            Skipped(entry.line % LINES_A_FILE, self._name(entry.line, ": ") + entry.reason)
            for entry in sorted(skipped, key=lambda entry: entry.line)
        )

    def quoted(self, entry: Skipped) -> str:
        return f"{self._name(entry.line, ', ')}line {entry.line % LINES_A_FILE}: {entry.reason}"

    def _name(self, line: int, then: str) -> str:
        file = self.files[line // LINES_A_FILE]
        return "" if file == self.main else printable(file.name) + then

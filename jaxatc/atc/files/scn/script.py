"""A scenario's commands in time order, with those of the files that it calls."""

import contextlib
import functools
import re
from pathlib import Path

from jaxatc.atc.files.places import Places
from jaxatc.atc.files.scn.syntax import MAX_COMMANDS, Command, read_commands
from jaxatc.atc.files.traffic import Skipped
from jaxatc.core.errors import InputError
from jaxatc.tables.text import MAX_BYTES, MAX_LINE_CHARACTERS

MAX_DEPTH = 20
CALL = re.compile(r"\s*(?:([^\s,]+)[\s,]+)??P?CALL[\s,]+(\S.*)", re.IGNORECASE | re.DOTALL)
ARGUMENT = re.compile(r"""["']([^"']+)["']|([^\s,]+)""")
PLACEHOLDER = re.compile(r"%(\d)")


class Script:
    def __init__(self, path: Path) -> None:
        self.places = Places(path)
        self.commands: list[Command] = []
        self.skipped: list[Skipped] = []
        self.failed_calls: list[Skipped] = []
        self._count = self._characters = 0
        self._read, self._find = functools.cache(self._read_file), functools.cache(self._find_file)
        self._run([path], 0.0, 0.0, [])
        self.commands.sort(key=lambda command: command.time_s)

    def _read_file(self, path: Path) -> list[Command]:
        commands, skipped = read_commands(path, self.places.add(path) + 1)
        self.skipped += skipped
        return commands

    def _run(self, callers: list[Path], now_s: float, zero_s: float, values: list[str]) -> None:
        """The last of `callers` runs, with its times counted from `zero_s`."""
        for time_s, line, text in self._read(callers[-1]):
            command = Command(max(zero_s + time_s, now_s), line, self._filled(text, line, values))
            self._count, self._characters = self._count + 1, self._characters + len(command.text)
            if self._count > MAX_COMMANDS or self._characters > MAX_BYTES:
                raise InputError(
                    f"{callers[0]}: with its calls, over {MAX_COMMANDS:,} commands or "
                    f"{MAX_BYTES / 1e6:g} MB. Split it."
                )
            if (call := CALL.fullmatch(command.text)) and (call[1] or "").upper() != "ECHO":
                words = ["".join(pair) for pair in ARGUMENT.findall(call[2])] or [""]
                self._call(callers, command, [*filter(None, [call[1]]), *words])
            else:
                self.commands.append(command)

    def _filled(self, text: str, line: int, values: list[str]) -> str:
        """With %0, %1 and so on replaced by the values of the call."""
        if not values:
            return text
        if text.count("%") * max(map(len, values)) > MAX_LINE_CHARACTERS:
            raise InputError(f"{self.places.where(line)}: the values of its call are too long.")
        return PLACEHOLDER.sub(lambda n: (values[int(n[1]) :] or [n[0]])[0], text)

    def _call(self, callers: list[Path], command: Command, words: list[str]) -> None:
        """A callsign may come before the file's name, and is then the first value."""
        found = [self._find(callers[-1].parent, word) for word in words[:2]]
        if not (path := next(filter(None, found), None)):
            reason = f"{command.text.strip()[:60]}: there is no such file beside this one"
            self.failed_calls.append(Skipped(command.line, reason))
            self.skipped.append(self.failed_calls[-1])
            return
        del words[found.index(path)]
        where = self.places.where(command.line)
        if path in callers:
            raise InputError(f"{where}: {path.name} calls itself, without end. Remove the call.")
        if len(callers) > MAX_DEPTH:
            raise InputError(f"{where}: calls are over {MAX_DEPTH} files deep. Join some files.")
        clock = words.pop(0).upper() if words and words[0].upper() in ("ABS", "REL") else "REL"
        self._run([*callers, path], command.time_s, command.time_s * (clock == "REL"), words)

    def _find_file(self, beside: Path, name: str) -> Path | None:
        """BlueSky itself looks in its `scenario` folder, and on Windows ignores letter case."""
        main = self.places.main
        name = name.replace("\\", "/") + ".scn" * (not name.lower().endswith((".scn", ".scn.gz")))
        library = [folder for folder in main.absolute().parents if folder.name == "scenario"]
        for folder in (beside, main.parent, *library):
            if path := _in_any_case(folder, name):
                return main if main.samefile(path) else path.resolve()
        return None


def _in_any_case(path: Path, name: str) -> Path | None:
    with contextlib.suppress(OSError, ValueError):
        for part in Path(name).parts:
            if not (path / part).exists():
                part = {entry.name.lower(): entry.name for entry in path.iterdir()}.get(
                    part.lower(), part
                )
            path /= part
        return path if path.is_file() else None
    return None

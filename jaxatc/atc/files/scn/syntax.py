"""The lines, words and values of a BlueSky scenario. A bad value raises `Unreadable`."""

import collections
import itertools
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from jaxatc.atc.files import airspeed
from jaxatc.atc.files.globe import signed_deg
from jaxatc.atc.files.traffic import Skipped
from jaxatc.core.errors import InputError
from jaxatc.tables.table import HEADER_WITHIN_LINES
from jaxatc.tables.text import MAX_LINE_CHARACTERS, read_lines, read_start

MAX_COMMANDS = 1_000_000
TIMED = re.compile(r"[\s\"]*(\d{1,6}:\d\d?:\d\d?(?:[.,]\d{0,12})?)(?::[\d.]*)?\s*>(.*)", re.DOTALL)
NOTE = re.compile("#|//")
ANGLE = re.compile(r"([NSEW+-]?)([\d.][\d.'\"°E+-]*?)([NSEW]?)")
TYPOGRAPHIC = str.maketrans("\u2018\u2019\u2032\u201c\u201d\u2033\u2212\u00ba", "'''\"\"\"-°")


class Unreadable(ValueError):
    """Why a command cannot be carried out."""


class Command(NamedTuple):
    time_s: float
    line: int  # as `Places` numbers them
    text: str


class Words(collections.deque[str]):
    """Spaces or one comma part them, so two commas leave an empty one."""

    @classmethod
    def of(cls, text: str) -> "Words":
        return cls(word for part in text.upper().split(",") for word in part.split() or [""])

    def take(self) -> str:
        return self.popleft() if self else ""

    def finish(self) -> None:
        if any(self):
            raise Unreadable("it has too many values; write decimals with a point")

    def need(self, what: str) -> str:
        if word := self.take():
            return word
        raise Unreadable(f"it gives no {what}")


def looks_like_scn(path: Path) -> bool:
    if path.name.lower().removesuffix(".gz").endswith(".scn"):
        return True
    return any(map(TIMED.match, read_start(path).splitlines()[:HEADER_WITHIN_LINES]))


def read_commands(path: Path, first_line: int) -> tuple[list[Command], list[Skipped]]:
    """The commands in time order, and the lines that hold none."""
    commands: list[Command] = []
    skipped = []
    for line, text in _statements(path, first_line):
        if not (timed := TIMED.match(text)):
            skipped.append(Skipped(line, f"{text[:40]!r} does not start with HH:MM:SS>"))
        else:
            time_s, body = seconds(timed[1].replace(",", ".")), timed[2]
            body = body.rpartition('"')[0] if text.startswith('"') else body  # from a spreadsheet
            commands += (Command(time_s, line, part) for part in body.split(";") if part.strip())
        if len(commands) + len(skipped) > MAX_COMMANDS:
            raise InputError(f"{path}: over {MAX_COMMANDS:,} commands. Split the file.")
    return sorted(commands, key=lambda command: command.time_s), skipped


def _statements(path: Path, first_line: int) -> Iterator[tuple[int, str]]:
    """Without comments, and with a line that ends in a backslash joined to the next."""
    first, text = 0, ""
    for number, line in enumerate(itertools.chain(read_lines(path), [""]), first_line):
        first = first if text else number
        text += NOTE.split(line, 1)[0].translate(TYPOGRAPHIC).strip()
        if text.endswith("\\") and len(text) < MAX_LINE_CHARACTERS:
            text = text[:-1] + " "
            continue
        if text.strip(',;" '):
            yield first, text
        text = ""


def number(word: str, what: str, low: float, high: float) -> float:
    try:
        value = float(word)
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise Unreadable(f"{word[:20]!r} is not a valid {what}")
    return value


def seconds(word: str) -> float:
    """From SS, MM:SS or HH:MM:SS."""
    parts = word.rsplit(":", 2)[::-1]
    return sum(60**place * number(part, "time", 0, 1e6) for place, part in enumerate(parts))


def altitude_ft(word: str) -> float:
    if word.startswith("FL"):
        return 100 * number(word[2:], "flight level", -1000, 1000)
    return number(word, "altitude", -100_000, 100_000)


def heading_deg(word: str) -> float:
    if "M" in word:
        raise Unreadable(f"{word[:20]!r} is a magnetic heading; give a true one")
    return number(word.strip("T"), "heading", -720, 720) % 360


def true_airspeed_kt(word: str, at_ft: float, power: float = airspeed.BLUESKY_POWER) -> float:
    """From calibrated airspeed in knots, or Mach as in .8, M.8, M0.8 and M80."""
    if word.startswith("M"):
        digits = word[1:] if "." in word else f".{word[1:]}"
        return number(digits, "Mach number", 0, 5) * airspeed.speed_of_sound_kt(at_ft)
    speed = number(word, "speed", 0, 2000)
    if 0.1 < speed < 1:
        return speed * airspeed.speed_of_sound_kt(at_ft)
    return airspeed.true_kt(speed, at_ft, power)


def is_angle(word: str) -> bool:
    return bool(ANGLE.fullmatch(word)) and not word.startswith(("E", "W"))


def angle_deg(word: str, what: str) -> float:
    """A latitude or longitude, as in -4.5, W4.5, 4.5W and W004'30'00."""
    sides, limit = ("NS", 90) if what == "latitude" else ("EW", 360)
    found = ANGLE.fullmatch(word)
    sign = found and found[1] + found[3]
    if not found or sign not in ("", "+", "-", *sides):
        raise Unreadable(f"{word[:20]!r} is not a valid {what}")
    parts = re.split("['\"°]", found[2].rstrip("'\"°"), maxsplit=2)
    size = sum(number(part, what, 0, limit) / 60**place for place, part in enumerate(parts))
    value = number(str(-size if sign in ("-", sides[1]) else size), what, -limit, limit)
    return value if abs(value) <= 180 else signed_deg(value)

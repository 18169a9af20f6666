"""An agent or a task as a user gives it, and the checks of its numbers."""

import math
import types
from collections.abc import Mapping
from typing import Any, NamedTuple

from jaxatc.core.errors import InputError

# Planning is in float32, which must hold the square of a distance divided by a speed.
SMALLEST, LARGEST = 1e-6, 1e9


class Fields(NamedTuple):
    kind: str
    place: str
    skills: str
    amount: str
    constraints: tuple[str, ...]

    @property
    def keys(self) -> tuple[str, ...]:
        return "name", self.place, self.skills, self.amount, *self.constraints


AGENT = Fields("agent", "start", "capabilities", "speed", ("available_from", "end"))
TASK = Fields("task", "position", "requirements", "duration", ("after", "release", "deadline"))


class Entry(NamedTuple):
    """Nothing in it has been checked."""

    name: str  # may be empty
    place: Any
    skills: Any
    amount: Any  # an agent's speed or a task's duration
    line: int | None = None
    constraints: Mapping[str, Any] = types.MappingProxyType({})  # those that are given
    numbers_are_names: bool = False  # in its file, so that one in `after` may be either

    def as_document(self, fields: Fields) -> dict[str, Any]:
        return {**dict(zip(fields.keys[:4], self[:4], strict=True)), **self.constraints}


def numbers(subject: str, values: Any, length: int, least: float) -> list[float]:
    if not isinstance(values, list) or len(values) != length:
        raise InputError(f"{subject} {shown(values)}. Give a list of {length} numbers.")
    return [number(f"{subject} with", value, least) for value in values]


def number(subject: str, value: Any, least: float) -> float:
    if type(value) not in (int, float) or not least <= value <= LARGEST:
        raise InputError(f"{subject} {shown(value)}. Give a number from {least:g} to {LARGEST:g}.")
    return float(value)


def describe(where: str, fields: Fields, index: int, entry: Entry) -> str:
    line = f", line {entry.line}" if entry.line else ""
    name = f" ({shown(entry.name)})" if entry.name else ""
    return f"{where}{line}: {fields.kind} {index}{name}"


def shown(value: Any) -> str:
    if value is None:
        return "missing"
    text = "NaN" if isinstance(value, float) and math.isnan(value) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."

"""Users' agents and tasks, checked and turned into instances."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jaxatc.allocation.config import MAX_COUNT
from jaxatc.allocation.instance import COVER_TOLERANCE, Instance
from jaxatc.core.errors import InputError

MAX_SKILLS = 64
# Planning is in float32, which must hold the square of a distance divided by a speed.
SMALLEST, LARGEST = 1e-6, 1e9


class Entry(NamedTuple):
    """An agent or a task as the file gives it. Nothing in it has been checked."""

    name: str  # may be empty
    place: Any
    skills: Any
    amount: Any  # an agent's speed or a task's duration
    line: int | None = None


class Fields(NamedTuple):
    kind: str
    place: str
    skills: str
    amount: str


AGENT = Fields("agent", "start", "capabilities", "speed")
TASK = Fields("task", "position", "requirements", "duration")


@dataclass(frozen=True)
class NamedInstance:
    name: str
    instance: Instance  # of NumPy arrays, in float64 and without padding
    agents: tuple[str, ...]
    tasks: tuple[str, ...]

    def as_document(self) -> dict[str, Any]:
        """In the JSON form."""
        home, speed, capabilities, position, needs, duration = (a.tolist() for a in self.instance)

        def entries(fields: Fields, *columns: Sequence[Any]) -> list[dict[str, Any]]:
            keys = ("name", fields.place, fields.skills, fields.amount)
            return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]

        return {
            "name": self.name,
            "agents": entries(AGENT, self.agents, home, capabilities, speed),
            "tasks": entries(TASK, self.tasks, position, needs, duration),
        }


def assemble(
    source: str,
    name: str,
    agents: Sequence[Entry],
    tasks: Sequence[Entry],
    skill_names: Sequence[str] = (),
) -> NamedInstance:
    """The instance, or an `InputError` that names the agent or task at fault."""
    where = f"{source}, instance {_shown(name)}"
    check_count(where, AGENT.kind, len(agents))
    check_count(where, TASK.kind, len(tasks))
    # The commonest length, so that the odd one out gets the blame.
    lengths = [len(entry.skills) for entry in (*agents, *tasks) if isinstance(entry.skills, list)]
    skills = max(dict.fromkeys(lengths), key=lengths.count, default=1)
    if not 1 <= skills <= MAX_SKILLS:
        raise InputError(f"{where}: has {skills} skills. Give 1 to {MAX_SKILLS}.")

    home, capabilities, speed = _columns(where, AGENT, agents, skills)
    position, requirements, duration = _columns(where, TASK, tasks, skills)
    supply = capabilities.sum(0)
    for index, needs in enumerate(requirements):
        task = _describe(where, TASK, index, tasks[index])
        if not needs.any():
            raise InputError(f"{task} requires no skill. Give it a requirement, or remove it.")
        for skill in np.flatnonzero(needs * (1 - COVER_TOLERANCE / 2) > supply).tolist():
            raise InputError(
                f"{task} needs {needs[skill]:.9g} of skill "
                f"{_shown(skill_names[skill]) if skill_names else skill}, but the whole team has "
                f"{supply[skill]:.9g}. Add agents, or lower the requirement."
            )
    instance = Instance(home, speed, capabilities, position, requirements, duration)
    return NamedInstance(name, instance, _names(AGENT, agents), _names(TASK, tasks))


def check_count(where: str, kind: str, count: int) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"{where}: has {count} {kind}s. Give 1 to {MAX_COUNT}.")


def from_padded(name: str, padded: Instance) -> NamedInstance:
    """A generated instance, without its padding."""
    home, speed, capabilities, position, requirements, duration = (a.tolist() for a in padded)
    agents = [Entry("", *row) for row in zip(home, capabilities, speed, strict=True) if any(row[1])]
    tasks = [
        Entry("", *row) for row in zip(position, requirements, duration, strict=True) if any(row[1])
    ]
    return assemble("The generator", name, agents, tasks)


def _columns(where: str, fields: Fields, entries: Sequence[Entry], skills: int) -> list[Any]:
    rows = []
    for index, entry in enumerate(entries):
        has = f"{_describe(where, fields, index, entry)} has"
        place = _numbers(f"{has} {fields.place}", entry.place, 2, -LARGEST)
        amounts = _numbers(f"{has} {fields.skills}", entry.skills, skills, 0)
        if any(0 < amount < SMALLEST for amount in amounts):
            raise InputError(f"{has} {fields.skills} under {SMALLEST:g}. Use a smaller unit.")
        least = SMALLEST if fields is AGENT else 0
        rows.append((place, amounts, _number(f"{has} {fields.amount}", entry.amount, least)))
    return [np.array(column, np.float64) for column in zip(*rows, strict=True)]


def _numbers(subject: str, values: Any, length: int, least: float) -> list[float]:
    if not isinstance(values, list) or len(values) != length:
        raise InputError(f"{subject} {_shown(values)}. Give a list of {length} numbers.")
    return [_number(f"{subject} with", value, least) for value in values]


def _number(subject: str, value: Any, least: float) -> float:
    if type(value) not in (int, float) or not least <= value <= LARGEST:
        raise InputError(f"{subject} {_shown(value)}. Give a number from {least:g} to {LARGEST:g}.")
    return float(value)


def _describe(where: str, fields: Fields, index: int, entry: Entry) -> str:
    line = f", line {entry.line}" if entry.line else ""
    name = f" ({_shown(entry.name)})" if entry.name else ""
    return f"{where}{line}: {fields.kind} {index}{name}"


def _names(fields: Fields, entries: Sequence[Entry]) -> tuple[str, ...]:
    return tuple(entry.name or f"{fields.kind} {index}" for index, entry in enumerate(entries))


def _shown(value: Any) -> str:
    if value is None:
        return "missing"
    text = "NaN" if isinstance(value, float) and math.isnan(value) else repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."

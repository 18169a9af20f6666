"""Users' agents and tasks, checked and turned into instances."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxatc.allocation.config import MAX_COUNT
from jaxatc.allocation.files.entries import (
    AGENT,
    LARGEST,
    SMALLEST,
    TASK,
    Entry,
    Fields,
    describe,
    number,
    numbers,
    shown,
)
from jaxatc.allocation.files.precedence import links
from jaxatc.allocation.instance import (
    COVER_TOLERANCE,
    Constraints,
    Instance,
    binding_constraints,
    constraints_of,
)
from jaxatc.core.errors import InputError

MAX_SKILLS = 64


@dataclass(frozen=True)
class NamedInstance:
    name: str
    instance: Instance  # of NumPy arrays, in float64 and without padding
    agents: tuple[str, ...]
    tasks: tuple[str, ...]
    skills: tuple[str, ...] = ()  # if they have names

    def entries(self) -> tuple[list[Entry], list[Entry]]:
        """Its agents and its tasks, each with the constraints that bind it."""
        return _entries(self.instance, self.agents, self.tasks)

    def as_document(self) -> dict[str, Any]:
        """In the JSON form."""
        agents, tasks = self.entries()
        return {
            "name": self.name,
            **({"skills": list(self.skills)} if self.skills else {}),
            "agents": [entry.as_document(AGENT) for entry in agents],
            "tasks": [entry.as_document(TASK) for entry in tasks],
        }


def assemble(
    source: str,
    name: str,
    agents: Sequence[Entry],
    tasks: Sequence[Entry],
    skill_names: Sequence[str] = (),
) -> NamedInstance:
    """The instance, or an `InputError` that names the agent or task at fault."""
    where = f"{source}, instance {shown(name)}"
    check_count(where, AGENT.kind, len(agents))
    check_count(where, TASK.kind, len(tasks))
    # The commonest length, so that the odd one out gets the blame.
    lengths = [len(entry.skills) for entry in (*agents, *tasks) if isinstance(entry.skills, list)]
    skills = max(dict.fromkeys(lengths), key=lengths.count, default=1)
    if not 1 <= skills <= MAX_SKILLS:
        raise InputError(f"{where}: has {skills} skills. Give 1 to {MAX_SKILLS}.")

    home, capabilities, speed = _columns(where, AGENT, agents, skills)
    position, requirements, duration = _columns(where, TASK, tasks, skills)
    instance = Instance(home, speed, capabilities, position, requirements, duration)
    described = [describe(where, TASK, *each) for each in enumerate(tasks)]
    check_cover(described, requirements, capabilities.sum(0), skill_names)
    if any(entry.constraints for entry in (*agents, *tasks)):
        bound = instance._replace(constraints=_constraints(where, instance, agents, tasks))
        instance = bound if binding_constraints(bound) else instance
    names = _names(AGENT, agents), _names(TASK, tasks), tuple(skill_names)
    return NamedInstance(name, instance, *names)


def check_cover(
    tasks: Sequence[str], requirements: Any, supply: Any, skill_names: Sequence[str]
) -> None:
    for task, needs in zip(tasks, requirements, strict=True):
        if not needs.any():
            raise InputError(f"{task} requires no skill. Give it a requirement, or remove it.")
        for skill in np.flatnonzero(needs * (1 - COVER_TOLERANCE / 2) > supply).tolist():
            raise InputError(
                f"{task} needs {needs[skill]:.9g} of skill "
                f"{shown(skill_names[skill]) if skill_names else skill}, but the whole team has "
                f"{supply[skill]:.9g}. Add agents, or lower the requirement."
            )


def check_count(where: str, kind: str, count: int) -> None:
    if not 1 <= count <= MAX_COUNT:
        raise InputError(f"{where}: has {count} {kind}s. Give 1 to {MAX_COUNT}.")


def from_padded(name: str, padded: Instance) -> NamedInstance:
    """A generated instance, without its padding."""
    kinds = _entries(padded, [""] * len(padded.speed), [""] * len(padded.duration))
    agents, tasks = ([entry for entry in kind if any(entry.skills)] for kind in kinds)
    return assemble("The generator", name, agents, tasks)


def _entries(
    instance: Instance, agent_names: Sequence[str], task_names: Sequence[str]
) -> tuple[list[Entry], list[Entry]]:
    home, speed, capabilities, position, needs, duration = (a.tolist() for a in instance[:6])
    agents = list(map(Entry, agent_names, home, capabilities, speed))
    tasks = list(map(Entry, task_names, position, needs, duration))
    if (bounds := instance.constraints) is None:
        return agents, tasks
    free = constraints_of(instance._replace(constraints=None))

    def bound(fields: Fields, index: int, entry: Entry) -> Entry:
        own = {key: getattr(bounds, key)[index] for key in fields.constraints}
        binding = {
            key: (np.flatnonzero(value) if key == "after" else value).tolist()
            for key, value in own.items()
            if not np.array_equal(value, getattr(free, key)[index])
        }
        return entry._replace(constraints=binding)

    return (
        [bound(AGENT, *each) for each in enumerate(agents)],
        [bound(TASK, *each) for each in enumerate(tasks)],
    )


def _constraints(
    where: str, instance: Instance, agents: Sequence[Entry], tasks: Sequence[Entry]
) -> Constraints:
    found: dict[str, Any] = {k: np.array(v) for k, v in constraints_of(instance)._asdict().items()}
    for fields, entries in ((AGENT, agents), (TASK, tasks)):
        for index, entry in enumerate(entries):
            for key, value in entry.constraints.items():
                has = f"{describe(where, fields, index, entry)} has {key}"
                if key == "end":
                    found[key][index] = numbers(has, value, 2, -LARGEST)
                elif key != "after" and (key, value) != ("deadline", np.inf):
                    found[key][index] = number(has, value, 0)
    found["after"] = links(where, tasks)
    return Constraints(**found)


def _columns(where: str, fields: Fields, entries: Sequence[Entry], skills: int) -> list[Any]:
    rows = []
    for index, entry in enumerate(entries):
        has = f"{describe(where, fields, index, entry)} has"
        place = numbers(f"{has} {fields.place}", entry.place, 2, -LARGEST)
        amounts = numbers(f"{has} {fields.skills}", entry.skills, skills, 0)
        if any(0 < amount < SMALLEST for amount in amounts):
            raise InputError(f"{has} {fields.skills} under {SMALLEST:g}. Use a smaller unit.")
        least = SMALLEST if fields is AGENT else 0
        rows.append((place, amounts, number(f"{has} {fields.amount}", entry.amount, least)))
    return [np.array(column, np.float64) for column in zip(*rows, strict=True)]


def _names(fields: Fields, entries: Sequence[Entry]) -> tuple[str, ...]:
    return tuple(entry.name or f"{fields.kind} {index}" for index, entry in enumerate(entries))

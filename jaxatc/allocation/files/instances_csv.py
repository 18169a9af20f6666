"""Instances as one table, with a row for each agent and each task."""

import collections
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.allocation.config import MAX_COUNT
from jaxatc.allocation.files.entries import AGENT, TASK, Entry
from jaxatc.allocation.files.instances import NamedInstance, assemble
from jaxatc.core.errors import InputError, unknown
from jaxatc.tables.cells import decimal_mark, is_blank, to_numbers
from jaxatc.tables.opening import open_table
from jaxatc.tables.parquet import MAX_LIST_CHARACTERS
from jaxatc.tables.table import OVERFLOW, Table, plain_name
from jaxatc.tables.text import read_start

log = logging.getLogger(__name__)

REQUIRED = ("kind", "x", "y", "speed", "duration")
TIMES = {"release": "release", "deadline": "deadline", "availablefrom": "available_from"}
END, LISTS = ("endx", "endy"), ("after", "end")
OPTIONAL = ("instance", "name", "id", *TIMES, *END, *LISTS)
SKILL_PREFIX = "skill"
HEADER = "kind,name,x,y,speed,duration,skill_lift,skill_camera"


def has_instance_header(path: Path) -> bool:
    names = Table.find(path, REQUIRED + OPTIONAL).names if read_start(path).strip() else ()
    return {"kind", "duration"} <= set(names) or any(n.startswith(SKILL_PREFIX) for n in names)


def read_table(data: Path | pd.DataFrame) -> list[NamedInstance]:
    path, groups, skills = _read(data, REQUIRED)
    return [
        assemble(str(path), name, group[AGENT.kind], group[TASK.kind], skills)
        for name, group in groups.items()
    ]


def tasks_in_table(data: Path | pd.DataFrame, skill_names: Sequence[str]) -> list[Entry]:
    """Tasks to add to an instance. Its skills are found by name or, if they have none, in order."""
    path, groups, skills = _read(data, ("x", "y", "duration"))
    if len(groups) > 1 or any(group[AGENT.kind] for group in groups.values()):
        raise InputError(f"{path} should hold only the new tasks of one instance. Remove the rest.")
    known = list(map(plain_name, skill_names)) or skills
    for skill in set(skills) - set(known):
        raise unknown(f"skill in {path},", skill, known)

    def in_order(entry: Entry) -> Entry:
        needs = dict(zip(skills, entry.skills, strict=True))
        return entry._replace(skills=[needs.get(skill, 0.0) for skill in known])

    return [in_order(entry) for group in groups.values() for entry in group[TASK.kind]]


def _read(
    data: Path | pd.DataFrame, required: Sequence[str]
) -> tuple[Path, dict[str, dict[str, list[Entry]]], list[str]]:
    """The entries of each instance by kind, and the names of the skills."""
    table = open_table(data, REQUIRED + OPTIONAL, LISTS)
    path = table.path
    skills = [name for name in table.names if name.startswith(SKILL_PREFIX)]
    for name in (*required, *([] if skills else ["skill_..."])):
        if name not in table.names:
            raise InputError(
                f"{path}, line {table.header_line}: no column {name!r}. Use a header like {HEADER}."
            )
    used = {"", *REQUIRED, *OPTIONAL, *skills} - ({"id"} if "name" in table.names else set())
    if unused := [name for name in table.names if name not in used]:
        log.warning("%s: ignored the columns %s. A skill's begins with `skill`.", path, unused)
    wanted = [name for name in (*REQUIRED, *OPTIONAL, *skills) if name in table.names]
    absent = {name: "" for name in (*REQUIRED, *OPTIONAL) if name not in wanted}
    absent |= {} if "kind" in wanted else {"kind": TASK.kind}
    chunks = list(_within_limit((chunk.assign(**absent) for chunk in table.chunks(wanted)), path))
    if not chunks:
        raise InputError(f"{path}: no rows under the header. Give one for each agent and task.")
    cells = pd.concat(chunks)
    cells["name"] = cells["name" if "name" in wanted else "id"]
    for name in (*TIMES, *END, "end"):
        cells[name] = cells[name].mask(is_blank(cells[name]), "")
    cells["after"] = cells.after.mask(is_blank(cells.after) & ~cells.after.isin(cells.name), "")
    values = _values(cells[[*REQUIRED[1:], *skills, *TIMES, *END]])

    groups: dict[str, dict[str, list[Entry]]] = collections.defaultdict(
        lambda: {AGENT.kind: [], TASK.kind: []}
    )
    has_instances = cells["instance"].any()
    for line, row, value in zip(cells.index, cells.to_dict("records"), values, strict=True):
        where, kind = f"{path}, line {line}", row["kind"].lower()
        if kind not in (AGENT.kind, TASK.kind):
            raise InputError(f"{where}: kind is {row['kind'][:40]!r}. Write agent or task.")
        if row[OVERFLOW]:
            raise InputError(
                f"{where}: this {kind} has more cells than the header. Give {len(skills)} skills, "
                "and quote any cell that holds the separator."
            )
        if has_instances and not row["instance"]:
            raise InputError(f"{where}: this {kind} has no instance. Name it on every row.")
        entry = Entry(
            name=row["name"],
            place=[value["x"], value["y"]],
            skills=[value[skill] or 0.0 for skill in skills],
            amount=value["speed" if kind == AGENT.kind else "duration"],
            line=line,
            constraints=_constraints(where, kind, row, value),
        )
        groups[row["instance"] or path.stem][kind].append(entry)
    return path, groups, [skill.removeprefix(SKILL_PREFIX) for skill in skills]


def _constraints(where: str, kind: str, row: dict, value: dict) -> dict[str, Any]:
    found = {key: value[name] for name, key in TIMES.items() if row[name]}
    if len(row["after"]) >= MAX_LIST_CHARACTERS:
        raise InputError(f"{where}: after is {MAX_LIST_CHARACTERS:,} characters or more. Use JSON.")
    if row["after"].strip("[]() "):
        found["after"] = row["after"]
    if any(row[name] for name in END):
        found["end"] = [value[name] for name in END]
    if row["end"]:
        pair = re.fullmatch(r"[\[(]([^,;]+),([^,;]+)[\])]|([^,;]+);([^,;]+)", row["end"])
        if not pair or "end" in found:
            raise InputError(
                f"{where}: end is {row['end'][:40]!r}. Give an agent's last place once, as end_x "
                "and end_y, and a task's latest end as deadline."
            )
        found["end"] = to_numbers(pd.Series(filter(None, pair.groups())), ".").tolist()
    own = (AGENT if kind == AGENT.kind else TASK).constraints
    for key, given in found.items():
        # Spreadsheets fill a column with zeros, and those bind nothing.
        if key not in own and given not in (0, [0, 0]):
            raise InputError(f"{where}: {key} does not apply to this {kind}. Empty the cell.")
    return {key: given for key, given in found.items() if key in own}


def _within_limit(chunks: Iterator[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    """An instance that is too large is refused before the rest of its file is read."""
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for chunk in chunks:
        kinds = chunk["kind"].str.lower()
        for line, name, kind in zip(chunk.index, chunk["instance"], kinds, strict=True):
            counts[name, kind] += kind in (AGENT.kind, TASK.kind)
            if counts[name, kind] > MAX_COUNT:
                raise InputError(
                    f"{path}, line {line}: instance {name or path.stem!r:.40} has over "
                    f"{MAX_COUNT} {kind}s. Give 1 to {MAX_COUNT}."
                )
        yield chunk


def _values(cells: pd.DataFrame) -> list[dict]:
    """Each row's numbers. An empty cell is None, and other text stays, for the refusal to show."""
    decimal = decimal_mark(cells)
    numbers = cells.apply(lambda column: to_numbers(column, decimal))
    values = numbers.astype(object).where(numbers.notna(), cells.astype(object))
    return values.where(cells != "", None).to_dict("records")

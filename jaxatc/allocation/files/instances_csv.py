"""Instances as one table, with a row for each agent and each task."""

import collections
import logging
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from jaxatc.allocation.config import MAX_COUNT
from jaxatc.allocation.files.instances import AGENT, TASK, Entry, NamedInstance, assemble
from jaxatc.core.errors import InputError
from jaxatc.tables.cells import decimal_mark, to_numbers
from jaxatc.tables.opening import open_table
from jaxatc.tables.table import OVERFLOW, Table
from jaxatc.tables.text import read_start

log = logging.getLogger(__name__)

REQUIRED = ("kind", "x", "y", "speed", "duration")
OPTIONAL = ("instance", "name")
SKILL_PREFIX = "skill"
HEADER = "kind,name,x,y,speed,duration,skill_lift,skill_camera"


def has_instance_header(path: Path) -> bool:
    names = Table.find(path, REQUIRED + OPTIONAL).names if read_start(path).strip() else ()
    return {"kind", "duration"} <= set(names) or any(n.startswith(SKILL_PREFIX) for n in names)


def read_table(data: Path | pd.DataFrame) -> list[NamedInstance]:
    table = open_table(data, REQUIRED + OPTIONAL)
    path = table.path
    skills = [name for name in table.names if name.startswith(SKILL_PREFIX)]
    for name in (*REQUIRED, *([] if skills else ["skill_..."])):
        if name not in table.names:
            raise InputError(
                f"{path}, line {table.header_line}: no column {name!r}. Use a header like {HEADER}."
            )
    if unused := [name for name in table.names if name not in ("", *REQUIRED, *OPTIONAL, *skills)]:
        log.warning("%s: ignored the columns %s. A skill's begins with `skill`.", path, unused)
    wanted = [*REQUIRED, *(set(OPTIONAL) & set(table.names)), *skills]
    chunks = list(_within_limit(table.chunks(wanted), path))
    if not chunks:
        raise InputError(f"{path}: no rows under the header. Give one for each agent and task.")
    cells = pd.concat(chunks)
    values = _values(cells[[*REQUIRED[1:], *skills]])

    groups: dict[str, dict[str, list[Entry]]] = collections.defaultdict(
        lambda: {AGENT.kind: [], TASK.kind: []}
    )
    for line, row, value in zip(cells.index, cells.to_dict("records"), values, strict=True):
        where, kind = f"{path}, line {line}", row["kind"].lower()
        if kind not in (AGENT.kind, TASK.kind):
            raise InputError(f"{where}: kind is {row['kind'][:40]!r}. Write agent or task.")
        if row[OVERFLOW]:
            raise InputError(
                f"{where}: this {kind} has more cells than the header. Give {len(skills)} skills, "
                "and quote any cell that holds the separator."
            )
        if row.get("instance") == "" and cells["instance"].any():
            raise InputError(f"{where}: this {kind} has no instance. Name it on every row.")
        entry = Entry(
            name=row.get("name", ""),
            place=[value["x"], value["y"]],
            skills=[value[skill] or 0.0 for skill in skills],
            amount=value["speed" if kind == AGENT.kind else "duration"],
            line=line,
        )
        groups[row.get("instance") or path.stem][kind].append(entry)
    skill_names = [skill.removeprefix(SKILL_PREFIX) for skill in skills]
    return [
        assemble(str(path), name, group[AGENT.kind], group[TASK.kind], skill_names)
        for name, group in groups.items()
    ]


def _within_limit(chunks: Iterator[pd.DataFrame], path: Path) -> Iterator[pd.DataFrame]:
    """An instance that is too large is refused before the rest of its file is read."""
    counts: collections.Counter[tuple[str, str]] = collections.Counter()
    for chunk in chunks:
        names = chunk.get("instance", [""] * len(chunk))
        for line, name, kind in zip(chunk.index, names, chunk["kind"].str.lower(), strict=True):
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

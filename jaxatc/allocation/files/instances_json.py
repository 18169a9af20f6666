"""Instances as JSON: one object, a list of them, or an object with an `instances` list."""

import collections
import json
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxatc.allocation.files.entries import AGENT, TASK, Entry, Fields, shown
from jaxatc.allocation.files.instances import NamedInstance, assemble, check_count
from jaxatc.core.errors import InputError
from jaxatc.tables.json import parsing
from jaxatc.tables.text import read_text

log = logging.getLogger(__name__)

INSTANCE_KEYS = ("name", "skills", "agents", "tasks")
MOST_KEYS_NAMED = 12


def names_instances(path: Path) -> bool:
    """Whether a JSON file has a key of theirs, or none at all. Traffic comes as JSON too."""
    text = read_text(path)
    keyless = '"' not in text and "[" in text
    return keyless or any(f'"{key}"' in text for key in ("agents", "tasks", "instances"))


def read_json(path: Path) -> list[NamedInstance]:
    return from_document(parse(path), path)


def read_objects(document: Any) -> list[NamedInstance]:
    return from_document(as_json(document, "instances"), Path("instances"))


def as_json(document: Any, name: str) -> Any:
    """What a JSON file would hold, where tuples and arrays may stand for lists."""
    try:
        return json.loads(json.dumps(document, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise InputError(f"{name} should hold only dicts, lists, numbers and text.") from None


def tasks_of(document: Any, path: Path) -> list[Entry]:
    """From one task, a list of them, or an object with a `tasks` list."""
    if isinstance(document, dict) and "tasks" not in document:
        document = [document]
    holder = document if isinstance(document, dict) else {"tasks": document}
    tasks = _entries(str(path), holder, TASK)
    _warn_of_unknown(
        path, {"the file": ([holder], ["tasks"]), "tasks": (holder["tasks"], TASK.keys)}
    )
    return tasks


def from_document(document: Any, path: Path) -> list[NamedInstance]:
    found = document.get("instances", [document]) if isinstance(document, dict) else document
    if not isinstance(found, list) or not found:
        raise InputError(f"{path}: no instance. Give an object with `agents` and `tasks` lists.")
    instances = []
    for index, item in enumerate(found):
        where = f"{path}, instance {index}"
        agents, tasks = _entries(where, item, AGENT), _entries(where, item, TASK)
        name = _name(item) or (path.stem if len(found) == 1 else f"{path.stem}_{index}")
        named = assemble(str(path), name, agents, tasks, _skill_names(where, item, agents))
        instances.append(named)
    holders = [document] if isinstance(document, dict) and "instances" in document else []
    levels = {
        "the file": (holders, ["instances"]),
        "instances": (found, INSTANCE_KEYS),
        "agents": ([agent for item in found for agent in item["agents"]], AGENT.keys),
        "tasks": ([task for item in found for task in item["tasks"]], TASK.keys),
    }
    _warn_of_unknown(path, levels)
    return instances


def _warn_of_unknown(path: Path, levels: dict[str, tuple[list[dict], Sequence[str]]]) -> None:
    """Any of them might be a constraint that is misspelt, or that jaxatc does not have."""
    parts = []
    for level, (objects, known) in levels.items():
        if unknown := sorted({key for each in objects for key in each} - set(known)):
            names = ", ".join(map(shown, unknown[:MOST_KEYS_NAMED]))
            parts.append(f"{names}{' and more' * (len(unknown) > MOST_KEYS_NAMED)} in {level}")
    if parts:
        log.warning("%s: ignored the unknown keys %s.", path, "; ".join(parts))


def _skill_names(where: str, instance: dict[str, Any], agents: list[Entry]) -> list[str]:
    names, offered = instance.get("skills"), agents[0].skills
    if isinstance(names, list) and isinstance(offered, list) and len(names) == len(offered):
        return [_name({"name": name}) for name in names]
    if names is not None:
        log.warning("%s: ignored `skills`, which is not a list of a name for each skill.", where)
    return []


def parse(path: Path) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, count in collections.Counter(key for key, _ in pairs).items():
            if count > 1:
                raise InputError(f"{path}: an object has the key {key[:40]!r} twice. Remove one.")
        return dict(pairs)

    with parsing(path):
        return json.loads(read_text(path), object_pairs_hook=without_repeats)


def _entries(where: str, instance: Any, fields: Fields) -> list[Entry]:
    items = instance.get(f"{fields.kind}s") if isinstance(instance, dict) else None
    if not isinstance(items, list):
        raise InputError(f"{where}: has no `{fields.kind}s` list. Give `agents` and `tasks`.")
    check_count(where, fields.kind, len(items))
    keys = (fields.place, fields.skills, fields.amount)
    for index, item in enumerate(items):
        if not isinstance(item, dict):
            raise InputError(
                f"{where}: {fields.kind} {index} is not an object. Give its {', '.join(keys)}."
            )
    numbered = any(type(item.get("name")) is int for item in items)

    def entry(item: dict[str, Any]) -> Entry:
        bounds = {key: item[key] for key in fields.constraints if item.get(key) is not None}
        place, skills, amount = map(item.get, keys)
        return Entry(_name(item), place, skills, amount, None, bounds, numbered)

    return list(map(entry, items))


def _name(item: dict[str, Any]) -> str:
    name = item.get("name")
    # JSON can spell half of a surrogate pair, which no output can encode.
    return "" if name is None else str(name).encode(errors="replace").decode()

"""Instances as JSON: one object, a list of them, or an object with an `instances` list."""

import collections
import json
from pathlib import Path
from typing import Any

from jaxatc.allocation.files.instances import (
    AGENT,
    TASK,
    Entry,
    Fields,
    NamedInstance,
    assemble,
    check_count,
)
from jaxatc.core.errors import InputError
from jaxatc.tables.json import parsing
from jaxatc.tables.text import read_text


def names_instances(path: Path) -> bool:
    """Whether a JSON file has a key of theirs, or none at all. Traffic comes as JSON too."""
    text = read_text(path)
    keyless = '"' not in text and "[" in text
    return keyless or any(f'"{key}"' in text for key in ("agents", "tasks", "instances"))


def read_json(path: Path) -> list[NamedInstance]:
    return _instances(_parse(path), path)


def read_objects(document: Any) -> list[NamedInstance]:
    """What a JSON file would hold, where tuples and arrays may stand for lists."""
    try:
        plain = json.loads(json.dumps(document, default=lambda array: array.tolist()))
    except (AttributeError, TypeError, ValueError, RecursionError):
        raise InputError("instances should hold only dicts, lists, numbers and text.") from None
    return _instances(plain, Path("instances"))


def _instances(document: Any, path: Path) -> list[NamedInstance]:
    found = document.get("instances", [document]) if isinstance(document, dict) else document
    if not isinstance(found, list) or not found:
        raise InputError(f"{path}: no instance. Give an object with `agents` and `tasks` lists.")
    instances = []
    for index, item in enumerate(found):
        where = f"{path}, instance {index}"
        agents, tasks = _entries(where, item, AGENT), _entries(where, item, TASK)
        name = _name(item) or (path.stem if len(found) == 1 else f"{path.stem}_{index}")
        instances.append(assemble(str(path), name, agents, tasks))
    return instances


def _parse(path: Path) -> Any:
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
    return [Entry(_name(item), *map(item.get, keys)) for item in items]


def _name(item: dict[str, Any]) -> str:
    name = item.get("name")
    # JSON can spell half of a surrogate pair, which no output can encode.
    return "" if name is None else str(name).encode(errors="replace").decode()

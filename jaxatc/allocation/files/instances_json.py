"""Instances as JSON: one object, a list of them, or an object with an `instances` list."""

import collections
import json
import re
from pathlib import Path
from typing import Any

from jaxatc.allocation.files.instances import AGENT, TASK, Entry, Fields, NamedInstance, assemble
from jaxatc.core.errors import InputError
from jaxatc.tables.text import MAX_BYTES, read_lines


def starts_as_json(path: Path) -> bool:
    first = next((line for line in read_lines(path, MAX_BYTES) if line.strip()), "")
    return path.suffix.lower() == ".json" or re.match(r"\s*(\{|\[\s*([{\]]|$))", first) is not None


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

    text = "".join(read_lines(path, max_line=MAX_BYTES))  # JSON is often one long line
    try:
        return json.loads(text, object_pairs_hook=without_repeats)
    except json.JSONDecodeError as error:
        where = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{where}: not valid JSON. {error.msg}.") from None
    except InputError:
        raise
    except (RecursionError, ValueError):
        raise InputError(f"{path}: the JSON is nested too deeply or has a huge number.") from None


def _entries(where: str, instance: Any, fields: Fields) -> list[Entry]:
    items = instance.get(f"{fields.kind}s") if isinstance(instance, dict) else None
    if not isinstance(items, list):
        raise InputError(f"{where}: has no `{fields.kind}s` list. Give `agents` and `tasks`.")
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

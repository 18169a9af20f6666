"""Choose the reader for a user's instances, and show what it read."""

from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.allocation.files import instances_csv, instances_json
from jaxatc.allocation.files.entries import Entry
from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings
from jaxatc.problem.metrics import Listing, counted
from jaxatc.tables.json import starts_as_json
from jaxatc.tables.parquet import is_parquet


def holds_instances(path: Path) -> bool:
    """Whether the file is meant as agents and tasks, and not as traffic."""
    if path.is_dir() or is_parquet(path):
        return False
    if starts_as_json(path):
        return instances_json.names_instances(path)
    return instances_csv.has_instance_header(path)


def read_instances(data: Any) -> list[NamedInstance]:
    """From a path, a DataFrame, or what a JSON file would hold. There is at least one."""
    if not isinstance(data, Path | pd.DataFrame):
        return instances_json.read_objects(data)
    if isinstance(data, Path) and _is_json(data):
        return instances_json.read_json(data)
    return instances_csv.read_table(data)


def read_tasks(data: Any, named: NamedInstance) -> list[Entry]:
    """Tasks to add to an instance, in any of the same forms."""
    if not isinstance(data, Path | pd.DataFrame):
        return instances_json.tasks_of(instances_json.as_json(data, "add"), Path("add"))
    if isinstance(data, Path) and _is_json(data):
        return instances_json.tasks_of(instances_json.parse(data), data)
    return instances_csv.tasks_in_table(data, named.skills)


def _is_json(path: Path) -> bool:
    return not is_parquet(path) and starts_as_json(path)


def _listing(name: str, kind: str, rows: list[dict[str, Any]]) -> Listing:
    keys = list(dict.fromkeys(key for row in rows for key in row))
    cells = [[row.get(key, "") for key in keys] for row in rows]
    return Listing(f"{name}: {counted(len(rows), kind)}", keys, cells)


def inspect(path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]] | None:
    if not holds_instances(path):
        return None
    if values:
        raise InputError(f"{path} holds allocation instances, which take no --set.")
    instances = [named.as_document() for named in read_instances(path)]
    if len(instances) == 1:
        (only,) = instances
        listings = [_listing(only["name"], kind, only[f"{kind}s"]) for kind in ("agent", "task")]
    else:
        sizes = [
            [i["name"], len(i["agents"]), len(i["tasks"]), len(i["tasks"][0]["requirements"])]
            for i in instances
        ]
        title = f"{path}: {len(instances)} instances"
        listings = [Listing(title, ["name", "agents", "tasks", "skills"], sizes)]
    return {"instances": instances}, listings

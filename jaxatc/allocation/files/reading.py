"""Choose the reader for a user's instances, and show what it read."""

from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.files.instances_csv import has_instance_header, read_table
from jaxatc.allocation.files.instances_json import names_instances, read_json, read_objects
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings
from jaxatc.problem.metrics import Listing, counted
from jaxatc.tables.json import starts_as_json
from jaxatc.tables.parquet import is_parquet


def holds_instances(path: Path) -> bool:
    """Whether the file is meant as agents and tasks, and not as traffic."""
    if path.is_dir() or is_parquet(path):
        return False
    return names_instances(path) if starts_as_json(path) else has_instance_header(path)


def read_instances(data: Any) -> list[NamedInstance]:
    """From a path, a DataFrame, or what a JSON file would hold. There is at least one."""
    if not isinstance(data, Path | pd.DataFrame):
        return read_objects(data)
    is_json = isinstance(data, Path) and not is_parquet(data) and starts_as_json(data)
    return read_json(data) if is_json else read_table(data)  # type: ignore[arg-type]


def inspect(path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]] | None:
    if not holds_instances(path):
        return None
    if values:
        raise InputError(f"{path} holds allocation instances, which take no --set.")
    instances = [named.as_document() for named in read_instances(path)]
    if len(instances) == 1:
        name, kinds = instances[0]["name"], {k: instances[0][f"{k}s"] for k in ("agent", "task")}
        listings = [
            Listing(
                f"{name}: {counted(len(rows), k)}", list(rows[0]), [[*r.values()] for r in rows]
            )
            for k, rows in kinds.items()
        ]
    else:
        sizes = [
            [i["name"], len(i["agents"]), len(i["tasks"]), len(i["tasks"][0]["requirements"])]
            for i in instances
        ]
        title = f"{path}: {len(instances)} instances"
        listings = [Listing(title, ["name", "agents", "tasks", "skills"], sizes)]
    return {"instances": instances}, listings

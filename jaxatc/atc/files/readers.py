"""Choose the reader for a file of traffic or of instances."""

from pathlib import Path

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.files.instances_csv import has_instance_header, read_csv
from jaxatc.allocation.files.instances_json import read_json, starts_as_json
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.recording import WHOLE, Recording
from jaxatc.atc.files.traffic import Traffic
from jaxatc.tables.parquet import is_parquet


def read_traffic(path: str | Path, config: TrafficConfig = WHOLE) -> Traffic:
    """The flights in an ADS-B table or BlueSky scenario, and what was left out."""
    return Recording(Path(path)).traffic(config)


def holds_instances(path: Path) -> bool:
    """Whether the file is meant as agents and tasks, and not as traffic."""
    return not is_parquet(path) and (starts_as_json(path) or has_instance_header(path))


def read_instances(path: Path) -> list[NamedInstance]:
    """The instances in a JSON or CSV file, of which there is at least one."""
    return read_json(path) if starts_as_json(path) else read_csv(path)

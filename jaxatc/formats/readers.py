"""Choose the reader for a file of traffic or of instances."""

from pathlib import Path

from jaxatc.errors import InputError
from jaxatc.formats.adsb import read_adsb
from jaxatc.formats.instances import NamedInstance
from jaxatc.formats.instances_csv import has_instance_header, read_csv
from jaxatc.formats.instances_json import read_json, starts_as_json
from jaxatc.formats.traffic import Traffic

UNSUPPORTED = {".parquet": "Parquet", ".pq": "Parquet", ".scn": "BlueSky scenario"}


def read_traffic(path: str | Path) -> Traffic:
    """The flights in a file, of which there is at least one, and what was left out."""
    path = Path(path)
    kind = UNSUPPORTED.get(Path(path.name.lower().removesuffix(".gz")).suffix)
    if kind:
        raise InputError(f"{path}: {kind} files are not supported. Give an ADS-B table as CSV.")
    traffic = read_adsb(path)
    if traffic.flights:
        return traffic
    first = traffic.skipped[0]
    raise InputError(
        f"{path}: no usable flight (line {first.line}: {first.reason}). "
        "A flight needs airborne reports at two times, a few NM apart."
    )


def holds_instances(path: Path) -> bool:
    """Whether the file is meant as agents and tasks, and not as traffic."""
    return starts_as_json(path) or has_instance_header(path)


def read_instances(path: Path) -> list[NamedInstance]:
    """The instances in a JSON or CSV file, of which there is at least one."""
    return read_json(path) if starts_as_json(path) else read_csv(path)

"""Choose the reader for a traffic file."""

from pathlib import Path

from jaxatc.errors import InputError
from jaxatc.formats.adsb import read_adsb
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

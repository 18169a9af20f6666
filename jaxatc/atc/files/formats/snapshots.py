"""JSON: the responses of OpenSky and readsb, and tables such as the `traffic` library's."""

import contextlib
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from jaxatc.atc.files.columns import KNOWN_NAMES, PARTIAL
from jaxatc.tables.json import RecordTable, read_values, records_of

Record = dict[str, Any]

STATE_VECTOR = (
    *("icao24", "callsign", "country", "time_position", "last_contact", "lon", "lat"),
    *("altitude_m", "on_ground", "speed_ms", "track"),
)
WAYPOINT = ("time", "lat", "lon", "altitude_m", "track", "on_ground")
TRACE_POINT = ("offset", "lat", "lon", "altitude_ft", "speed_kt", "track", "", "", "details")


def adapt(path: Path) -> RecordTable:
    rows = ((line, row) for line, value in read_values(path) for row in _rows(value))
    return RecordTable(path, rows, KNOWN_NAMES)


def _rows(value: Any) -> Iterable[Any]:
    match value:
        case {"states": list() | None as states}:
            moment = {"time": value.get("time"), PARTIAL: ""}
            return (moment | _named(STATE_VECTOR, state) for state in states or ())
        case {"icao24": address, "path": list(path)}:
            callsign = str(value.get("callsign") or "").strip() or address
            names = {"flight_id": f"{address} {value.get('startTime')}", "callsign": callsign}
            return (names | _named(WAYPOINT, point) for point in path)
        case {"now": now, "aircraft": list(seen)} | {"now": now, "ac": list(seen)}:
            return (_aircraft(now, aircraft) for aircraft in seen)
        case {"now": str(now), "hex": _}:
            return [_aircraft(now, value)]
        case {"df": str(), "icao24": _}:  # a decoded Mode S message
            return [value | {PARTIAL: ""}]
        case {"trace": list(points)}:
            return _trace(value, points)
    return records_of(value, KNOWN_NAMES)


def _named(names: tuple[str, ...], row: Any) -> Record:
    if isinstance(row, dict):
        return row
    return dict(itertools.zip_longest(names, row[: len(names)] if isinstance(row, list) else ()))


def _aircraft(now: Any, seen: Any) -> Record:
    """dump1090 had `altitude` and `speed` before it had `alt_baro` and `gs`."""
    get = seen.get if isinstance(seen, dict) else {}.get
    return {key: get(key) for key in ("hex", "flight", "lat", "lon", "track", "seen_pos")} | {
        "time": now,
        "altitude_ft": get("alt_baro", get("altitude")),
        "speed_kt": get("gs", get("speed")),
        "typecode": get("t"),
        PARTIAL: "",
    }


def _trace(trace: Record, points: list[Any]) -> Iterator[Record]:
    for point in points:
        row = {"hex": trace.get("icao"), "typecode": trace.get("t")} | _named(TRACE_POINT, point)
        row["time"], details = None, row.get("details")
        with contextlib.suppress(KeyError, TypeError, ValueError):  # it is listed as having no time
            row["time"] = str(float(trace["timestamp"]) + float(row["offset"] or ""))
        yield row | {"flight": details.get("flight") if isinstance(details, dict) else None}

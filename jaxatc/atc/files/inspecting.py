"""What is read from a file of traffic, and what is skipped."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxatc.atc.files.config import FOR_FILES, TrafficConfig
from jaxatc.atc.files.recording import Recording
from jaxatc.atc.files.traffic import Flight, Layout, Shape
from jaxatc.core.settings import Settings, amend, split_by_group
from jaxatc.problem.metrics import Listing, counted

SKIPS_SHOWN = 50
FLIGHT_COLUMNS = {"callsign": "s", "time_s": ".0f", "lat": ".3f", "lon": ".3f"} | dict.fromkeys(
    ("alt_ft", "hdg_deg", "tas_kt", "exit_alt_ft"), ".0f"
)
IF_STATED = {"take_off_kt": ".0f", "cruise_alt_ft": ".0f", "typecode": ".20s"}
SHAPE_COLUMNS = ("name", "corners", "floor_ft", "ceiling_ft", "east_kt", "north_kt")


def inspect(path: Path | Sequence[Path], values: Settings) -> tuple[dict[str, Any], list[Listing]]:
    chosen = split_by_group(values, {"traffic": TrafficConfig})
    cut = amend(FOR_FILES, chosen["traffic"], "traffic.")
    recording = Recording(path)
    traffic = recording.traffic(cut)
    flights = [_shown(flight, cut) for flight in traffic.flights]
    document = {"flights": flights, "skipped": list(map(dataclasses.asdict, traffic.skipped))}
    document |= dataclasses.asdict(traffic.layout)
    listings = [_flights(recording.path, flights), *_shapes(traffic.layout)]
    if skipped := document["skipped"]:
        rows = [[skip["reason"], skip["line"]] for skip in skipped[:SKIPS_SHOWN]]
        more = " (--json lists them all)" if len(skipped) > SKIPS_SHOWN else ""
        listings.append(Listing(f"Skipped: {len(skipped)}{more}", ["reason", "line"], rows))
    return document, listings


def _shown(flight: Flight, config: TrafficConfig) -> dict[str, Any]:
    """One that takes off is known by the speed that it cruises at."""
    shown = dataclasses.asdict(flight)
    if (cruise_kt := shown.pop("cruise_kt")) and config.schedules:
        shown |= {"tas_kt": cruise_kt, "take_off_kt": flight.tas_kt}
    return shown


def _flights(path: Path, flights: list[dict[str, Any]]) -> Listing:
    columns = FLIGHT_COLUMNS | {
        name: spec for name, spec in IF_STATED.items() if any(f.get(name) for f in flights)
    }
    rows = [[_cell(f.get(name), spec) for name, spec in columns.items()] for f in flights]
    return Listing(f"{path}: {counted(len(flights), 'flight')}, on entry", list(columns), rows)


def _cell(value: Any, spec: str) -> str:
    return "" if value is None else format(value, spec)


def _shapes(layout: Layout) -> list[Listing]:
    def row(shape: Shape) -> list[Any]:
        ceiling = _cell(shape.ceiling_ft, ".0f") or "none"
        velocity = (f"{speed_kt:z.0f}" for speed_kt in shape.velocity_kt)
        return [shape.name, len(shape.ring), f"{shape.floor_ft:.0f}", ceiling, *velocity]

    groups = {"Sector": [layout.sector] if layout.sector else [], "Areas to avoid": layout.areas}
    return [
        Listing(title, SHAPE_COLUMNS, list(map(row, shapes)))
        for title, shapes in groups.items()
        if shapes
    ]

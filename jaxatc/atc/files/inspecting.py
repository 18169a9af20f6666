"""What is read from a file of traffic, and what is skipped."""

import dataclasses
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
IF_STATED = {"cruise_alt_ft": ".0f", "typecode": ".20s"}
SHAPE_COLUMNS = ("name", "corners", "floor_ft", "ceiling_ft", "east_kt", "north_kt")


def inspect(path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]]:
    chosen = split_by_group(values, {"traffic": TrafficConfig})
    cut = amend(FOR_FILES, chosen["traffic"], "traffic.")
    traffic = Recording(path).traffic(cut)
    document = dataclasses.asdict(traffic)
    document |= document.pop("layout")
    listings = [_flights(path, traffic.flights), *_shapes(traffic.layout)]
    if skipped := document["skipped"]:
        rows = [[skip["reason"], skip["line"]] for skip in skipped[:SKIPS_SHOWN]]
        more = " (--json lists them all)" if len(skipped) > SKIPS_SHOWN else ""
        listings.append(Listing(f"Skipped: {len(skipped)}{more}", ["reason", "line"], rows))
    return document, listings


def _flights(path: Path, flights: tuple[Flight, ...]) -> Listing:
    columns = FLIGHT_COLUMNS | {
        name: spec for name, spec in IF_STATED.items() if any(getattr(f, name) for f in flights)
    }
    rows = [[_cell(getattr(f, name), spec) for name, spec in columns.items()] for f in flights]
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

"""What is read from a file of traffic, and what is skipped."""

import dataclasses
from pathlib import Path
from typing import Any

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.recording import Recording
from jaxatc.core.settings import Settings, build, split_by_group
from jaxatc.problem.metrics import Listing, counted

SKIPS_SHOWN = 50
FLIGHT_COLUMNS = {"callsign": "s", "time_s": ".0f", "lat": ".3f", "lon": ".3f"} | dict.fromkeys(
    ("alt_ft", "hdg_deg", "tas_kt", "exit_alt_ft"), ".0f"
)


def inspect(path: Path, values: Settings) -> tuple[dict[str, Any], list[Listing]]:
    chosen = split_by_group(values, {"traffic": TrafficConfig})
    cut = build(TrafficConfig, chosen["traffic"], "traffic.")
    traffic = dataclasses.asdict(Recording(path).traffic(cut))
    flights, skipped = traffic["flights"], traffic["skipped"]
    rows = [[format(f[name], spec) for name, spec in FLIGHT_COLUMNS.items()] for f in flights]
    title = f"{path}: {counted(len(flights), 'flight')}, on entry"
    listings = [Listing(title, list(FLIGHT_COLUMNS), rows)]
    if skipped:
        rows = [[skip["reason"], skip["line"]] for skip in skipped[:SKIPS_SHOWN]]
        more = " (--json lists them all)" if len(skipped) > SKIPS_SHOWN else ""
        listings.append(Listing(f"Skipped: {len(skipped)}{more}", ["reason", "line"], rows))
    return traffic, listings

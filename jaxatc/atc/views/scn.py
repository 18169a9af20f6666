"""Aircraft and their clearances as BlueSky commands, for a file or for a running simulator."""

import collections
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from jaxatc.atc.config import Performance
from jaxatc.atc.files.airspeed import calibrated_kt
from jaxatc.atc.views.flown import Chart, Flown

# For flights without a type: the airliner with the highest ceiling in each of BlueSky's models.
AIRCRAFT_TYPES = {"openap": "A333", "legacy": "B744"}


class Radio:
    """Says only what has changed."""

    def __init__(self, chart: Chart, performance: Performance) -> None:
        self.chart, self.performance, self.names = chart, performance, _names(chart.callsigns)
        self._said: dict[int, dict[str, str]] = {}

    def set_up(self) -> Iterator[str]:
        """The performance model, our separation minima and the wind."""
        yield f"PERF {self.performance.upper()}"
        radius_nm, height_ft = self.chart.minima
        yield from ("CDMETHOD STATEBASED", f"ZONER {radius_nm:g}", f"ZONEDH {height_ft:g}")
        if speed_kt := math.hypot(*self.chart.wind_kt):
            from_deg = math.degrees(math.atan2(*-self.chart.wind_kt)) % 360
            plane = self.chart.plane
            yield f"WIND {plane.lat:.4f} {plane.lon:.4f} {from_deg:.2f} {speed_kt:.2f}"

    def shapes(self) -> Iterator[str]:
        """The sector, and each area where it is at the start."""

        def points(ring_nm: Any) -> str:
            return " ".join(f"{x:.6f}" for x in np.ravel(self.chart.plane.lat_lon(ring_nm), "F"))

        if self.chart.sector_nm is not None:
            yield f"POLY SECTOR {points(self.chart.sector_nm)}"
        for number, (ring_nm, floor_ft, ceiling_ft, _) in enumerate(self.chart.areas, start=1):
            yield f"POLYALT AVOID{number} {ceiling_ft:.0f} {floor_ft:.0f} {points(ring_nm)}"

    def clear(self, row: Any) -> Iterator[str]:
        """For a row of `Chart.rows`. An aircraft is created when it is first met."""
        name = self.names[row.flight]
        if row.flight not in self._said:
            self._said[row.flight] = _orders(name, None, row.tas_kt, row.alt_ft, row.alt_ft)
            yield from self._create(name, row)
        heading_deg = None if row.own_navigation else row.target_hdg_deg
        orders = _orders(name, heading_deg, row.target_kt, row.alt_ft, row.target_ft)
        yield from (text for kind, text in orders.items() if text != self._said[row.flight][kind])
        self._said[row.flight] = orders

    def delete(self, flight: int) -> str:
        return f"DEL {self.names[flight]}"

    def _create(self, name: str, row: Any) -> Iterator[str]:
        speed_kt = calibrated_kt(row.tas_kt, row.alt_ft)
        state = f"{_compass(row.hdg_deg, 2)} {row.alt_ft:.1f} {speed_kt:.2f}"
        types = self.chart.types
        kind = types[row.flight] if types else AIRCRAFT_TYPES[self.performance]
        yield f"CRE {name} {kind} {row.lat:.6f} {row.lon:.6f} {state}"
        points = np.column_stack(self.chart.plane.lat_lon(self.chart.waypoints_nm[row.flight]))
        *on_the_way, exit_point = points[np.append(np.diff(points, axis=0).any(1), True)]
        yield from [f"ADDWPT {name} FLYOVER"] * bool(on_the_way)  # or it would cut the corners
        yield from (f"ADDWPT {name} {lat:.6f} {lon:.6f}" for lat, lon in on_the_way)
        exit_ft = self.chart.exit_level_ft[row.flight]
        yield f"ADDWPT {name} {exit_point[0]:.6f} {exit_point[1]:.6f} {exit_ft:.0f}"


def _orders(
    name: str, heading_deg: float | None, tas_kt: float, alt_ft: float, level_ft: float
) -> dict[str, str]:
    """BlueSky holds calibrated airspeed, so a climb takes new speeds to hold the true one."""
    vector = None if heading_deg is None else f"HDG {name} {_compass(heading_deg, 1)}"
    return {
        "lateral": vector or f"LNAV {name} ON",
        "speed": f"SPD {name} {calibrated_kt(tas_kt, alt_ft):.1f}",
        "level": f"ALT {name} {level_ft:.0f}",
    }


def _compass(heading_deg: float, decimals: int) -> str:
    """From 1 to 361, since BlueSky cannot read every heading that starts with a zero."""
    return f"{(heading_deg - 1) % 360 + 1:.{decimals}f}"


def _names(callsigns: np.ndarray) -> list[str]:
    """Distinct, and only letters and digits, so that no callsign is read as a command."""
    seen: collections.Counter[str] = collections.Counter()
    names = []
    for callsign in callsigns:
        name = re.sub("[^A-Z0-9]", "", callsign.upper())[:20] or "AC"
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name}_{seen[name]}")
    return names


def write_scn(path: Path, flown: Flown) -> None:
    radio = Radio(flown.chart, "legacy")  # its limits are wider, so it follows our speeds
    timed = [(0.0, command) for command in (*radio.set_up(), *radio.shapes())]
    rows: Iterator[Any] = iter(flown.rows.itertuples())
    for row in rows:
        commands = [radio.delete(row.flight)] if row.ended else radio.clear(row)
        timed += ((row.time_s, command) for command in commands)
    with path.open("w", encoding="ascii") as file:
        for time_s, command in timed:
            minutes, seconds = divmod(round(time_s, 2), 60)
            file.write(f"{minutes // 60:02.0f}:{minutes % 60:02.0f}:{seconds:05.2f}>{command}\n")

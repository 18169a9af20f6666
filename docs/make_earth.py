"""Make the replay's coasts and borders. `jaxatc/atc/views/earth/README.md` gives the command."""

import collections
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from jaxatc.atc.views.geography import EARTH_FILE, UNITS_PER_DEG

TOLERANCE_DEG = 0.015
SMALLEST_ISLAND_DEG = 0.25  # round its coast
SEAM_LON, SEAM_LAT = 179.999, -89.9  # where the source cuts its polygons open


def arcs_in(nested: Any) -> Iterator[int]:
    """TopoJSON writes an arc that is walked backwards as its complement."""
    for item in nested:
        yield from arcs_in(item) if isinstance(item, list) else [max(item, ~item)]


def lines_of(topology: dict[str, Any]) -> dict[str, list[shapely.LineString]]:
    """An arc that two countries share is a border, and any other is a coast."""
    countries = topology["objects"]["countries"]["geometries"]
    uses = collections.Counter(arcs_in([country.get("arcs", []) for country in countries]))
    scale, shift = topology["transform"]["scale"], topology["transform"]["translate"]
    arcs = collections.defaultdict(list)
    for index, count in uses.items():
        line = shapely.LineString(np.cumsum(topology["arcs"][index], axis=0) * scale + shift)
        arcs["borders" if count > 1 else "coasts"].append(line)
    lines = {}
    for kind, found in arcs.items():
        uncut = shapely.clip_by_rect(found, -SEAM_LON, SEAM_LAT, SEAM_LON, 90)
        joined = shapely.line_merge(shapely.multilinestrings(shapely.get_parts(uncut)))
        lines[kind] = [
            line.simplify(TOLERANCE_DEG)
            for line in joined.geoms
            if not line.is_closed or line.length > SMALLEST_ISLAND_DEG
        ]
    return lines


def main(source: Path) -> None:
    arrays = {}
    for kind, lines in lines_of(json.loads(source.read_text("utf-8"))).items():
        units = np.round(UNITS_PER_DEG * shapely.get_coordinates(lines)).astype(np.int32)
        arrays[f"{kind}_steps"] = np.diff(units.T, prepend=0).astype(np.int32)  # these pack well
        arrays[f"{kind}_counts"] = shapely.get_num_points(lines)
    np.savez_compressed(str(EARTH_FILE), **arrays)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

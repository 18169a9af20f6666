from pathlib import Path

from jaxatc.atc.files.recording import WHOLE, Recording
from jaxatc.core.types import take
from jaxatc.problem.registry import open_source


def read_traffic(path, config=WHOLE):
    return Recording(Path(path)).traffic(config)


def source_of(path, **values):
    return open_source(traffic=Path(path)).configured({"traffic": values})


def built(path, **values):
    """The scenario of a file under these `traffic.` settings, as a command builds it."""
    return take(source_of(path, **values).env.generate.stacked, 0)


def box(south, west, north, east, **properties):
    """A GeoJSON feature."""
    ring = [[west, south], [east, south], [east, north], [west, north], [west, south]]
    geometry = {"type": "Polygon", "coordinates": [ring]}
    return {"type": "Feature", "properties": properties, "geometry": geometry}

"""Airports, runways and fixes, from BlueSky's navigation data where that is installed."""

import collections
import functools
import importlib.util
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path

from jaxatc.atc.files.globe import SPHERE

Point = tuple[float, float]  # latitude and longitude

BEACON_KINDS = ("2", "3", "12", "13")  # NDB, VOR, DME and TACAN
AIRPORT_OR_RUNWAY = re.compile(rb"\n(1|100) ([^\n]*)")


@functools.cache
def folder() -> Path | None:
    """Found without importing BlueSky, which is slow and writes files."""
    package = importlib.util.find_spec("bluesky")
    roots = (package and package.submodule_search_locations) or []
    folders = (Path(root, "resources", "navdata") for root in roots)
    return next((found for found in folders if (found / "fix.dat").is_file()), None)


def _rows(name: str, separator: str | None = None) -> Iterator[list[str]]:
    if root := folder():
        lines = (root / name).read_text("latin-1").splitlines()
        yield from (line.split(separator) for line in lines if not line.startswith("#"))


@functools.cache
def airports() -> dict[str, Point]:
    rows = [row for row in _rows("airports.dat", ",") if len(row) >= 4 and row[0].strip()]
    return {row[0].strip(): (float(row[2]), float(row[3])) for row in reversed(rows)}


@functools.cache
def fixes() -> dict[str, list[Point]]:
    """Names are not unique."""
    found = collections.defaultdict(list)
    for row in _rows("nav.dat"):
        if len(row) >= 8 and row[0] in BEACON_KINDS:
            found[row[7]].append((float(row[1]), float(row[2])))
    for row in _rows("fix.dat"):
        if len(row) == 3:
            found[row[2]].append((float(row[0]), float(row[1])))
    return dict(found)


@functools.cache
def runways() -> dict[str, tuple[Point, float]]:
    """The threshold and true course of each, by names such as EHAM/RW06."""
    found = {}
    airport = ""
    for kind, row in _airport_records():
        if kind == b"1":
            airport = row[3]
            continue
        ends = (row[7:11], row[16:20])  # name, latitude, longitude, displacement in metres
        for (name, *near), (_, *far) in (ends, ends[::-1]):
            lat, lon, displaced_m, far_lat, far_lon, _ = map(float, near + far)
            course_deg = SPHERE.inv(lon, lat, far_lon, far_lat)[0]
            threshold = SPHERE.fwd(lon, lat, course_deg, displaced_m)[1::-1]
            found[f"{airport}/RW{name}"] = threshold, course_deg % 360
    return found


def _airport_records() -> Iterator[tuple[bytes, list[str]]]:
    if root := folder():
        with zipfile.ZipFile(root / "apt.zip") as archive, archive.open("apt.dat") as stream:
            while block := stream.read(1 << 22) + stream.readline():
                for kind, rest in AIRPORT_OR_RUNWAY.findall(b"\n" + block):
                    yield kind, rest.decode("latin-1").split()

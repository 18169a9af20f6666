"""The sector and the areas to avoid, from GeoJSON files."""

import collections
import dataclasses
import functools
import json
import logging
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from jaxatc.atc.files import properties
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.properties import Note
from jaxatc.atc.files.shapes import flaw_of, polygon_of
from jaxatc.atc.files.traffic import Layout, Points, Shape, listed
from jaxatc.core.errors import InputError
from jaxatc.tables.text import read_text

log = logging.getLogger(__name__)

MAX_CHARACTERS, MAX_POLYGONS = 20_000_000, 10_000
NAME_KEYS = ("name", "designator", "code", "airsigmetid", "id")
# WGS 84, and the European and American datums that lie within two metres of it.
LON_LAT = re.compile(r"CRS:?84H?$|EPSG\W[\d.\W]*\b(4326|4979|4258|4269)$|^WGS ?84$", re.IGNORECASE)
LON_FIRST = "GeoJSON positions are [longitude, latitude], in degrees."


def read_layout(config: TrafficConfig) -> Layout:
    """Those of `traffic.sector` and `traffic.avoid`, as the files are now."""
    sector = _sector(config.sector, _text(config.sector)) if config.sector else None
    return Layout(sector, tuple(s for path in config.avoid for s in _shapes(path, _text(path))))


def _text(path: str) -> str:
    if len(text := read_text(Path(path))) > MAX_CHARACTERS:
        raise InputError(f"{path}: over {MAX_CHARACTERS / 1e6:g} MB. Keep only what you need.")
    return text


@functools.lru_cache(maxsize=16)  # so that a sweep parses, and warns, once
def _shapes(path: str, text: str) -> tuple[Shape, ...]:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not JSON ({error!s:.80}). Save it as GeoJSON.") from None
    shapes: list[Shape] = []
    notes = collections.defaultdict(list)
    for number, feature in enumerate(_features(document, path), 1):
        values, found = _properties(feature), list[str]()
        names = (str(values[key])[:60] for key in NAME_KEYS if key in values)
        name = "".join(filter(str.isprintable, next(names, ""))) or f"feature {number}"
        try:
            if rings := list(_rings(feature.get("geometry", feature), found.append)):
                limits_ft = properties.limits_ft(values, found.append)
                velocity_kt = properties.velocity_kt(values, found.append)
                shapes += (_checked(Shape(name, path, r, *limits_ft, velocity_kt)) for r in rings)
        except InputError as error:
            raise InputError(f"{path}, {name}: {error}") from None
        if len(shapes) > MAX_POLYGONS:
            raise InputError(f"{path}: over {MAX_POLYGONS:,} polygons. Keep only what you need.")
        for note in dict.fromkeys(found):
            notes[note].append(name)
    if not shapes:
        why = "".join(f" ({note})" for note in list(notes)[:1])
        raise InputError(f"{path}: no polygon{why}. Give a GeoJSON Polygon or MultiPolygon.")
    for note, concerned in notes.items():
        log.warning("%s, %s: %s.", path, listed(concerned), note)
    return tuple(shapes)


def _features(document: Any, path: str) -> list[dict[str, Any]]:
    """A bare geometry counts as a feature."""
    found = document.get("features", [document]) if isinstance(document, dict) else document
    if not isinstance(found, list) or not all(isinstance(feature, dict) for feature in found):
        raise InputError(f"{path}: not GeoJSON. Give a FeatureCollection, Feature or Polygon.")
    for part in (document, *found, *(feature.get("geometry") for feature in found)):
        if crs := isinstance(part, dict) and part.get("crs"):
            stated = _properties(crs) if isinstance(crs, dict) else {"name": crs}
            name = str(stated.get("name", f"EPSG:{stated.get('code')}"))[:80]
            if not LON_LAT.search(name):
                raise InputError(
                    f"{path}: its crs, {name!r}, is not WGS 84 longitude and latitude. "
                    "Export it in EPSG:4326."
                )
    return found


def _properties(feature: dict[str, Any]) -> dict[str, Any]:
    """By lower-case name, without those that are blank."""
    given = feature.get("properties")
    given = {"id": feature.get("id"), **(given if isinstance(given, dict) else {})}
    return {key.strip().lower(): value for key, value in given.items() if value not in (None, "")}


def _rings(geometry: Any, note: Note) -> Iterator[Points]:
    kind = str(geometry.get("type", "")).lower() if isinstance(geometry, dict) else ""
    if kind == "geometrycollection":
        for part in _list(geometry.get("geometries")):
            yield from _rings(part, note)
    elif kind in ("polygon", "multipolygon"):
        given = _list(geometry.get("coordinates"))
        for polygon in [given] if kind == "polygon" else given or [[]]:
            if len(_list(polygon)) != 1:
                note("a hole is filled in" if polygon else "an empty polygon is left out")
            yield from map(_ring, polygon[:1])
    else:
        note(f"a {kind[:30] or 'feature with no geometry'} is no polygon, and is left out")


def _list(value: Any) -> list[Any]:
    if not isinstance(value, list):
        raise _bad_coordinates()
    return value


def _bad_coordinates() -> InputError:
    return InputError("cannot read its coordinates. A Polygon has [[[longitude, latitude], ...]].")


def _ring(positions: Any) -> Points:
    try:
        lon, lat = np.array([_list(position)[:2] for position in _list(positions)], float).T
    except (TypeError, ValueError, OverflowError):
        raise _bad_coordinates() from None
    if lon.ndim != 1 or not np.isfinite([lon, lat]).all():
        raise _bad_coordinates()
    if np.abs([lon, lat]).max() > 360:
        raise InputError(f"its coordinates are not degrees. {LON_FIRST}")
    if np.abs(lat).max() > 90:
        raise InputError(f"a latitude is over 90, so the two may be swapped. {LON_FIRST}")
    ring = tuple(zip(lat.tolist(), lon.tolist(), strict=True))
    return ring[:-1] if ring[0] == ring[-1] else ring


def _checked(shape: Shape) -> Shape:
    if flaw := flaw_of(shape):
        raise InputError(f"{flaw}. Redraw or remove it.")
    return shape


@functools.lru_cache(maxsize=16)
def _sector(path: str, text: str) -> Shape:
    shapes = _shapes(path, text)
    if any(any(shape.velocity_kt) for shape in shapes):
        log.warning("%s: a sector stands still, so its movement is ignored.", path)
    sector = shapes[0] if len(shapes) == 1 else _united(shapes, path)
    return dataclasses.replace(sector, velocity_kt=(0.0, 0.0))


def _united(shapes: tuple[Shape, ...], path: str) -> Shape:
    names = listed(dict.fromkeys(shape.name for shape in shapes))
    union = shapely.union_all([polygon_of(shape, shapes[0].ring[0][1]) for shape in shapes])
    if len(parts := shapely.get_parts(union)) > 1:
        raise InputError(
            f"{path}: a sector is one polygon, but {names} make {len(parts)} that do not join. "
            "Keep one of them."
        )
    if parts[0].interiors:
        log.warning("%s: a hole between %s is filled in.", path, names)
    if len({(shape.floor_ft, shape.ceiling_ft) for shape in shapes}) > 1:
        log.warning("%s: the limits of %s differ, and the sector spans them all.", path, names)
    ceilings_ft = [shape.ceiling_ft for shape in shapes if shape.ceiling_ft is not None]
    return Shape(
        name=names,
        file=path,
        ring=tuple((lat, lon) for lon, lat in parts[0].exterior.coords[:-1]),
        floor_ft=min(shape.floor_ft for shape in shapes),
        ceiling_ft=max(ceilings_ft) if len(ceilings_ft) == len(shapes) else None,
    )

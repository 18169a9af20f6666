"""Vertical limits and movement, from the properties of a GeoJSON feature."""

import math
import re
from collections.abc import Callable, Mapping
from typing import Any

from jaxatc.atc.units import METRES_PER_FT
from jaxatc.core.errors import InputError

Note = Callable[[str], None]  # takes what the user should be warned of

# The first form that is present is used. A SIGMET's two figures are a range, and the wider counts.
FLOORS = (("floor_ft",), ("min_fl",), ("altitudelow1", "altitudelow2"), ("lower",))
CEILINGS = (("ceiling_ft",), ("max_fl",), ("altitudehi1", "altitudehi2"), ("upper",))
KNOWN = frozenset(key for form in (*FLOORS, *CEILINGS) for key in form)
LIKE_A_LIMIT = re.compile(r"upper|lower|floor|ceiling|alt(itude|_|$)|^(top|base|bottom)$|_fl$")
HEIGHT = re.compile(r"(FL)?(-?\d+(?:\.\d+)?)(FT|FEET|F|M)??(A?MSL|ALT|STD|AGL|A?GND|A?SFC)?")
THOUSANDS = re.compile(r"(?<=\d)[,'](?=\d{3}(?!\d))")
GROUND, UNLIMITED = (
    ("GND", "SFC", "GROUND", "SURFACE", "MSL"),
    ("UNL", "UNLTD", "UNLIM", "UNLIMITED"),
)
UNLIMITED_FT = 99_900.0  # FL999
FASTEST_KT = 1000.0


def limits_ft(properties: Mapping[str, Any], note: Note) -> tuple[float, float | None]:
    """The floor and the ceiling, which is None if there is none."""
    floors, ceilings = (_stated_ft(properties, forms, note) for forms in (FLOORS, CEILINGS))
    if not (floors and ceilings):
        for key in filter(LIKE_A_LIMIT.search, sorted(properties.keys() - KNOWN)):
            note(f"{key[:40]!r} is not read as a limit; name it floor_ft or ceiling_ft")
    floor_ft, ceiling_ft = min(floors, default=0.0), max(ceilings, default=UNLIMITED_FT)
    if floor_ft >= ceiling_ft:
        raise InputError(
            f"its floor, {floor_ft:,.0f} ft, is not below its ceiling, {ceiling_ft:,.0f} ft."
        )
    return floor_ft, None if ceiling_ft >= UNLIMITED_FT else ceiling_ft


def _stated_ft(
    properties: Mapping[str, Any], forms: tuple[tuple[str, ...], ...], note: Note
) -> list[float]:
    present = ([key for key in form if key in properties] for form in forms)
    return [_height_ft(key, properties[key], note) for key in next(filter(None, present), [])]


def _height_ft(key: str, value: Any, note: Note) -> float:
    text = THOUSANDS.sub("", "".join(str(value).upper().split()))
    if text in GROUND + UNLIMITED:
        return 0.0 if text in GROUND else UNLIMITED_FT
    advice = "Write it as GND, FL55, 5500ft MSL or UNL."
    if not (found := HEIGHT.fullmatch(text)):
        raise InputError(f"cannot read {key} = {value!r:.40}. {advice}")
    level, number, unit, datum = found.groups()
    if level or (key.endswith("_fl") and not unit):
        if float(number) > 999:
            raise InputError(f"{key} = {value!r:.40} is no flight level. Give hundreds of feet.")
        return 100 * float(number)
    if key in ("lower", "upper") and not (unit or datum) and 0 < float(number) <= 999:
        raise InputError(f"{key} = {value!r:.40} could be feet or a flight level. {advice}")
    if datum and datum.endswith(("AGL", "GND", "SFC")) and float(number):
        note("a height above the ground is taken as above sea level, since there is no terrain")
    return min(float(number) / (METRES_PER_FT if unit == "M" else 1), UNLIMITED_FT)


def velocity_kt(properties: Mapping[str, Any], note: Note) -> tuple[float, float]:
    """East and north."""
    if "velocity_kt" in properties:
        given = properties["velocity_kt"]
        if not isinstance(given, list) or len(given) != 2:
            raise InputError(f"velocity_kt = {given!r:.40}. Write it as [east, north].")
        east_kt, north_kt = (_number("velocity_kt", v, -FASTEST_KT, FASTEST_KT) for v in given)
        return east_kt, north_kt
    speed_kt = _number("movementSpd", properties.get("movementspd", 0), 0, FASTEST_KT)
    if speed_kt and "movementdir" not in properties:
        note("movementSpd has no movementDir, so it stands still")
    elif speed_kt:
        from_rad = math.radians(_number("movementDir", properties["movementdir"], 0, 360))
        return -speed_kt * math.sin(from_rad), -speed_kt * math.cos(from_rad)
    return 0.0, 0.0


def _number(key: str, value: Any, low: float, high: float) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not low <= number <= high:
        raise InputError(f"{key} has {value!r:.40}. Give a number from {low:g} to {high:g}.")
    return number

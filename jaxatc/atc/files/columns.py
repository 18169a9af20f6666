"""The columns of an ADS-B table. A column's name decides its unit."""

import itertools

from jaxatc.atc.files.units import STATE_ALTITUDE
from jaxatc.atc.units import METRES_PER_FT, METRES_PER_NM, MPS_PER_KT
from jaxatc.core.errors import InputError
from jaxatc.tables.table import Header
from jaxatc.tables.text import OtherContent

ALTITUDE_UNITS = {"ft": 1.0, "feet": 1.0} | dict.fromkeys(["m", "metres", "meters"], METRES_PER_FT)
SPEED_UNITS = {
    **dict.fromkeys(["kt", "kts", "kn", "knots"], 1.0),
    **dict.fromkeys(["ms", "mps"], MPS_PER_KT),
    **dict.fromkeys(["kmh", "kph"], METRES_PER_NM / 1000),
}
# How many of each column's unit make a foot or a knot. A bare name has its source's unit.
ALTITUDES = {
    "altitude": 1.0,
    "baroaltitude": METRES_PER_FT,
    **{
        name + unit: scale
        for name in ("altitude", "baroaltitude", "alt")
        for unit, scale in ALTITUDE_UNITS.items()
    },
    **dict.fromkeys(["flightlevel", "fl"], 0.01),
    "altbaro": 1.0,
}
SPEEDS = {
    "groundspeed": 1.0,
    "velocity": MPS_PER_KT,
    **{
        name + unit: scale
        for name in ("groundspeed", "velocity", "speed", "gs")
        for unit, scale in SPEED_UNITS.items()
    },
    "gs": 1.0,
}
FLIGHT_IDS = ("flightid", "ectrlid")
PARTIAL = "_partial"  # an adapter's column, if its rows are messages with only part of a state
TIME_SUFFIXES = ("", "utc", "s", "ms", "dmy", "mdy", "ddmmyyyy", "mmddyyyy")


def _with(names: str, suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in suffixes for name in names.split())


# The first one present is used.
COLUMNS = {
    "time_s": (*_with("timestamp time timeposition datetime", TIME_SUFFIXES), "timeover", "now"),
    "position_time": ("lastposupdate", "lastposition", "timeposition"),
    "age_s": ("seenpos",),
    "date": _with("date", TIME_SUFFIXES),
    "lat": _with("latitude lat", ("", "deg")),
    "lon": _with("longitude lon long lng", ("", "deg")),
    "alt_ft": tuple(ALTITUDES),
    "speed_kt": tuple(SPEEDS),
    "track_deg": _with("track truetrack heading", ("", "deg")),
    "icao24": ("icao24", "hex", "hexident", *FLIGHT_IDS),
    "callsign": ("callsign", "flight"),
    "typecode": (
        *("typecode", "icaotype", "icaotypecode", "icaoaircrafttype", "typedesignator"),
        *("aircrafttype", "aircrafttypecode", "actype", "acfttype", "type"),
    ),
    "on_ground": ("onground",),
}
UNITLESS_ALTITUDES = ("alt", "height", "geoaltitude")
KNOWN_NAMES = frozenset(itertools.chain(*COLUMNS.values(), UNITLESS_ALTITUDES, [PARTIAL]))
REQUIRED = (("time_s",), ("lat",), ("lon",), ("alt_ft",), ("icao24", "callsign"))


def choose(table: Header) -> dict[str, str]:
    """The column of each field that the table has."""
    columns = {
        field: present[0]
        for field, names in COLUMNS.items()
        if (present := [name for name in names if name in table.names])
    }
    if not columns:
        raise OtherContent(
            f"{table.path}: no ADS-B header found. Give a table with the columns "
            "timestamp, icao24 or callsign, latitude, longitude and altitude."
        )
    if "time_s" not in columns and "date" in columns:
        columns["time_s"] = columns.pop("date")
    where = f"{table.path}, line {table.header_line}"
    unitless = [name for name in UNITLESS_ALTITUDES if name in table.names]
    for fields in REQUIRED:
        if not any(field in columns for field in fields):
            if "alt_ft" in fields and unitless:
                raise InputError(
                    f"{where}: {unitless[0]!r} could be feet or metres. {STATE_ALTITUDE}"
                )
            names = " or ".join(
                repr(n) for field in fields for n in COLUMNS[field][: 2 // len(fields)]
            )
            raise OtherContent(f"{where}: no column {names}. Add or rename it.")
    return columns


def scale_of(column: str | None) -> float:
    return (ALTITUDES | SPEEDS).get(column or "", 1.0)

"""The columns of an ADS-B table. A column's name decides its unit."""

import itertools

import numpy as np
import pandas as pd

from jaxatc.atc.files.adsb import MAX_GAP_S
from jaxatc.atc.files.globe import course_and_distance
from jaxatc.atc.files.times import WRITE_TIMES
from jaxatc.atc.units import METRES_PER_FT, METRES_PER_NM, MPS_PER_KT, SECONDS_PER_HOUR
from jaxatc.core.errors import InputError
from jaxatc.tables.table import Header

ALTITUDE_UNITS = {"ft": 1.0, "feet": 1.0} | dict.fromkeys(["m", "metres", "meters"], METRES_PER_FT)
SPEED_UNITS = {
    **dict.fromkeys(["kt", "kts", "kn", "knots"], 1.0),
    **dict.fromkeys(["ms", "mps"], MPS_PER_KT),
    **dict.fromkeys(["kmh", "kph"], METRES_PER_NM / 1000),
}
# How many of each column's unit make a foot or a knot. A bare name is `traffic`'s or OpenSky's.
ALTITUDES = {
    "altitude": 1.0,
    "baroaltitude": METRES_PER_FT,
    **{
        name + unit: scale
        for name in ("altitude", "baroaltitude", "alt")
        for unit, scale in ALTITUDE_UNITS.items()
    },
    **dict.fromkeys(["flightlevel", "fl"], 0.01),
}
SPEEDS = {
    "groundspeed": 1.0,
    "velocity": MPS_PER_KT,
    **{
        name + unit: scale
        for name in ("groundspeed", "velocity", "speed", "gs")
        for unit, scale in SPEED_UNITS.items()
    },
}
TIME_SUFFIXES = ("", "utc", "s", "ms", "dmy", "mdy", "ddmmyyyy", "mmddyyyy")


def _with(names: str, suffixes: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name + suffix for suffix in suffixes for name in names.split())


# The first one present is used.
COLUMNS = {
    "time_s": _with("timestamp time timeposition datetime", TIME_SUFFIXES),
    "date": _with("date", TIME_SUFFIXES),
    "lat": _with("latitude lat", ("", "deg")),
    "lon": _with("longitude lon long lng", ("", "deg")),
    "alt_ft": tuple(ALTITUDES),
    "speed_kt": tuple(SPEEDS),
    "track_deg": _with("track truetrack heading", ("", "deg")),
    "icao24": ("icao24",),
    "callsign": ("callsign",),
    "typecode": (
        *("typecode", "icaotype", "icaotypecode", "icaoaircrafttype", "typedesignator"),
        *("aircrafttype", "aircrafttypecode", "actype", "acfttype", "type"),
    ),
    "on_ground": ("onground",),
}
KNOWN_NAMES = frozenset(itertools.chain(*COLUMNS.values()))
REQUIRED = (("time_s",), ("lat",), ("lon",), ("alt_ft",), ("icao24", "callsign"))
UNITLESS_ALTITUDES = ("alt", "height", "geoaltitude")
STATE_ALTITUDE = "Rename it to altitude_ft or altitude_m to state its unit."

SAMPLE_ROWS, LEAST_EVIDENCE = 200_000, 10
BASELINE_ROWS = 5  # to see through the jitter of positions
FASTEST_KT = 2000.0
WRONG_UNIT_FACTOR = 1.5  # the nearest mistake, km/h for knots, is 1.85
JET_CRUISE_KT, LOWEST_JET_CRUISE_FT, HIGHEST_CRUISE_FT = 400.0, 14_000.0, 65_000.0


def choose(table: Header) -> dict[str, str]:
    """The column of each field that the table has."""
    columns = {
        field: present[0]
        for field, names in COLUMNS.items()
        if (present := [name for name in names if name in table.names])
    }
    if not columns:
        raise InputError(
            f"{table.path}: no ADS-B header found. Give a CSV table with the columns "
            "timestamp, icao24 or callsign, latitude, longitude and altitude."
        )
    if "time_s" not in columns and "date" in columns:
        columns["time_s"] = columns.pop("date")
    where = f"{table.path}, line {table.header_line}"
    for name in UNITLESS_ALTITUDES:
        if "alt_ft" not in columns and name in table.names:
            raise InputError(f"{where}: {name!r} could be feet or metres. {STATE_ALTITUDE}")
    for fields in REQUIRED:
        if not any(field in columns for field in fields):
            names = " or ".join(repr(name) for field in fields for name in COLUMNS[field][:2])
            raise InputError(f"{where}: no column {names}. Add or rename it.")
    return columns


def scale_of(column: str | None) -> float:
    return (ALTITUDES | SPEEDS).get(column or "", 1.0)


def refuse_wrong_units(reports: pd.DataFrame, columns: dict[str, str], table: Header) -> None:
    """Where a name states no unit, the usual one must agree with how the aircraft move."""
    aircraft = ["icao24", "callsign"]
    rows = (
        reports.head(SAMPLE_ROWS).sort_values("time_s").drop_duplicates([*aircraft, "lat", "lon"])
    )
    last = rows.groupby(aircraft, dropna=False)[["time_s", "lat", "lon"]].shift(BASELINE_ROWS)
    ends = (column.to_numpy() for column in (last.lat, last.lon, rows.lat, rows.lon))
    elapsed_s = rows.time_s - last.time_s
    measured_kt = SECONDS_PER_HOUR * course_and_distance(*ends)[1] / elapsed_s
    measured_kt = measured_kt[elapsed_s.between(0, MAX_GAP_S, "right")]
    where = f"{table.path}, line {table.header_line}"
    if len(measured_kt) >= LEAST_EVIDENCE and measured_kt.median() > FASTEST_KT:
        raise InputError(
            f"{where}: by {columns['time_s']!r}, all fly impossibly fast. {WRITE_TIMES}"
        )

    ratios = (rows.speed_kt / measured_kt).dropna()
    if columns.get("speed_kt") in ("groundspeed", "velocity") and len(ratios) >= LEAST_EVIDENCE:
        low, high = ratios.quantile([0.25, 0.75])
        if low > WRONG_UNIT_FACTOR or high < 1 / WRONG_UNIT_FACTOR:
            raise InputError(
                f"{where}: {columns['speed_kt']!r} is {ratios.median():.2g} times the speed of "
                "the positions. Rename it to speed_kt, speed_ms or speed_kmh to state its unit."
            )
    cruise_ft = rows.alt_ft[measured_kt.index[measured_kt > JET_CRUISE_KT]].dropna()
    name, advice = columns["alt_ft"], STATE_ALTITUDE
    if name == "altitude" and len(cruise_ft) >= max(LEAST_EVIDENCE, len(measured_kt) / 5):
        if np.quantile(cruise_ft, 0.9) < LOWEST_JET_CRUISE_FT:
            raise InputError(f"{where}: {name!r} is too low to be feet at such speeds. {advice}")
    elif name == "baroaltitude" and reports.raw_alt_ft.quantile(0.75) > HIGHEST_CRUISE_FT:
        raise InputError(f"{where}: {name!r} is too high to be metres. {advice}")

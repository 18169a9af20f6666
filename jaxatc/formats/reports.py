"""The rows of an ADS-B table as position reports, in feet, knots and seconds."""

import itertools
from pathlib import Path

import pandas as pd

from jaxatc.envs.atc.units import METRES_PER_FT, MPS_PER_KT
from jaxatc.errors import InputError
from jaxatc.formats.cells import decimal_mark, is_blank, to_epoch_s, to_numbers
from jaxatc.formats.table import OVERFLOW, Table
from jaxatc.formats.traffic import Skipped

# Each field's column in the `traffic` library, then at OpenSky. The first one present is used.
COLUMNS = {
    "time_s": ("timestamp", "time", "timeposition"),
    "lat": ("latitude", "lat"),
    "lon": ("longitude", "lon"),
    "alt_ft": ("altitude", "baroaltitude"),
    "speed_kt": ("groundspeed", "velocity"),
    "track_deg": ("track", "truetrack", "heading"),
    "icao24": ("icao24",),
    "callsign": ("callsign",),
    "on_ground": ("onground",),
}
METRIC = {"baroaltitude": METRES_PER_FT, "velocity": MPS_PER_KT}
REQUIRED = (("time_s",), ("lat",), ("lon",), ("alt_ft",), ("icao24", "callsign"))
RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 360),
    "alt_ft": (-2_000, 100_000),
    "speed_kt": (0, 2_000),
    "track_deg": (-360, 360),
}
TRUE = ("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "vero")

MIN_FLYING_KT = 30.0
HIGHEST_AIRPORT_FT = 15_000.0
MAX_TIME_FROM_MEDIAN_S = 365 * 86_400.0


def read_reports(path: Path) -> tuple[pd.DataFrame, list[Skipped]]:
    """The usable airborne reports, indexed by line, with NaN for what they leave out."""
    table = Table.find(path, list(itertools.chain(*COLUMNS.values())))
    columns = _choose_columns(table)
    parts, decimal = [], ""
    for chunk in table.chunks(list(columns.values())):
        decimal = decimal or decimal_mark(chunk[[columns[f] for f in RANGES if f in columns]])
        parts.append(_parse(chunk, columns, decimal, path))
    if not parts:
        raise InputError(f"{path}: no rows under the header. Give one row per position report.")
    reports = pd.concat(parts)

    # One wrong clock would put the start of the file decades before its traffic.
    stray = (reports.time_s - reports.time_s.quantile(0.5, "higher")).abs() > MAX_TIME_FROM_MEDIAN_S
    reports.loc[stray, "problem"] = "the time is over a year from the rest of the file"
    unusable = ~reports.on_ground & (reports.problem != "")
    skipped = [
        Skipped(*pair)
        for pair in zip(reports.index[unusable].tolist(), reports.problem[unusable], strict=True)
    ]
    skipped += _ground_rows(reports[reports.on_ground])
    return reports[~reports.on_ground & ~unusable].drop(columns=["on_ground", "problem"]), skipped


def _choose_columns(table: Table) -> dict[str, str]:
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
    for fields in REQUIRED:
        if not any(field in columns for field in fields):
            names = " or ".join(repr(name) for field in fields for name in COLUMNS[field][:2])
            raise InputError(
                f"{table.path}, line {table.header_line}: no column {names}. Add or rename it."
            )
    return columns


def _parse(chunk: pd.DataFrame, columns: dict[str, str], decimal: str, path: Path) -> pd.DataFrame:
    """Every field, and each row's first `problem`."""
    absent = pd.Series("", chunk.index)
    text = {field: chunk[columns[field]] if field in columns else absent for field in COLUMNS}
    reports = pd.DataFrame({"time_s": to_epoch_s(text["time_s"], decimal, path)})
    for field, (low, high) in RANGES.items():
        values = to_numbers(text[field], decimal) / METRIC.get(columns.get(field, ""), 1.0)
        reports[field] = values.where(values.between(low, high))
    reports["lon"] = reports.lon.mask(reports.lon > 180, reports.lon - 360)

    problem = absent.mask(chunk[OVERFLOW], "more cells than the header has")
    for field in ("time_s", *RANGES):
        unread = text[field][reports[field].isna() & (problem == "")]
        blank = is_blank(unread)
        if field in ("time_s", "lat", "lon"):
            problem[unread.index[blank]] = f"no {columns[field]}"
        quoted = unread[~blank].str[:40].map(repr).astype(str)
        problem[quoted.index] = quoted + f" is not a valid {columns.get(field)}"

    reports["icao24"] = _names(text["icao24"].str.lower())
    reports["callsign"] = _names(text["callsign"])
    nameless = reports.icao24.isna() & reports.callsign.isna()
    reports["problem"] = problem.mask(nameless & (problem == ""), "no icao24 or callsign")
    taxiing = (reports.speed_kt < MIN_FLYING_KT) & ~(reports.alt_ft > HIGHEST_AIRPORT_FT)
    reports["on_ground"] = text["on_ground"].str.lower().isin(TRUE) | taxiing
    return reports


def _names(cells: pd.Series) -> pd.Series:
    """NaN where blank. Rows with one name share one string, which saves much memory."""
    printable = {cell: "".join(filter(str.isprintable, cell)) for cell in cells.unique()}
    return cells.map({cell: name for cell, name in printable.items() if name}).astype(object)


def _ground_rows(reports: pd.DataFrame) -> list[Skipped]:
    """One entry an aircraft, since a parked one reports for hours."""
    names = reports.callsign.fillna(reports.icao24).fillna("no name")
    return [
        Skipped(int(lines[0]), f"{name}: {len(lines)} report(s) on the ground")
        for name, lines in reports.groupby(names).groups.items()
    ]

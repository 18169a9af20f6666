"""The rows of an ADS-B table as position reports, in feet, knots and seconds."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from jaxatc.atc.files import times
from jaxatc.atc.files.columns import COLUMNS, choose, refuse_wrong_units, scale_of
from jaxatc.atc.files.config import DAY_S
from jaxatc.atc.files.traffic import MIN_FLYING_KT, Skipped
from jaxatc.core.errors import InputError
from jaxatc.tables.cells import decimal_mark, is_blank, to_numbers
from jaxatc.tables.opening import AnyTable
from jaxatc.tables.table import OVERFLOW

RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 360),
    "alt_ft": (-2_000, 100_000),
    "speed_kt": (0, 2_000),
    "track_deg": (-360, 360),
}
TRUE = ("true", "t", "yes", "y", "1", "1.0", "wahr", "vrai", "verdadero", "vero")
DESIGNATOR, MESSAGE_TYPES = r"[A-Za-z][A-Za-z\d]{1,3}", ("ADSB", "ADSC", "MLAT", "MSG", "TISB")

HIGHEST_AIRPORT_FT = 15_000.0
MAX_TIME_FROM_MEDIAN_S = 365.0 * DAY_S


class Reports(NamedTuple):
    rows: pd.DataFrame  # usable and airborne, indexed by line, with NaN for what they leave out
    skipped: list[Skipped]
    dated: bool


def read_reports(table: AnyTable) -> Reports:
    path, columns = table.path, choose(table)
    parts, decimal, first_time = [], "", ""
    for chunk in table.chunks(list(columns.values())):
        decimal = decimal or decimal_mark(chunk[[columns[f] for f in RANGES if f in columns]])
        first_time = first_time or chunk[columns["time_s"]].iloc[0][:40]
        parts.append(_parse(chunk, columns, decimal, path))
    if not parts:
        raise InputError(f"{path}: no rows under the header. Give one row per position report.")
    reports = pd.concat(parts)
    reports["time_s"], dated = times.to_clock(
        reports, columns.get("date", "") + columns["time_s"], path
    )
    reports.loc[reports.time_s.isna() & (reports.problem == ""), "problem"] = "no such date"
    if reports.time_s.isna().all() and not is_blank(pd.Series([first_time])).item():
        where = f"{path}, line {reports.index[0]}"
        raise InputError(f"{where}: cannot read the time {first_time!r}. {times.WRITE_TIMES}")
    placed = reports[reports[["time_s", "lat", "lon"]].notna().all(axis=1) & ~reports.on_ground]
    times.refuse_unsure(placed, first_time, path)
    refuse_wrong_units(placed, columns, table)

    # One wrong clock would put the start of the file decades before its traffic.
    stray = (reports.time_s - reports.time_s.quantile(0.5, "higher")).abs() > MAX_TIME_FROM_MEDIAN_S
    reports.loc[stray, "problem"] = "the time is over a year from the rest of the file"
    unusable = ~reports.on_ground & (reports.problem != "")
    skipped = [
        Skipped(*pair)
        for pair in zip(reports.index[unusable].tolist(), reports.problem[unusable], strict=True)
    ]
    skipped += _ground_rows(reports[reports.on_ground])
    kept = ["time_s", *RANGES, "icao24", "callsign", "typecode"]
    return Reports(reports.loc[~reports.on_ground & ~unusable, kept], skipped, dated)


def _parse(chunk: pd.DataFrame, columns: dict[str, str], decimal: str, path: Path) -> pd.DataFrame:
    """Every field, and each row's first `problem`."""
    absent = pd.Series("", chunk.index)
    text = {field: chunk[columns[field]] if field in columns else absent for field in COLUMNS}
    if "date" in columns:
        text["time_s"] = times.with_date(text["time_s"], text["date"], decimal)
    reports = times.readings(text["time_s"], decimal, path, times.states_order(columns.values()))
    reports["time_s"] = reports.day_first.fillna(reports.month_first)
    for field, (low, high) in RANGES.items():
        values = to_numbers(text[field], decimal) / scale_of(columns.get(field))
        reports[field] = values.where(values.between(low, high))
        if field == "alt_ft":
            reports["raw_alt_ft"] = values
    reports["lon"] = reports.lon.mask(reports.lon > 180, reports.lon - 360)

    problem = absent.mask(chunk[OVERFLOW], "more cells than the header has")
    for field in ("time_s", *RANGES):
        unread = text[field][reports[field].isna() & (problem == "")]
        blank = is_blank(unread)
        if field in ("time_s", "lat", "lon"):
            problem[unread.index[blank]] = f"no {columns[field]}"
        quoted = unread[~blank].str[:40].map(repr).astype(str)
        problem[quoted.index] = quoted + f" is not a valid {columns.get(field)}"

    reports["icao24"] = _names(text["icao24"].str.lower()).mask(is_blank(text["icao24"]))
    unnamed = is_blank(text["callsign"]) & reports.icao24.notna()  # alone, NA may be a name
    reports["callsign"] = _names(text["callsign"]).mask(unnamed)
    nameless = reports.icao24.isna() & reports.callsign.isna()
    reports["problem"] = problem.mask(nameless & (problem == ""), "no icao24 or callsign")
    reports["typecode"] = _types(text["typecode"], columns.get("typecode"))
    taxiing = (reports.speed_kt < MIN_FLYING_KT) & ~(reports.alt_ft > HIGHEST_AIRPORT_FT)
    reports["on_ground"] = text["on_ground"].str.lower().isin(TRUE) | taxiing
    return reports


def _names(cells: pd.Series) -> pd.Series:
    """NaN where blank. Rows with one name share one string, which saves much memory."""
    printable = {cell: "".join(filter(str.isprintable, cell)) for cell in cells.unique()}
    return cells.map({cell: name for cell, name in printable.items() if name}).astype(object)


def _types(cells: pd.Series, column: str | None) -> pd.Series:
    """Decoders also have a `typecode` that is a number, and a `type` of message, such as mlat."""
    distinct = pd.Series(cells.unique(), dtype=str)
    if column == "type":
        is_type = distinct.str.fullmatch(DESIGNATOR) & ~distinct.str.upper().isin(MESSAGE_TYPES)
    else:
        is_type = ~distinct.str.fullmatch(r"[\d.,]*")
    names = distinct[is_type & ~is_blank(distinct)]
    return cells.map(dict(zip(names, _names(names.str.upper()), strict=True))).astype(object)


def _ground_rows(reports: pd.DataFrame) -> list[Skipped]:
    """One entry an aircraft, since a parked one reports for hours."""
    names = reports.callsign.fillna(reports.icao24).fillna("no name")
    return [
        Skipped(int(lines[0]), f"{name}: {len(lines)} report(s) on the ground")
        for name, lines in reports.groupby(names).groups.items()
    ]

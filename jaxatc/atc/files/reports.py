"""The rows of a recording's tables as position reports, in feet, knots and seconds."""

import collections
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from jaxatc.atc.files import times
from jaxatc.atc.files.columns import PARTIAL, choose
from jaxatc.atc.files.config import DAY_S
from jaxatc.atc.files.formats.opening import Data, ReportTable, open_tables
from jaxatc.atc.files.parsing import RANGES, parse
from jaxatc.atc.files.places import Places
from jaxatc.atc.files.traffic import MAX_GAP_S, Skipped
from jaxatc.atc.files.units import refuse_wrong_units
from jaxatc.core.errors import InputError
from jaxatc.tables import table as tables
from jaxatc.tables.cells import decimal_mark, is_blank
from jaxatc.tables.text import check_size

YEAR_S = 365.0 * DAY_S
FRESH_S = 15.0  # as OpenSky advises; it repeats a lost position for 300 s
# How long a message holds for the positions about it.
HOLDS_S = {"callsign": MAX_GAP_S, "speed_kt": 30.0, "track_deg": 30.0, "alt_ft": 30.0}
KEPT = ["line", "time_s", *RANGES, "icao24", "callsign", "typecode", "gap_s"]

Group = list[tuple[int, ReportTable]]  # files with the same columns, as `open_tables` gives them


class Reports(NamedTuple):
    rows: pd.DataFrame  # usable and airborne, with NaN for what they leave out
    skipped: list[Skipped]
    first_s: float
    dated: bool
    cause: str  # of there being no flight, if it lies in the rows


def read_reports(data: Data, places: Places) -> Reports:
    skipped: list[Skipped] = []
    groups: dict[tuple, Group] = collections.defaultdict(list)
    held = 0
    for offset, table in open_tables(data, places, skipped):
        groups[table.names, table.separator].append((offset, table))
        check_size(places.main, 0, held := held + getattr(table, "rows", 0))  # JSON is read at once
    parts: list[tuple[pd.DataFrame, bool]] = []
    for group in groups.values():
        parts += filter(None, [_read(group, places, sum(len(rows) for rows, _ in parts))])
    if not parts:
        why = f"no traffic ({places.quoted(skipped[0])})" if skipped else "no rows of reports"
        raise InputError(f"{places.main}: {why}. Give one row per position report.")
    dated = all(dated for _, dated in parts)
    if len(parts) > 1 and not dated:
        raise InputError(f"{places.main}: some files have no sure date. {times.WRITE_TIMES}")
    reports = pd.concat([rows for rows, _ in parts], ignore_index=True)

    # One wrong clock would put the start of the file decades before its traffic.
    stray = (reports.time_s - reports.time_s.quantile(0.5, "higher")).abs() > YEAR_S
    reports.loc[stray, "problem"] = "the time is over a year from the rest of the file"
    unusable = (reports.aside == "") & (reports.problem != "")
    skipped += map(Skipped, reports.line[unusable].tolist(), reports.problem[unusable])
    skipped += _by_aircraft(reports[reports.aside != ""])
    rows = reports[(reports.aside == "") & ~unusable]
    return Reports(_as_measured(rows), skipped, rows.time_s.min(), dated, _cause(reports, places))


def _read(group: Group, places: Places, rows_before: int) -> tuple[pd.DataFrame, bool] | None:
    """Every field of every row, and whether the date is sure."""
    first = group[0][1]
    columns, decimal, first_time = choose(first), "", ""
    parts: list[pd.DataFrame] = []
    lines: list[pd.Index] = []

    def where(row: int) -> str:
        return places.where(np.concatenate(lines)[row])

    for chunk in _batches(group, list(dict.fromkeys(columns.values()))):
        start = sum(map(len, lines))
        check_size(places.main, 0, rows_before + start + len(chunk))
        lines.append(chunk.index)
        chunk.index = pd.RangeIndex(start, start + len(chunk))
        decimal = decimal or decimal_mark(chunk[[columns[f] for f in RANGES if f in columns]])
        first_time = first_time or chunk[columns["time_s"]].iloc[0][:40]
        parts.append(parse(chunk, columns, decimal, where).assign(line=lines[-1]))
    if not parts:
        return None
    reports = pd.concat(parts)
    stated = columns.get("date", "") + columns["time_s"]
    reports["time_s"], dated = times.to_clock(reports.day_first, reports.month_first, stated, where)
    reports.loc[reports.time_s.isna() & (reports.problem == ""), "problem"] = "no such date"
    if reports.time_s.isna().all() and not is_blank(pd.Series([first_time])).item():
        raise InputError(f"{where(0)}: cannot read the time {first_time!r}. {times.WRITE_TIMES}")
    if "position_time" in columns:
        fixed = times.to_clock(reports.fix_day_first, reports.fix_month_first, stated, where)
        reports["age_s"] = reports.time_s - fixed.time_s
    # Beyond these, the two times are not on one clock.
    reports["age_s"] = reports.age_s.where(reports.age_s.between(-FRESH_S, YEAR_S), 0.0)
    if PARTIAL in first.names:
        reports = _joined_messages(reports)
    stale = (reports.age_s > FRESH_S) & (reports.aside == "") & (reports.problem == "")
    reports.loc[stale, "aside"] = f"with a position over {FRESH_S:g} s old"

    placed = reports[reports[["time_s", "lat", "lon"]].notna().all(axis=1) & (reports.aside == "")]
    times.refuse_unsure(placed, first_time, first.path)
    refuse_wrong_units(placed, columns, f"{first.path}, line {first.header_line or 1}")
    return reports[[*KEPT, "age_s", "problem", "aside"]], dated


def _batches(group: Group, names: list[str]) -> Iterator[pd.DataFrame]:
    """Small files are parsed together, since each call of pandas has its price."""
    waiting, rows = [], 0
    for offset, table in group:
        for chunk in table.chunks(names):
            waiting.append(chunk.set_axis(chunk.index + offset))
            if (rows := rows + len(chunk)) >= tables.CHUNK_ROWS:
                yield pd.concat(waiting)
                waiting, rows = [], 0
    if rows:
        yield pd.concat(waiting)


def _joined_messages(reports: pd.DataFrame) -> pd.DataFrame:
    """Where positions, velocities and callsigns come apart, a position takes the nearest others."""
    timed = reports[reports.time_s.notna() & reports.icao24.notna()]
    timed = timed.sort_values("time_s", kind="stable")
    for field, holds_s in HOLDS_S.items():
        wanting, having = (timed[timed[field].isna() == lacks] for lacks in (True, False))
        nearest = pd.merge_asof(
            wanting[["time_s", "icao24"]],
            having[["time_s", "icao24", field]],
            on="time_s",
            by="icao24",
            tolerance=holds_s,  # type: ignore[arg-type]
            direction="nearest",
        )
        reports.loc[wanting.index, field] = nearest[field].to_numpy()
    unplaced = reports.problem.str.startswith("no lat") & reports.icao24.notna()
    reports.loc[unplaced, "aside"] = "without a position"
    return reports[~(unplaced & reports.icao24.isin(reports.icao24[~unplaced].unique()))]


def _as_measured(rows: pd.DataFrame) -> pd.DataFrame:
    """Each position at its own time, and only once."""
    if not rows.age_s.any():
        return rows[KEPT]
    rows = rows.sort_values("age_s", kind="stable").assign(time_s=rows.time_s - rows.age_s)
    same = rows[["icao24", "callsign", "lat", "lon"]].assign(time_s=rows.time_s.round())
    return rows.loc[~(same.duplicated() & (rows.age_s > 0)), KEPT].sort_index()


def _by_aircraft(reports: pd.DataFrame) -> list[Skipped]:
    """One entry an aircraft, since a parked one reports for hours."""
    names = reports.callsign.fillna(reports.icao24).fillna("no name")
    lines = reports.line.groupby([names, reports.aside]).agg(["first", "size"])
    return [
        Skipped(line, f"{name}: {count} report(s) {aside}")
        for (name, aside), line, count in lines.itertuples()
    ]


def _cause(reports: pd.DataFrame, places: Places) -> str:
    """What befell most rows, unless most are usable."""
    if len(reports) > 1 and reports.time_s.nunique() == 1:
        return "it holds only one moment, so give a folder of such files"
    fates = ("most reports are " + reports.aside).where(reports.aside != "", reports.problem)
    kinds = fates.str.replace(r"^['\"].* is not", "", regex=True)
    row = int((kinds == kinds.mode()[0]).argmax())
    return fates[row] and places.quoted(Skipped(reports.line[row], fates[row]))

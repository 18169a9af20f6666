"""A column of times, however they are spelled, as seconds since 1970."""

import contextlib
import datetime
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import dateutil.parser
import numpy as np
import pandas as pd

from jaxatc.atc.files.config import DAY_S
from jaxatc.core.errors import InputError
from jaxatc.tables.cells import DECIMAL_SAMPLE_ROWS, to_numbers

YEAR_2100_S = 4.1e9
SPREADSHEET_DAYS, SPREADSHEET_1970 = (36_526, 73_051), 25_569  # the years 2000 to 2100
MOST_DATES_A_CHUNK = 1000
NEAR_MIDNIGHT_S = 600
WRITE_TIMES = "Write times as 2018-08-01 11:00:00, or as whole seconds since 1970."

CLOCK = (
    r"^(?P<before>.*?)T?(?P<hour>\d\d?):(?P<minute>[0-5]\d)"
    r"(?::(?P<second>[0-6]\d(?:[.,]\d+)?))?\s*(?:(?P<half>[AP])\.?M\b\.?)?\s*(?P<zone>[A-Z]{1,4}\b)?\s*"
    r"(?:(?P<sign>[+-])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?(?P<after>\s*\d[\d\s./-]{3,})?$"
)
DOTTED_CLOCK = r"(\s\d\d?)\.(\d\d)\.(\d\d)$"
# The names that mean one thing everywhere. For the rest, a file must give the offset.
ZONE_HOURS = {
    **dict.fromkeys(["", "Z", "UTC", "GMT", "WET"], 0),
    **{"WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
NUMERIC_DATE = re.compile(r"(?:[^\W\d]+\W+)?\d\d?([-/. ]) ?\d\d?[-/. ] ?(\d\d|\d{4})\.?")


class Clock(NamedTuple):
    time_s: pd.Series
    dated: bool  # whether the date is beyond doubt, and not only the time between rows


def states_order(columns: Iterable[str]) -> re.Match[str] | None:
    return re.search(r"(dmy|ddmm)|(mdy|mmdd)", " ".join(columns))


def with_date(clock: pd.Series, date: pd.Series, decimal: str) -> pd.Series:
    """Join a column of dates to the times that are only a clock, or seconds of the day."""
    seconds = to_numbers(clock, decimal)
    of_the_day = seconds[seconds.between(0, DAY_S, "left") & (date != "")]
    if len(of_the_day):
        spelled = pd.to_datetime(of_the_day, unit="s").dt.strftime("%H:%M:%S.%f")
        clock = clock.mask(clock.index.isin(spelled.index), spelled)
    day = date.str.replace(r"[T ]00:00(:00(\.0+)?)?\S*$", "", regex=True)
    return clock.mask(clock.str.match(r"\d\d?:"), day + " " + clock)


def readings(cells: pd.Series, decimal: str, path: Path, order_stated: object) -> pd.DataFrame:
    """Each time with the day first and with the month first, which differ only if it is unsure."""
    numbers = to_numbers(cells, decimal)
    _refuse_rounded(cells[numbers.notna()], path)
    # The units are a thousand apart, so only one of them gives a date from 1973 on.
    per_second = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1, 1e3, 1e6], 1e9)
    seconds = numbers / per_second
    compact = cells[numbers.between(2e13, 2.1e13) | numbers.between(2e11, 2.1e11)]
    seconds[compact.index] = _since_1970(compact.str.ljust(14, "0"), "%Y%m%d%H%M%S")

    text = cells[numbers.isna()].str.upper().str.replace(DOTTED_CLOCK, r"\1:\2:\3", regex=True)
    # A date alone is no time of a report, and pandas would also accept "now".
    iso = text[text.str.match(r"\d{4}-?\d\d-?\d\d[T\s]+\d")].str.replace(",", ".")
    seconds = seconds.fillna(_since_1970(iso.str.removesuffix("UTC").str.strip(), "ISO8601"))
    found = pd.DataFrame({"day_first": seconds, "month_first": seconds})
    if len(other := text[seconds[text.index].isna() & text.str.contains(":")]):
        found = found.fillna(_spelled_out(other.str[:100], bool(order_stated)))
    return found.where((found >= 0) & (found <= YEAR_2100_S))


def _since_1970(text: pd.Series, spelling: str) -> pd.Series:
    dates = pd.to_datetime(text, format=spelling, utc=True, errors="coerce")
    return (dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds()


def _spelled_out(text: pd.Series, order_stated: bool) -> pd.DataFrame:
    """Clock times are many and regular. Dates are few, so each gets a full parser."""
    parts = text.str.extract(CLOCK)
    parts = parts[parts.hour.notna()].fillna("")

    def part(name: str) -> pd.Series:
        return parts[name].str.replace(",", ".").replace("", "0").astype(float)

    hour = part("hour").where(parts.half == "", part("hour") % 12 + 12 * (parts.half == "P"))
    zone_min = (60 * part("zone_hour") + part("zone_minute")) * np.where(parts.sign == "-", -1, 1)
    zone_min += 60 * parts.zone.map(ZONE_HOURS).astype(float)
    clock_s = 3600 * hour + 60 * (part("minute") - zone_min) + part("second")
    dates = (parts.before + " " + parts.after).str.strip(" ,-_").str.removesuffix(" AT")
    distinct = dates.unique()[:MOST_DATES_A_CHUNK]
    orders = {"day_first": True, "month_first": False}
    return pd.DataFrame(
        {
            name: clock_s
            + dates.map({d: _midnight_s(d, order, order_stated) for d in distinct}).astype(float)
            for name, order in orders.items()
        }
    )


def _midnight_s(date: str, day_first: bool, order_stated: bool) -> float:
    if not date:
        return 0.0
    with contextlib.suppress(ValueError, OverflowError):
        if numeric := NUMERIC_DATE.fullmatch(date):
            first, second, year = map(int, re.findall(r"\d+", date))
            day_first |= numeric[1] == "." and not order_stated  # wherever dots are used
            day, month = (first, second) if day_first else (second, first)
            found = datetime.datetime(year if year > 99 else 2000 + year, month, day)
        else:
            found = dateutil.parser.parse(date, default=datetime.datetime(1, 1, 1), ignoretz=True)
        return found.replace(tzinfo=datetime.UTC).timestamp()
    return np.nan


def to_clock(both: pd.DataFrame, column: str, path: Path) -> Clock:
    """Choose between the `readings` of a whole file."""
    day_first, month_first = both.day_first, both.month_first
    stated = states_order([column])
    if stated or day_first.count() != month_first.count() or day_first.equals(month_first):
        by_day = stated[1] if stated else day_first.count() >= month_first.count()
        return _from_spreadsheet(day_first if by_day else month_first, column, path)
    if (day_first - month_first).round().nunique() <= 1:  # one date: the flights are the same
        return Clock(day_first, dated=False)
    line = (day_first != month_first).idxmax()
    raise InputError(
        f"{path}, line {line}: the dates could have the day or the month first. "
        "Rename the column to timestamp_dmy or timestamp_mdy to say which."
    )


def _from_spreadsheet(time_s: pd.Series, column: str, path: Path) -> Clock:
    known = time_s[time_s.between(*SPREADSHEET_DAYS)]
    if len(known) > 0.9 * time_s.count() and known.max() - known.min() < 31:
        if (known.round(5) != known).any():
            return Clock(((time_s - SPREADSHEET_1970) * DAY_S).round(1), dated=True)
        if (known % 1).any():
            where = f"{path}, line {known.index[0]}: {column} {known.iloc[0]}"
            raise InputError(f"{where} looks like a rounded count of days. {WRITE_TIMES}")
    return Clock(time_s, dated=bool(time_s.median() > 365 * DAY_S))


def refuse_unsure(reports: pd.DataFrame, first_cell: str, path: Path) -> None:
    """Times that read well one by one, but have lost their seconds or their date."""
    time_s = reports.time_s
    if ":" in first_cell and (time_s % 60 == 0).all():
        distinct = reports.drop_duplicates(["icao24", "callsign", "time_s", "lat", "lon"])
        if distinct.duplicated(["icao24", "callsign", "time_s"]).mean() > 0.25:
            raise InputError(f"{path}: times such as {first_cell!r} lack seconds. {WRITE_TIMES}")
    whole = time_s[(time_s % 1 == 0) & (time_s < 240_000)].drop_duplicates()
    if (
        len(whole) >= 60
        and (whole % 100 < 60).all()
        and (whole % 50).any()
        and ":" not in first_cell
    ):
        raise InputError(f"{path}: times such as {first_cell!r} look like HHMMSS. {WRITE_TIMES}")
    spans_the_day = time_s.min() < NEAR_MIDNIGHT_S and 0 < DAY_S - time_s.max() < NEAR_MIDNIGHT_S
    if ":" in first_cell and spans_the_day and (time_s.diff().abs() > DAY_S / 2).any():
        raise InputError(f"{path}: times such as {first_cell!r} may pass midnight. {WRITE_TIMES}")


def _refuse_rounded(cells: pd.Series, path: Path) -> None:
    sample = cells.head(DECIMAL_SAMPLE_ROWS)
    if len(sample) and all(sample.str.fullmatch(r"\d[.,]\d{1,5}E\+\d+")):
        where = f"{path}, line {cells.index[0]}: {cells.name} {cells.iloc[0]!r}"
        raise InputError(f"{where} was rounded by a spreadsheet. {WRITE_TIMES}")

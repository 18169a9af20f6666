"""A column of times, however they are spelled, as seconds since 1970."""

import contextlib
import datetime
import re
from collections.abc import Callable, Iterable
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
NEAR_MIDNIGHT_S = 600
WRITE_TIMES = "Write times as 2018-08-01 11:00:00, or as whole seconds since 1970."

CLOCK = r"^(?P<before>.*?)T?(\d\d?):([0-5]\d)(?::([0-6]\d(?:[.,]\d+)?))?(?P<after>\D.*)?$"
DOTTED_CLOCK = r"(\s\d\d?)\.(\d\d)\.(\d\d)$"
# The names that mean one thing everywhere. For the rest, a file must give the offset.
ZONE_HOURS = {
    **dict.fromkeys(["", "Z", "UTC", "GMT", "WET"], 0),
    **{"WEST": 1, "CET": 1, "MEZ": 1, "CEST": 2, "MESZ": 2, "EET": 2, "EEST": 3, "JST": 9},
    **{"EDT": -4, "EST": -5, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
DAY_AND_MONTH = re.compile(r"(?<![\d:./-])(\d\d?)([-/. ]) ?\d\d?[-/. ] ?(\d\d|\d{4})(?![\d:])")

Where = Callable[[int], str]  # the file and line of a row


class Clock(NamedTuple):
    time_s: pd.Series
    dated: bool  # whether the date is beyond doubt, and not only the time between rows


def states_order(columns: Iterable[str]) -> re.Match[str] | None:
    return re.search(r"(dmy|ddmm|timeover)|(mdy|mmdd)", " ".join(columns))


def with_date(clock: pd.Series, date: pd.Series, decimal: str) -> pd.Series:
    """Join a column of dates to the times that are only a clock, or seconds of the day."""
    seconds = to_numbers(clock, decimal)
    of_the_day = seconds[seconds.between(0, DAY_S, "left") & (date != "")]
    if len(of_the_day):
        spelled = pd.to_datetime(of_the_day, unit="s").dt.strftime("%H:%M:%S.%f")
        clock = clock.mask(clock.index.isin(spelled.index), spelled)
    day = date.str.replace(r"[T ]00:00(:00(\.0+)?)?\S*$", "", regex=True)
    return clock.mask(clock.str.match(r"\d\d?:"), day + " " + clock)


def readings(cells: pd.Series, decimal: str, where: Where, order_stated: object) -> pd.DataFrame:
    """Each time with the day first and with the month first, which differ only if it is unsure."""
    numbers = to_numbers(cells, decimal)
    _refuse_rounded(cells[numbers.notna()], where)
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
    """The parser is slow, so it gets only the distinct midnights, each with its date and zone."""
    parts = text.str.extract(CLOCK).dropna(subset=[1]).fillna({3: "0", "after": ""})
    hour, minute, second = (parts[n].str.replace(",", ".").astype(float) for n in (1, 2, 3))
    # The parser would take GMT+2 as POSIX does, for two hours behind, and A.M. for a zone.
    after = parts.after.str.replace(r"(?:UTC|GMT) ?([-+])|\.(M)\.?", r"\1\2", regex=True)
    past_s = 3600 * hour.mask(after.str.match(r"\s*[AP]M\b"), hour % 12) + 60 * minute + second
    midnights = parts.before.str.strip(" ,-_") + " 00:00" + after
    found = {
        name: midnights.map({m: _parsed_s(m, order, order_stated) for m in midnights.unique()})
        for name, order in (("day_first", True), ("month_first", False))
    }
    return pd.DataFrame(found).astype(float).add(past_s, axis=0)


def _parsed_s(text: str, day_first: bool, order_stated: bool) -> float:
    if (numeric := DAY_AND_MONTH.search(text)) and ":" not in text[: numeric.start()]:
        text = text[numeric.start() :]  # without the day's name, which may be in any language
    day_first = bool(numeric and (day_first or (numeric[2] == "." and not order_stated)))
    # A date without its year stays in the year 1, and is out of range.
    default = datetime.datetime(
        1970 if re.fullmatch(r" 00:00[^\d+-]*([+-][\d:]+)?", text) else 1, 1, 1
    )
    with contextlib.suppress(ArithmeticError, KeyError, ValueError):
        found = dateutil.parser.parse(text, default=default, dayfirst=day_first, tzinfos=_zone_s)
        # The parser swaps day and month if only that gives a date.
        if not numeric or int(numeric[1]) == (found.day if day_first else found.month):
            return found.timestamp()
    return np.nan


def _zone_s(name: str | None, offset_s: int | None) -> int:
    return 3600 * ZONE_HOURS[name or ""] if offset_s is None else offset_s


def to_clock(day_first: pd.Series, month_first: pd.Series, column: str, where: Where) -> Clock:
    """Choose between the `readings` of a whole file."""
    stated = states_order([column])
    if stated or day_first.count() != month_first.count() or day_first.equals(month_first):
        by_day = stated[1] if stated else day_first.count() >= month_first.count()
        return _from_spreadsheet(day_first if by_day else month_first, column, where)
    if (day_first - month_first).round().nunique() <= 1:  # one date: the flights are the same
        return Clock(day_first, dated=False)
    row = int((day_first != month_first).argmax())
    raise InputError(
        f"{where(row)}: the dates could have the day or the month first. "
        "Rename the column to timestamp_dmy or timestamp_mdy to say which."
    )


def _from_spreadsheet(time_s: pd.Series, column: str, where: Where) -> Clock:
    known = time_s[time_s.between(*SPREADSHEET_DAYS)]
    if len(known) > 0.9 * time_s.count() and known.max() - known.min() < 31:
        if (known.round(5) != known).any():
            return Clock(((time_s - SPREADSHEET_1970) * DAY_S).round(1), dated=True)
        if (known % 1).any():
            cell = f"{where(known.index[0])}: {column} {known.iloc[0]}"
            raise InputError(f"{cell} looks like a rounded count of days. {WRITE_TIMES}")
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


def _refuse_rounded(cells: pd.Series, where: Where) -> None:
    sample = cells.head(DECIMAL_SAMPLE_ROWS)
    if len(sample) and all(sample.str.fullmatch(r"\d[.,]\d{1,5}E\+\d+")):
        cell = f"{where(cells.index[0])}: {cells.name} {cells.iloc[0]!r}"
        raise InputError(f"{cell} was rounded by a spreadsheet. {WRITE_TIMES}")

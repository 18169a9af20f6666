"""Columns of text to numbers and times. A cell that cannot be read becomes NaN."""

from pathlib import Path

import numpy as np
import pandas as pd

from jaxatc.errors import InputError

BLANKS = ("", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n")
DECIMAL_SAMPLE_ROWS = 1000
YEAR_2100_S = 4.1e9
SPREADSHEET_DAYS = (36_526, 73_051)  # the years 2000 to 2100
WRITE_TIMES = "Write times as 2018-08-01 11:00:00, or as whole seconds since 1970."


def is_blank(cells: pd.Series) -> pd.Series:
    """Whether a cell is one of the ways to write "no value". Not for names: NA is a name."""
    return cells.str.lower().isin(BLANKS)


def decimal_mark(cells: pd.DataFrame) -> str:
    """The mark of most numbers that leave no doubt: 47,25 counts, and 38,000 does not."""
    sample = pd.Series(cells.head(DECIMAL_SAMPLE_ROWS).to_numpy().ravel())
    marks = sample.str.extract(r"^-?\d+([.,])(?:\d{1,2}|\d{4,})$")[0]
    if marks.isna().all():
        marks = sample.str.extract(r"^-?\d+([.,])\d+$")[0]
    return "," if (marks == ",").sum() > (marks == ".").sum() else "."


def to_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    # Most files are plain, and only their other cells need the slow path.
    unusual = (numbers.isna() & (cells != "")) | (decimal == ",")
    text = cells[unusual].str.replace("\N{MINUS SIGN}", "-")
    grouping = "[.'\u2019\\s]" if decimal == "," else "[,'\u2019\\s]"
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{decimal}]\d*)?")
    text[grouped] = text[grouped].str.replace(grouping, "", regex=True)
    numbers[unusual] = pd.to_numeric(text.str.replace(decimal, "."), errors="coerce")
    return numbers


def to_epoch_s(cells: pd.Series, decimal: str, path: Path) -> pd.Series:
    """Seconds since 1970, from s, ms, us or ns, or from ISO 8601 (UTC unless it has a zone)."""
    numbers = to_numbers(cells, decimal)
    text = cells[numbers.isna()]
    _refuse_lossy_numbers(cells[numbers.notna()], numbers.dropna(), path)
    _refuse_local_dates(text, path)
    # The units are a thousand apart, so only one of them gives a date from 1973 on.
    per_second = np.select([numbers < 1e11, numbers < 1e14, numbers < 1e17], [1, 1e3, 1e6], 1e9)
    seconds = numbers / per_second

    # A date alone is no time of a report, and pandas would also accept "now".
    text = text[text.str.match(r"\d{4}\S*[Tt\s]+\d")].str.upper()
    text = text.str.removesuffix("UTC").str.strip().str.replace(",", ".")
    dates = pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")
    seconds = seconds.fillna((dates - pd.Timestamp(0, tz="UTC").as_unit("s")).dt.total_seconds())
    return seconds.where(seconds.between(0, YEAR_2100_S))


def _refuse_local_dates(cells: pd.Series, path: Path) -> None:
    doubtful = cells[cells.str.match(r"\d{1,2}[-/.]\d{1,2}[-/.]\d{2}")]
    if len(doubtful):
        raise _bad_time(doubtful, "could have the day or the month first", path)
    worded = cells[cells.str.match(r"(?:\d{1,2}\W+)?[A-Za-z]{3}.*\d\d:\d\d")]
    if len(worded):
        raise _bad_time(worded, "is not ISO 8601", path)


def _refuse_lossy_numbers(cells: pd.Series, numbers: pd.Series, path: Path) -> None:
    if cells.empty:
        return
    if all(cells.head(DECIMAL_SAMPLE_ROWS).str.fullmatch(r"\d[.,]\d{1,5}E\+\d+")):
        raise _bad_time(cells, "was rounded by a spreadsheet", path)
    within_a_month = numbers.max() - numbers.min() < 31
    if within_a_month and numbers.between(*SPREADSHEET_DAYS).all() and (numbers % 1).any():
        raise _bad_time(cells, "looks like a spreadsheet's count of days", path)


def _bad_time(cells: pd.Series, problem: str, path: Path) -> InputError:
    where = f"{path}, line {cells.index[0]}"
    return InputError(f"{where}: {cells.name} {cells.iloc[0][:40]!r} {problem}. {WRITE_TIMES}")

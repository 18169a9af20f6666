"""EUROCONTROL's SO6: a line for each segment, in minutes of arc and flight levels."""

import re
from pathlib import Path

import pandas as pd

from jaxatc.atc.files.formats.adapted import Adapted
from jaxatc.tables.cells import to_numbers
from jaxatc.tables.table import OVERFLOW, Table

FIELDS = (
    *("segment", "origin", "destination", "typecode", "time0", "time1", "fl0", "fl1", "status"),
    *("callsign", "date0", "date1", "lat0", "lon0", "lat1", "lon1", "flightid", "sequence"),
    *("length", "parity"),
)
SHARED = ("typecode", "callsign", "flightid")
# Two times, two levels, a status, a callsign and two dates.
SEGMENT = re.compile(r"([ \t,;])(?:\d{1,6}\1+){4}[012]\1+[\w-]+(?:\1+\d{5,6}){2}\1+-?\d")


def adapt(path: Path, line: str) -> Adapted | None:
    if not (segment := SEGMENT.search(line)):
        return None
    names = (*SHARED, "timestamp", "fl", "lat", "lon")
    return Adapted(Table(path, 0, segment[1], FIELDS), FIELDS, names, _convert)


def _convert(cells: pd.DataFrame) -> pd.DataFrame:
    def degrees(minutes: pd.Series) -> pd.Series:
        numbers = to_numbers(minutes.str.replace(",", "."), ".") / 60
        return numbers.astype(str).where(numbers.notna(), minutes)

    ends = [
        cells[[*SHARED, OVERFLOW]].assign(
            timestamp="20" + cells[f"date{end}"].str.zfill(6) + cells[f"time{end}"].str.zfill(6),
            fl=cells[f"fl{end}"],
            lat=degrees(cells[f"lat{end}"]),
            lon=degrees(cells[f"lon{end}"]),
        )
        for end in "01"
    ]
    return pd.concat(ends).sort_index(kind="stable").drop_duplicates()

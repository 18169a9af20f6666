"""SBS (BaseStation) messages, as port 30003 gives them. Each holds only part of a state."""

import re
from pathlib import Path

import pandas as pd

from jaxatc.atc.files.columns import PARTIAL
from jaxatc.atc.files.formats.adapted import Adapted
from jaxatc.tables.table import Table

FIELDS = (
    *("kind", "subtype", "session", "aircraft", "icao24", "record", "date", "time", "logdate"),
    *("logtime", "callsign", "altitudeft", "speedkt", "track", "lat", "lon", "climb", "squawk"),
    *("alert", "emergency", "spi", "onground"),
)
STATE = ("callsign", "altitudeft", "speedkt", "track", "lat", "lon", "onground")
# Loggers may put cells of their own, such as a time, before the message.
MESSAGE = re.compile(
    r"\b(?:MSG|MLAT)([,;\t|])\s*[1-8](?:\.0)?\s*\1(?:[^,;\t|]*\1){2}\s*~?[\dA-Fa-f]{6}\b"
)
SURFACE_POSITION = ("2", "2.0")


def adapt(path: Path, line: str) -> Adapted | None:
    if not (message := MESSAGE.search(line := line.replace('"', ""))):
        return None
    before = ("",) * line.count(message[1], 0, message.start())
    table = Table(path, 0, message[1], before + FIELDS)
    names = ("icao24", "date", "time", *STATE)
    return Adapted(table, ("kind", "subtype", *names), (*names, PARTIAL), _convert)


def _convert(cells: pd.DataFrame) -> pd.DataFrame:
    # The receiver's own notices have a status where a message has its callsign.
    cells = cells[~cells.kind.isin(("SEL", "ID", "AIR", "STA", "CLK"))]
    return cells.assign(
        altitudeft=cells.altitudeft.str.removesuffix("H"),  # which marks a height from GNSS
        onground=cells.onground.mask(cells.subtype.isin(SURFACE_POSITION), "1"),
    )

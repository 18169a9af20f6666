"""Flightradar24's CSV of one flight, which has both coordinates in one cell and no address."""

import pandas as pd

from jaxatc.atc.files.columns import COLUMNS
from jaxatc.atc.files.formats.adapted import Adapted
from jaxatc.tables.cells import is_blank
from jaxatc.tables.opening import AnyTable

NAMES = ("position", "speed", "direction")
RENAMED = {"speed": "speedkt", "direction": "track"}
POSITION = r"^\(?(?P<lat>.*?)(?:\s*[,;]\s*|\s+)(?P<lon>.*?)\)?$"


def adapt(table: AnyTable) -> Adapted | None:
    if "position" not in table.names or set(COLUMNS["lat"]) & set(table.names):
        return None
    taken = [name for name in table.names if name]
    named: list[str] = []

    def convert(cells: pd.DataFrame) -> pd.DataFrame:
        # Its usual callsign holds the file's reports together, where theirs is blank or garbled.
        callsigns = cells.get("callsign", cells.position[:0])
        named.extend([*callsigns[~is_blank(callsigns)].mode(), table.path.stem])
        position = cells.position.str.extract(POSITION).fillna({"lat": cells.position, "lon": ""})
        cells = cells.rename(columns=RENAMED).assign(lat=position.lat, lon=position.lon)
        return cells if "flightid" in cells else cells.assign(flightid=named[0])

    names = [*(RENAMED.get(name, name) for name in taken), "lat", "lon", "flightid"]
    return Adapted(table, taken, list(dict.fromkeys(names)), convert)

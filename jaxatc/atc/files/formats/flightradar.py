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
    times = [name for name in COLUMNS["time_s"] if name in taken]
    ids: list[str] = []

    def convert(cells: pd.DataFrame) -> pd.DataFrame:
        # One id holds the file's reports together, where their callsign is blank or garbled.
        # The next leg may have the same callsign, and a second download has the same start too.
        callsigns = cells.get("callsign", cells.position[:0])
        usual, start = callsigns[~is_blank(callsigns)].mode(), cells[times[0]].iloc[0]
        ids.append(f"{usual[0]} from {start}" if len(usual) else table.path.stem)
        position = cells.position.str.extract(POSITION).fillna({"lat": cells.position, "lon": ""})
        cells = cells.rename(columns=RENAMED).assign(lat=position.lat, lon=position.lon)
        return cells if "flightid" in cells else cells.assign(flightid=ids[0])

    names = [*(RENAMED.get(name, name) for name in taken), "lat", "lon", "flightid"]
    return Adapted(table, taken, list(dict.fromkeys(names)), convert)

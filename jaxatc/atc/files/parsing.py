"""A chunk of text cells as numbers and names."""

import pandas as pd

from jaxatc.atc.files import times
from jaxatc.atc.files.columns import COLUMNS, FLIGHT_IDS, scale_of
from jaxatc.atc.files.traffic import MAX_GAP_S, MIN_FLYING_KT
from jaxatc.tables.cells import is_blank, to_numbers
from jaxatc.tables.table import OVERFLOW

RANGES = {
    "lat": (-90, 90),
    "lon": (-180, 360),
    "alt_ft": (-2_000, 100_000),
    "speed_kt": (0, 2_000),
    "track_deg": (-360, 360),
}
TRUE = ("true", "t", "yes", "y", "1", "1.0", "-1", "-1.0", "wahr", "vrai", "verdadero", "vero")
DESIGNATOR, MESSAGE_TYPES = r"[A-Za-z][A-Za-z\d]{1,3}", ("ADSB", "ADSC", "MLAT", "MSG", "TISB")
HIGHEST_AIRPORT_FT = 15_000.0
ONE_FLIGHT_GAP_S = 6 * 3600.0  # the points of a flight plan may be an ocean apart


def parse(
    chunk: pd.DataFrame, columns: dict[str, str], decimal: str, where: times.Where
) -> pd.DataFrame:
    """Every field, each row's first `problem`, and why a sound row is set `aside`."""
    absent = pd.Series("", chunk.index)
    text = {field: chunk[columns[field]] if field in columns else absent for field in COLUMNS}
    order_stated = times.states_order(columns.values())

    def readings(field: str) -> pd.DataFrame:
        if "date" in columns:
            text[field] = times.with_date(text[field], text["date"], decimal)
        return times.readings(text[field], decimal, where, order_stated)

    reports = readings("time_s")
    reports["time_s"] = reports.day_first.fillna(reports.month_first)
    if "position_time" in columns:
        reports = reports.join(readings("position_time").add_prefix("fix_"))
    reports["age_s"] = to_numbers(text["age_s"], decimal) if "age_s" in columns else 0.0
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

    by_flight = columns.get("icao24") in FLIGHT_IDS
    if by_flight and "callsign" in columns and len(chunk) > 2 and text["icao24"].is_unique:
        by_flight, text["icao24"] = False, absent  # a database's key of each row
    address = text["icao24"].str.removesuffix(".0") if by_flight else text["icao24"].str.lower()
    reports["icao24"] = _names(address).mask(is_blank(address))
    reports["gap_s"] = ONE_FLIGHT_GAP_S if by_flight else MAX_GAP_S
    unnamed = is_blank(text["callsign"]) & reports.icao24.notna()  # alone, NA may be a name
    reports["callsign"] = _names(text["callsign"]).mask(unnamed)
    nameless = reports.icao24.isna() & reports.callsign.isna()
    reports["problem"] = problem.mask(nameless & (problem == ""), "no icao24 or callsign")
    reports["typecode"] = _types(text["typecode"], columns.get("typecode"))
    taxiing = (reports.speed_kt < MIN_FLYING_KT) & ~(reports.alt_ft > HIGHEST_AIRPORT_FT)
    said = text["on_ground"].str.lower().isin(TRUE) | (text["alt_ft"].str.lower() == "ground")
    reports["aside"] = absent.mask(said | taxiing, "on the ground")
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

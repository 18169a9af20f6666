"""Which reports make one flight, and which of them to believe."""

from collections.abc import Iterator

import pandas as pd

from jaxatc.atc.files.glitches import jumps, lasting_glitches
from jaxatc.atc.files.traffic import MAX_GAP_S, Skipped
from jaxatc.atc.units import SECONDS_PER_HOUR, WAYPOINT_REACH_NM

GARBLED_FOR_S = 120.0
MANY_JUMPS = 10
QUANTITIES = {"alt_ft": "altitudes", "speed_kt": "speeds"}  # a circling track may be anything


def tracks_of(reports: pd.DataFrame) -> tuple[pd.DataFrame, list[Skipped]]:
    """The reports by `flight`, then time. A flight is a stretch of one address and callsign."""
    reports = reports.sort_values("time_s", kind="stable")
    skipped: list[Skipped] = []

    def note(rows: pd.Series, what: str) -> pd.Series:
        skipped.extend(_notes(reports[rows], what))
        return rows

    reports["flight"] = stretches(reports, ["icao24"])
    garbled = note(_garbled(reports), "with a callsign that is taken as garbled")
    reports["callsign"] = reports.callsign.mask(garbled)
    for name, other in (("icao24", "callsign"), ("callsign", "icao24")):
        if reports[name].hasnans and reports[name].notna().any():
            known = reports[reports[other].notna()]
            stretch = known[name].groupby(stretches(known, [other]))
            reports[name] = reports[name].fillna(stretch.ffill()).fillna(stretch.bfill())
    reports["callsign"] = reports.callsign.fillna(reports.icao24)
    reports["flight"] = stretches(reports, ["icao24", "callsign"])
    reports["typecode"] = reports.typecode.groupby(reports.flight).transform("first")
    labels = ["line", "icao24", "callsign", "typecode"]
    reports = reports.drop_duplicates(reports.columns.drop(labels))
    reports = reports.sort_values("flight", kind="stable")

    entangled, doubtful = _leaping(reports)
    note(doubtful, "that leap, as if two aircraft had one name; add an icao24")
    reports = reports[~note(entangled, "of two aircraft with one name; add an icao24")]
    reports = reports[~note(_frozen(reports), "that repeat a position while it flies on")]
    reports = reports[~note(lasting_glitches(reports, "position"), "with impossible positions")]
    for quantity, plural in QUANTITIES.items():
        wrong = note(lasting_glitches(reports, quantity), f"with impossible {plural}")
        reports[quantity] = reports[quantity].mask(wrong)
    return reports, skipped


def stretches(reports: pd.DataFrame, names: list[str]) -> pd.Series:
    """Number the unbroken stretches of reports, given in time order, that share these names."""
    aircraft = reports.groupby(names, dropna=False)
    gaps = (aircraft.time_s.diff() > reports.gap_s).groupby(aircraft.ngroup()).cumsum()
    return reports.groupby([aircraft.ngroup(), gaps]).ngroup()


def _notes(reports: pd.DataFrame, what: str) -> Iterator[Skipped]:
    flights = reports.groupby("flight")
    names = flights.callsign.first()
    for line, name, count in zip(flights.line.first(), names, flights.size(), strict=True):
        yield Skipped(line, f"{name}: {count} report(s) {what}")


def _garbled(reports: pd.DataFrame) -> pd.Series:
    """Another callsign on an address's unbroken track, while brief or amid the usual one."""
    rows = reports[reports.icao24.notna() & reports.callsign.notna()]
    rows = rows[rows.groupby("flight").callsign.transform("nunique") > 1]
    rows = rows.sort_values("flight", kind="stable")
    renamed = rows.callsign != rows.callsign.shift()
    broken = jumps(rows, "position") | (rows.groupby("flight").time_s.diff() > MAX_GAP_S)
    leap = broken & renamed
    rows["apart"] = leap | leap.shift(-1, fill_value=False)
    own = rows.groupby(["flight", "callsign"])
    spell_s = rows.time_s.groupby([rows.flight, renamed.cumsum()])
    first_s, last_s = spell_s.transform("min"), spell_s.transform("max")
    count = own.time_s.transform("size")
    most = count.groupby(rows.flight).transform("max")
    usual_s = rows.time_s.where(count == most).groupby(rows.flight)
    within = (first_s > usual_s.transform("min")) & (last_s < usual_s.transform("max"))
    passing = within | (last_s - first_s <= GARBLED_FOR_S)
    garbled = passing & (count < most) & ~own.apart.transform("any")
    return garbled.reindex(reports.index, fill_value=False)


def _leaping(reports: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Of flights with no address: all that go to and fro, and the leaps of those with many."""
    rows = reports[reports.icao24.isna() | (reports.gap_s > MAX_GAP_S)]
    leaps = jumps(rows, "position")
    own = leaps.groupby(rows.flight)
    # One wrong position makes two leaps in a row, and a second aircraft makes many.
    in_a_row = leaps.groupby([rows.flight, (~leaps).cumsum()]).transform("sum")
    enough = (0.75 * own.transform("size")).clip(MANY_JUMPS / 2, MANY_JUMPS)
    entangled = in_a_row.groupby(rows.flight).transform("max") >= enough
    doubtful = leaps & ~entangled & (own.transform("sum") >= MANY_JUMPS)
    found = pd.concat([entangled, doubtful], axis=1).reindex(reports.index, fill_value=False)
    return found.iloc[:, 0], found.iloc[:, 1]


def _frozen(reports: pd.DataFrame) -> pd.Series:
    """Repeats of a position that the reported speed has left far behind."""
    place = reports[["flight", "lat", "lon"]]
    moved = (place != place.shift()).any(axis=1)
    hold = moved.cumsum()
    held_s = reports.time_s - reports.time_s.where(moved).ffill()
    behind_nm = (reports.speed_kt * held_s / SECONDS_PER_HOUR).groupby(hold).transform("max")
    first, last = (hold == hold.groupby(reports.flight).transform(how) for how in ("min", "max"))
    # Nothing tells how old a flight's first position is.
    return (behind_nm > WAYPOINT_REACH_NM) & (first | ~moved) & ~(first & last)

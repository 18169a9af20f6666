"""Traffic on the globe, as every reader returns it."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

MIN_FLYING_KT = 30.0
MAX_GAP_S = 600.0  # between the reports of one flight
NAMES_SHOWN = 5

Points = tuple[tuple[float, float], ...]  # (lat, lon)


@dataclass(frozen=True)
class Flight:
    """A flight as it enters, and where it is bound."""

    callsign: str
    time_s: float  # since the start of the file
    lat: float
    lon: float
    alt_ft: float
    hdg_deg: float  # clockwise from true north
    tas_kt: float
    route: Points  # as in the file
    exit_alt_ft: float  # as in the file; a scenario takes the nearest level within reach
    path: Points  # what it will fly, ending at the exit point; empty if it cannot be flown
    typecode: str = ""  # such as A320; empty if the file gives none
    schedule_kt: tuple[float, ...] = ()  # true airspeed at `SCHEDULE_FT`; empty if constant
    cruise_alt_ft: float | None = None  # if that is well above both entry and exit
    cruise_kt: float | None = None  # of a recorded flight that enters as it takes off


@dataclass(frozen=True)
class Shape:
    """A sector, or an area to avoid as it lies at time 0."""

    name: str
    file: str
    ring: Points
    floor_ft: float = 0.0
    ceiling_ft: float | None = None
    velocity_kt: tuple[float, float] = (0.0, 0.0)  # east and north


@dataclass(frozen=True)
class Layout:
    sector: Shape | None = None
    areas: tuple[Shape, ...] = ()

    def overlaid(self, other: "Layout") -> "Layout":
        """The other's sector wins, and its areas are added."""
        return Layout(other.sector or self.sector, self.areas + other.areas)


@dataclass(frozen=True)
class Skipped:
    line: int  # from 1, as an editor counts
    reason: str


@dataclass(frozen=True)
class Traffic:
    flights: tuple[Flight, ...]  # by time, then callsign
    skipped: tuple[Skipped, ...]  # by file, then line
    layout: Layout = Layout()
    cause: str = field(default="", compare=False)  # why none can be flown, should that be so
    # When a flight's `time_s` is 0, in seconds since 1970, if the file has a sure date.
    start_utc_s: float | None = field(default=None, compare=False)

    @classmethod
    def of(cls, flights: Iterable[Flight], skipped: tuple[Skipped, ...], cause: str) -> "Traffic":
        in_order = sorted(flights, key=lambda flight: (flight.time_s, flight.callsign))
        return cls(tuple(in_order), skipped, cause=cause)

    def flown(self) -> list[Flight]:
        """In the order of a scenario's flights."""
        return sorted((f for f in self.flights if f.path), key=lambda flight: flight.time_s)


def listed(names: Collection[str]) -> str:
    """The first few, for a message."""
    more = f" and {len(names) - NAMES_SHOWN:,} more" * (len(names) > NAMES_SHOWN)
    return ", ".join(list(names)[:NAMES_SHOWN]) + more

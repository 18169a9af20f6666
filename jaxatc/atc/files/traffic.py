"""Traffic on the globe, as every reader returns it."""

from collections.abc import Iterable
from dataclasses import dataclass

MIN_FLYING_KT = 30.0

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


@dataclass(frozen=True)
class Skipped:
    line: int  # from 1, as an editor counts
    reason: str


@dataclass(frozen=True)
class Traffic:
    flights: tuple[Flight, ...]  # by time, then callsign
    skipped: tuple[Skipped, ...]  # by line

    @classmethod
    def of(cls, flights: Iterable[Flight], skipped: Iterable[Skipped]) -> "Traffic":
        return cls(
            tuple(sorted(flights, key=lambda flight: (flight.time_s, flight.callsign))),
            tuple(sorted(skipped, key=lambda entry: entry.line)),
        )

    def flown(self) -> list[Flight]:
        """In the order of a scenario's flights."""
        return sorted((f for f in self.flights if f.path), key=lambda flight: flight.time_s)

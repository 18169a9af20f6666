"""Traffic on the globe, as every reader returns it."""

from dataclasses import dataclass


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
    route: tuple[tuple[float, float], ...]  # (lat, lon), ending at the exit point
    exit_alt_ft: float  # as in the file; a scenario takes the nearest level within reach


@dataclass(frozen=True)
class Skipped:
    line: int  # from 1, as an editor counts
    reason: str


@dataclass(frozen=True)
class Traffic:
    flights: tuple[Flight, ...]  # by time, then callsign
    skipped: tuple[Skipped, ...]  # by line

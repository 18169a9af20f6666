"""Settings of recorded traffic: the `traffic.` keys."""

import datetime
import math
import os
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, model_validator

from jaxatc.core.settings import AS_TYPED, Names, NonNegative, Positive, Real, settings

CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d))?")
SECONDS = re.compile(r"\d{1,9}(\.\d+)?")
DAY_S = 86_400


def moment_s(moment: str, first_s: float) -> float:
    """From seconds after `first_s`, a time on its day, or an ISO date and time."""
    if SECONDS.fullmatch(moment):
        return first_s + float(moment)
    if clock := CLOCK.fullmatch(moment):
        hours, minutes, seconds = (int(part or 0) for part in clock.groups())
        return first_s // DAY_S * DAY_S + 3600 * hours + 60 * minutes + seconds
    try:
        stated = datetime.datetime.fromisoformat(moment.upper())
    except ValueError:
        raise ValueError("write it as 11:00, as 2018-08-01T11:00, or in seconds") from None
    return stated.replace(tzinfo=stated.tzinfo or datetime.UTC).timestamp()


def _as_moment(value: Any) -> str:
    moment_s(str(value), 0)
    return str(value)


def _as_area(edges: tuple[float, ...]) -> tuple[float, ...]:
    if edges and not (
        len(edges) == 4 and -90 <= edges[0] < edges[2] <= 90 and max(map(abs, edges)) <= 180
    ):
        raise ValueError("give south, west, north and east in degrees, as in [45.8,6,47.8,10.5]")
    return edges


def _as_file(value: Any) -> str | None:
    """Absolute, so that a stored run finds it from any working directory."""
    if value is None or value == "":
        return None
    if not isinstance(value, str | os.PathLike):
        raise ValueError("give the path of a GeoJSON file")
    # Unlike those of `Path`, these never raise for an odd name, which the reader then refuses.
    return os.path.abspath(os.path.expanduser(value))  # noqa: PTH100, PTH111


def _as_files(value: Any) -> tuple[str, ...]:
    if isinstance(value, str) and not os.path.exists(value):  # noqa: PTH110
        value = [part.strip() for part in value.split(",")]
    values = value if isinstance(value, list | tuple) else [value]
    return tuple(dict.fromkeys(filter(None, map(_as_file, values))))


def _as_callsigns(value: Any) -> tuple[str, ...]:
    """The command line makes a number of a callsign that is all digits."""
    values = value if isinstance(value, list | tuple | set) else [value]
    if not all(isinstance(name, str | int) for name in values):
        raise ValueError("give callsigns, as in [KL204,SWR12]")
    return tuple(sorted({str(name).strip().upper() for name in values}))


Moment = Annotated[str, BeforeValidator(_as_moment)]


@settings
class TrafficConfig:
    density: Positive = 1.0  # 1 is as recorded, and 2 halves all entry times
    # A training episode has the flights that enter in a random window this long. 0 is all.
    window_s: NonNegative = 0.0

    # These cut a sector out of a larger file.
    start: Moment | None = None
    end: Moment | None = None
    area: Annotated[tuple[Real, ...], Names, AfterValidator(_as_area)] = ()
    floor_ft: Real | None = None
    ceiling_ft: Real | None = None
    sector: Annotated[str | None, AS_TYPED, BeforeValidator(_as_file)] = None  # a GeoJSON file

    avoid: Annotated[tuple[str, ...], AS_TYPED, BeforeValidator(_as_files)] = ()  # GeoJSON files
    uncontrolled: Annotated[tuple[str, ...], BeforeValidator(_as_callsigns), Names] = ()
    types: bool = False  # each aircraft flies as its type does
    schedules: bool = False  # a flight that climbs out or descends changes its speed
    shapes: bool = False  # those that a .scn draws become its sector and areas

    @property
    def band_ft(self) -> tuple[float, float]:
        return (
            -math.inf if self.floor_ft is None else self.floor_ft,
            math.inf if self.ceiling_ft is None else self.ceiling_ft,
        )

    @model_validator(mode="after")
    def _band_is_upright(self) -> Self:
        if self.band_ft[0] > self.band_ft[1]:
            raise ValueError("traffic.floor_ft is above traffic.ceiling_ft. Swap them")
        return self


# The class's own defaults are what a generated environment records, having no file.
FOR_FILES = TrafficConfig(window_s=900.0, types=True, schedules=True, shapes=True)

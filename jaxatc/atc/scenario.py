"""Traffic as data. Generators and file readers both make a `Scenario`."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Array, Float

from jaxatc.atc.units import LEVEL_FT

Values = Array | np.ndarray


class Scenario(NamedTuple):
    """Flights in order of entry time, on a flat plane with x east and y north."""

    entry_time_s: Float[Values, " flights"]
    position_nm: Float[Values, "flights 2"]
    altitude_ft: Float[Values, " flights"]
    heading_deg: Float[Values, " flights"]
    speed_kt: Float[Values, " flights"]  # true airspeed, at entry and as planned
    waypoints_nm: Float[Values, "flights waypoints 2"]  # padded by repeating the exit point
    exit_level_ft: Float[Values, " flights"]
    # The clearance that a flight enters under: normally no turn, and the nearest level.
    cleared_turn_deg: Float[Values, " flights"]
    cleared_level_ft: Float[Values, " flights"]
    # The lowest and highest level that may be cleared.
    floor_ft: Float[Values, ""]
    ceiling_ft: Float[Values, ""]


def nearest_level_ft(altitude_ft: Values) -> Values:
    return (altitude_ft / LEVEL_FT).round() * LEVEL_FT

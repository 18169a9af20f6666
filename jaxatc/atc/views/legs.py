"""Where aircraft are between decisions, as the rules of separation take them to fly."""

from typing import NamedTuple

import numpy as np
import shapely
from jaxtyping import Float, Int

from jaxatc.atc.rules.separation import ROUNDING_S
from jaxatc.core.types import take


class Legs(NamedTuple):
    """A leg is straight. It climbs or descends evenly for `climb_s`, and is level from then on."""

    flight: Int[np.ndarray, " legs"]
    start_s: Float[np.ndarray, " legs"]
    duration_s: Float[np.ndarray, " legs"]  # the same for all
    climb_s: Float[np.ndarray, " legs"]
    position_nm: Float[np.ndarray, "legs 2"]
    moved_nm: Float[np.ndarray, "legs 2"]
    alt_ft: Float[np.ndarray, " legs"]
    climbed_ft: Float[np.ndarray, " legs"]

    def position_after_nm(
        self, elapsed_s: Float[np.ndarray, "... legs"]
    ) -> Float[np.ndarray, "... legs 2"]:
        return self.position_nm + self.moved_nm * (elapsed_s / self.duration_s)[..., None]

    def alt_after_ft(
        self, elapsed_s: Float[np.ndarray, "... legs"]
    ) -> Float[np.ndarray, "... legs"]:
        return self.alt_ft + self.climbed_ft * np.minimum(elapsed_s / self.climb_s, 1)

    def at(self, time_s: float) -> "Legs":
        """One leg for each flight that is airborne then."""
        off_middle_s = np.abs(time_s - self.start_s - self.duration_s / 2)
        flying = take(self, off_middle_s <= self.duration_s / 2 + ROUNDING_S)
        return take(flying, np.unique(flying.flight, return_index=True)[1])

    def by_flight(self) -> list["Legs"]:
        order = np.lexsort((self.start_s, self.flight))
        firsts = np.flatnonzero(np.diff(self.flight[order])) + 1
        return [take(self, own) for own in np.split(order, firsts)]

    def path_nm(self) -> Float[np.ndarray, "legs+1 2"]:
        """Of one flight: where each leg starts, and where the last ends."""
        return np.vstack([self.position_nm, self.position_nm[-1] + self.moved_nm[-1]])

    def profile(self) -> Float[np.ndarray, "corners 2"]:
        """Of one flight: seconds and feet, wherever its rate of climb changes."""
        elapsed_s = np.stack([0 * self.climb_s, self.climb_s, self.duration_s])
        points = np.stack([self.start_s + elapsed_s, self.alt_after_ft(elapsed_s)]).T
        return shapely.get_coordinates(shapely.linestrings(points.reshape(-1, 2)).simplify(0.01))

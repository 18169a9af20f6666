"""The levels that recorded flights enter, cruise and leave at."""

import logging
from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Bool, Float, Int

from jaxatc.atc.files.traffic import Flight, listed
from jaxatc.atc.rules.performance import Performance
from jaxatc.atc.scenario import SCHEDULE_FT, nearest_level_ft
from jaxatc.atc.units import CLIMB_FT_PER_S, LEVEL_FT, SECONDS_PER_HOUR

log = logging.getLogger(__name__)

PerFlight = Float[np.ndarray, " flights"]

LOWEST_LEVEL_FT = 1000.0
CLIMB_MARGIN_S = 45.0


class Abilities(NamedTuple):
    """How fast each flight goes, and climbs or descends, at an altitude."""

    schedule_kt: Float[np.ndarray, "flights altitudes"]
    performance: Performance | None
    kind: Int[np.ndarray, " flights"] | None

    def speed_kt(self, altitude_ft: PerFlight) -> PerFlight:
        """Not held to the type's top speed, which would only leave more time."""
        place = np.interp(altitude_ft, SCHEDULE_FT, np.arange(len(SCHEDULE_FT)))
        below, rows = np.minimum(place.astype(int), len(SCHEDULE_FT) - 2), np.arange(len(place))
        low_kt, high_kt = self.schedule_kt[rows, below], self.schedule_kt[rows, below + 1]
        planned_kt = low_kt + (place - below) * (high_kt - low_kt)
        if self.performance is None:
            return planned_kt
        slowest_kt, _ = self.performance.speed_limits_kt(
            *map(jnp.asarray, (self.kind, altitude_ft))
        )
        return np.maximum(planned_kt, np.asarray(slowest_kt))

    def rate_ft_per_s(
        self, altitude_ft: PerFlight, climbing: Bool[np.ndarray, " flights"]
    ) -> PerFlight:
        if self.performance is None:
            return np.full(len(altitude_ft), CLIMB_FT_PER_S)
        arguments = map(jnp.asarray, (self.kind, altitude_ft, climbing))
        return np.asarray(self.performance.climb_ft_per_s(*arguments))

    def highest_level_ft(self, altitude_ft: PerFlight) -> PerFlight:
        """A flight that enters above its type's ceiling may stay there."""
        if self.performance is None:
            return np.full(len(altitude_ft), np.inf)
        ceiling_ft = np.asarray(self.performance.ceiling_ft)[self.kind]
        return np.maximum(ceiling_ft // LEVEL_FT * LEVEL_FT, level_ft(altitude_ft))


def level_ft(altitude_ft: PerFlight) -> PerFlight:
    return np.maximum(nearest_level_ft(altitude_ft), LOWEST_LEVEL_FT)


def exit_levels_ft(
    flights: Sequence[Flight], abilities: Abilities, route_nm: PerFlight
) -> PerFlight:
    altitude_ft, stated_ft = np.array([(f.alt_ft, f.exit_alt_ft) for f in flights], float).T
    wanted_ft = np.minimum(level_ft(stated_ft), abilities.highest_level_ft(altitude_ft))
    _warn_of_lowered("exit", flights, wanted_ft < level_ft(stated_ft))
    return _reachable_level_ft(altitude_ft, wanted_ft, abilities, route_nm)


def cruise_levels_ft(
    flights: Sequence[Flight], abilities: Abilities, exit_level_ft: PerFlight
) -> PerFlight:
    altitude_ft = np.array([flight.alt_ft for flight in flights], float)
    stated_ft = level_ft(np.array([flight.cruise_alt_ft for flight in flights], float))  # or NaN
    cruise_ft = np.minimum(stated_ft, abilities.highest_level_ft(altitude_ft))
    _warn_of_lowered("cruise", flights, cruise_ft < stated_ft)
    # The time limit allows for half the speed of entry, so such a flight must not descend early.
    too_slow = 2 * abilities.speed_kt(exit_level_ft) < [flight.tas_kt for flight in flights]
    return np.fmax(cruise_ft, np.maximum(exit_level_ft, too_slow * level_ft(altitude_ft)))


def _warn_of_lowered(
    which: str, flights: Sequence[Flight], lowered: Bool[np.ndarray, " flights"]
) -> None:
    if names := [flights[index].callsign for index in np.flatnonzero(lowered)]:
        log.warning("The %s level is lowered to the type's ceiling for %s.", which, listed(names))


def _reachable_level_ft(
    altitude_ft: PerFlight, wanted_ft: PerFlight, abilities: Abilities, route_nm: PerFlight
) -> PerFlight:
    """Go level by level while the route lasts. The entry level is always within reach."""
    reached_ft, here_ft = level_ft(altitude_ft), altitude_ft
    going = reached_ft != wanted_ft
    while going.any():
        next_ft = reached_ft + LEVEL_FT * np.sign(wanted_ft - reached_ft)
        ends_ft, climbing = (here_ft, next_ft), next_ft > here_ft
        rate_ft_per_s = np.min([abilities.rate_ft_per_s(ft, climbing) for ft in ends_ft], axis=0)
        nm_per_s = np.max([abilities.speed_kt(ft) for ft in ends_ft], axis=0) / SECONDS_PER_HOUR
        route_nm = route_nm - nm_per_s * np.abs(next_ft - here_ft) / rate_ft_per_s
        going &= route_nm >= nm_per_s * CLIMB_MARGIN_S
        reached_ft = here_ft = np.where(going, next_ft, reached_ft)
        going &= reached_ft != wanted_ft
    return reached_ft

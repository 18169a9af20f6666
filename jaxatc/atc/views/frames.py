"""What there is to tell about one decision, for replays and for other simulators."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Int

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.observation import look_around
from jaxatc.atc.rules.clearances import Clearance
from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.motion import Body, Targets, ground_velocity_kt

NOBODY = -1


class Frame(NamedTuple):
    """Every leaf has a leading axis over slots."""

    step_count: Int[Array, " aircraft"]
    airborne: Flags
    flight: Int[Array, " aircraft"]
    body: Body
    ground_velocity_kt: Vector
    was_cleared: Clearance
    cleared: Clearance
    sent_round: Flags  # the areas, by this decision
    cleared_heading_deg: PerAircraft
    own_navigation: Flags  # along the filed route, as the pilot now flies
    targets: Targets

    @classmethod
    def of(cls, before: Airspace, after: Airspace, heard: Clearance) -> "Frame":
        """From the states before and after the aircraft are cleared."""
        fleet, body = after.fleet, after.fleet.body
        on_route = True if fleet.detour is None else ~fleet.detour.cleared
        return cls(
            step_count=jnp.full_like(fleet.flight, after.step_count),
            airborne=after.airborne,
            flight=fleet.flight,
            body=body,
            ground_velocity_kt=ground_velocity_kt(body.heading_deg, body.speed_kt, after.wind_kt),
            was_cleared=before.fleet.clearance,
            cleared=fleet.clearance,
            sent_round=before.fleet.needs_detour() & ~fleet.needs_detour(),
            cleared_heading_deg=fleet.targets(fleet.clearance, after.wind_kt).heading_deg,
            own_navigation=(heard.turn_deg == 0) & on_route,
            targets=fleet.targets(heard, after.wind_kt),
        )


def observed_flights(state: Airspace, config: AtcConfig) -> Int[Array, "aircraft k"]:
    """The flight behind each row of each aircraft's observation, or NOBODY."""
    *_, survey = look_around(state, config)
    return jnp.where(survey.present, state.fleet.flight[survey.slots], NOBODY).T

"""Users' own reward terms and metrics, and what those may read."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.rules.flight import Outcome
from jaxatc.core.errors import UNTRACEABLE, InputError, require_arguments


class Aircraft(NamedTuple):
    """Every slot at the end of a step, as your reward terms and metrics get it.

    Attributes:
        flying: The slot held a flight during the step. What you give the others is ignored.
        flight: Its number, counting from 0 in order of entry.
        time_s: The time in the scenario.
        position_nm: East and north, as [aircraft, 2].
        alt_ft: The altitude.
        heading_deg: Clockwise from north.
        speed_kt: True airspeed.
        cleared_turn_deg: To the right of the course to the next waypoint.
        cleared_level_ft: The level last cleared.
        exit_level_ft: The level to leave at.
        to_go_nm: Along the route.
        flown_s: In this step, as are the next seven.
        detour_nm: The distance flown, less the progress along the route.
        instructions: How many it was given.
        los_events: Losses of separation that began.
        los_seconds: The time in them, summed over the other aircraft.
        area_seconds: The time in areas to avoid.
        outside_seconds: The time outside the sector.
        fuel_kg: The fuel burnt, which is 0 without a type.
        ended: The flight ended in this step.
        arrived: It did so at its exit and on its exit level.

    Example:
        >>> import jaxatc
        >>> def seconds_turned(aircraft):
        ...     return (aircraft.cleared_turn_deg != 0) * aircraft.flown_s
        >>> env = jaxatc.airspace("atc-stage2", metrics={"turned_s": seconds_turned})
    """

    flying: Flags
    flight: Int[Array, " aircraft"]
    time_s: PerAircraft
    position_nm: Float[Array, "aircraft 2"]
    alt_ft: PerAircraft
    heading_deg: PerAircraft
    speed_kt: PerAircraft
    cleared_turn_deg: PerAircraft
    cleared_level_ft: PerAircraft
    exit_level_ft: PerAircraft
    to_go_nm: PerAircraft
    flown_s: PerAircraft
    detour_nm: PerAircraft
    instructions: PerAircraft
    los_events: PerAircraft
    los_seconds: PerAircraft
    ended: Flags
    arrived: Flags
    area_seconds: PerAircraft
    outside_seconds: PerAircraft
    fuel_kg: PerAircraft


Terms = Mapping[str, Callable[[Aircraft], Array]]


def aircraft_of(
    state: Airspace, outcome: Outcome, instructions: PerAircraft, step_s: float
) -> Aircraft:
    fleet, body = state.fleet, state.fleet.body
    happened = {k: 0 * instructions if v is None else v for k, v in outcome._asdict().items()}
    return Aircraft(
        flying=outcome.flown_s > 0,
        flight=fleet.flight,
        time_s=jnp.full_like(body.speed_kt, state.step_count * step_s),
        position_nm=body.position_nm.to_array(),
        alt_ft=body.altitude_ft,
        heading_deg=body.heading_deg,
        speed_kt=body.speed_kt,
        cleared_turn_deg=fleet.clearance.turn_deg,
        cleared_level_ft=fleet.clearance.level_ft,
        exit_level_ft=fleet.exit_level_ft,
        to_go_nm=fleet.distance_to_go_nm(),
        instructions=instructions,
        **{name: value for name, value in happened.items() if name != "first_los"},
    )


def measure(terms: Terms, aircraft: Aircraft, argument: str) -> dict[str, PerAircraft]:
    return {
        name: _measured(f"{argument}[{name!r}]", term, aircraft) for name, term in terms.items()
    }


def _measured(what: str, term: Callable[[Aircraft], Any], aircraft: Aircraft) -> PerAircraft:
    require_arguments(what, term, "aircraft")
    try:
        values = term(aircraft)
    except jax.errors.JAXTypeError as error:
        raise InputError(f"{what} {UNTRACEABLE}") from error
    if (shape := getattr(values, "shape", None)) != aircraft.flying.shape:
        given = f"{values!r:.40}" if shape is None else f"the shape {shape}"
        raise InputError(
            f"{what} gives {given}. Give one number for each aircraft, {aircraft.flying.shape}."
        )
    return jnp.where(aircraft.flying, jnp.asarray(values, jnp.float32), 0.0)

"""What an aircraft sees. Everything is relative, bounded and of order 1."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing import forecast
from jaxatc.atc.observing.foresight import foresee
from jaxatc.atc.observing.neighbours import Survey, survey
from jaxatc.atc.observing.ranges import AREA_FEATURES, area_features
from jaxatc.atc.observing.rows import gather, stack
from jaxatc.atc.observing.situation import Situation
from jaxatc.atc.rules.angles import shortest_turn_deg
from jaxatc.atc.rules.clearances import MAX_SPEED_NOTCHES, MAX_TURN_DEG, turn_in_force
from jaxatc.atc.rules.fleet import Airspace, Flags
from jaxatc.atc.rules.geometry import (
    Scalars,
    Vector,
    offset_after,
    time_to_closest_approach_s,
)
from jaxatc.atc.rules.pairs import as_own
from jaxatc.atc.rules.separation import Intent
from jaxatc.atc.units import LEVEL_FT, SEPARATION_NM
from jaxatc.core.platforms import clipped, greater
from jaxatc.core.types import masked_mean

OWN_FEATURES = (
    "cleared_turn",
    "cleared_speed",
    "exit_level_above",
    "off_exit_level",
    "level_urgency",
    "climb_left",
    "turn_left",
    "turn_in_force",
    "can_climb",
    "can_descend",
    "speed",
    "nearness_to_exit",
)
RAW_NEIGHBOUR_FEATURES = (
    "ahead",
    "right",
    "nearness",
    "velocity_ahead",
    "velocity_right",
    "above",
    "cleared_above",
    "exit_level_above",
)
NEIGHBOUR_FEATURES = (
    *RAW_NEIGHBOUR_FEATURES,
    "exits_sooner",
    "time_to_closest",
    "nearness_at_closest",
    "side_at_closest",
    "threat",
    "threat_if_up",
    "threat_if_down",
    "threat_if_resumed",
)

# Features look further ahead than the cost does, so that a threat is seen before it is charged.
LOOKAHEAD_S = 240.0
TYPICAL_SPEED_KT = 450.0


class Observation(NamedTuple):
    """`TimeStep.observation` in air traffic. Rows of absent neighbours and empty slots are zero.

    Attributes:
        own: [aircraft, features], named by `jaxatc.envs.atc.OWN_FEATURES`.
        neighbours: [aircraft, k, features], named by `jaxatc.envs.atc.NEIGHBOUR_FEATURES`. With
            `env.features=raw` it has only the first eight.
        present: [aircraft, k]. Which rows of `neighbours` are real.
    """

    own: Float[Array, "aircraft own_features"]
    neighbours: Float[Array, "aircraft k neighbour_features"]
    present: Bool[Array, "aircraft k"]


class ExtendedObservation(NamedTuple):
    """The observation where there are areas or a sector, or with `env.foresight`.

    Attributes:
        own: As in `Observation`, as are the next two.
        neighbours: [aircraft, k, features].
        present: [aircraft, k].
        extra: Arrays by name. With areas or a sector, "areas" is [aircraft, features], named by
            `AREA_FEATURES`. With foresight, "foresight" is [aircraft, features], named by
            `FORESIGHT_FEATURES`; "neighbour_foresight" is [aircraft, k, features], named by
            `NEIGHBOUR_FORESIGHT_FEATURES`; and "in_sight" is [aircraft, k], which is `present`
            less those that are too far off to matter. The names are in `jaxatc.envs.atc`.
    """

    own: Float[Array, "aircraft own_features"]
    neighbours: Float[Array, "aircraft k neighbour_features"]
    present: Bool[Array, "aircraft k"]
    extra: dict[str, Array]


AnyObservation = Observation | ExtendedObservation


def extra_of(observation: AnyObservation) -> dict[str, Array]:
    return getattr(observation, "extra", {})


def extended(observation: AnyObservation, **extra: Array) -> ExtendedObservation:
    return ExtendedObservation(*observation[:3], extra_of(observation) | extra)


def with_foresight(
    observation: AnyObservation, situation: Situation, airborne: Flags, config: AtcConfig
) -> ExtendedObservation:
    own, each, in_sight = foresee(situation, airborne, observation.present.T, config)
    return extended(observation, foresight=own, neighbour_foresight=each, in_sight=in_sight)


def look_around(state: Airspace, config: AtcConfig) -> tuple[Airspace, Intent, Survey]:
    """The airspace and the intents as they are measured, and each aircraft's neighbours."""
    measured = state.as_measured(config)
    true, intent = (
        forecast.intent_under(fleet.clearance, fleet, state.wind_kt)
        for fleet in (state.fleet, measured.fleet)
    )
    return measured, intent, survey(true, intent, state.airborne, config)


def observe(state: Airspace, config: AtcConfig) -> tuple[AnyObservation, Survey, Situation]:
    measured, intent, found = look_around(state, config)
    own = stack(_own_features(measured), OWN_FEATURES, state.airborne)
    features = _neighbour_features(measured, intent, found.slots, config)
    names = RAW_NEIGHBOUR_FEATURES if config.features == "raw" else NEIGHBOUR_FEATURES
    plain = Observation(own, stack(features, names, found.present), found.present.T)
    seen: AnyObservation = plain if config.hops == 1 else _with_second_hop(plain, found.slots.T)
    situation = Situation.of(measured, found.slots)
    if state.has_terrain:
        seen = extended(seen, areas=stack(area_features(measured), AREA_FEATURES, state.airborne))
    if config.foresight:
        seen = with_foresight(seen, situation, state.airborne, config)
    return seen, found, situation


def _with_second_hop(observation: Observation, slots: Int[Array, "aircraft k"]) -> Observation:
    """Each neighbour's row gains its own features, and the mean of its neighbours' rows."""
    own, neighbours, present = observation
    seen = jnp.concatenate([own, masked_mean(neighbours, present[..., None], axis=1)], axis=-1)
    relayed = jnp.where(present[..., None], seen[slots], 0.0)
    return observation._replace(neighbours=jnp.concatenate([neighbours, relayed], axis=-1))


def _levels(difference_ft: Scalars) -> Scalars:
    """Beyond two levels away all look alike, so the height of the sector does not show."""
    return clipped(difference_ft / LEVEL_FT, -2, 2)


def _own_features(state: Airspace) -> dict[str, Scalars]:
    fleet, body, clearance = state.fleet, state.fleet.body, state.fleet.clearance
    turn_left_deg = fleet.targets(clearance, state.wind_kt).heading_deg - body.heading_deg
    to_waypoint_nm = fleet.route.next_waypoint_nm() - body.position_nm
    floor_ft, ceiling_ft = state.band_ft()
    return {
        "cleared_turn": clearance.turn_deg / MAX_TURN_DEG,
        "cleared_speed": clearance.speed_notches / MAX_SPEED_NOTCHES,
        "exit_level_above": _levels(fleet.exit_level_ft - clearance.level_ft),
        "off_exit_level": (fleet.exit_level_ft != clearance.level_ft).astype(jnp.float32),
        "level_urgency": forecast.level_urgency(fleet),
        "climb_left": _levels(clearance.level_ft - body.altitude_ft),
        "turn_left": clipped(shortest_turn_deg(turn_left_deg) / MAX_TURN_DEG, -1, 1),
        "turn_in_force": turn_in_force(to_waypoint_nm.length()),
        "can_climb": (clearance.level_ft + LEVEL_FT <= ceiling_ft).astype(jnp.float32),
        "can_descend": (clearance.level_ft - LEVEL_FT >= floor_ft).astype(jnp.float32),
        "speed": clipped((body.speed_kt - TYPICAL_SPEED_KT) / 100, -1, 1),
        "nearness_to_exit": greater(1 - fleet.time_to_go_s() / 600, 0),
    }


def _neighbour_features(
    state: Airspace, intent: Intent, slots: Int[Array, "k aircraft"], config: AtcConfig
) -> dict[str, Scalars]:
    fleet, clearance = state.fleet, state.fleet.clearance
    own = as_own(intent)
    resumed = clearance._replace(turn_deg=jnp.zeros_like(clearance.turn_deg))
    direct = forecast.intent_under(resumed, fleet, state.wind_kt)
    other, other_exit_level_ft, other_direct_kt = gather(
        (intent, fleet.exit_level_ft, direct.velocity_kt), slots
    )
    nose = as_own(Vector.towards(fleet.body.heading_deg))

    offset_nm = other.position_nm - own.position_nm
    velocity_kt = other.velocity_kt - own.velocity_kt
    distance_nm = offset_nm.length()
    closest_s = clipped(time_to_closest_approach_s(offset_nm, velocity_kt), 0, LOOKAHEAD_S)
    miss_nm = offset_after(offset_nm, velocity_kt, closest_s)
    nearness_at_closest = greater(1 - miss_nm.length() / (3 * SEPARATION_NM), 0)
    # Positive if the neighbour's bearing drifts to the right: turning left then opens the miss.
    drift_nm = offset_nm.rightward(velocity_kt) / (velocity_kt.length() + 1)

    def threat(flown: Intent, met: Intent = other) -> Scalars:
        soon = forecast.threat(flown, met, config, LOOKAHEAD_S)
        return jnp.where(soon > 0, 1 + 2 * soon, 0.0)

    return {
        "ahead": nose.dot(offset_nm) / (distance_nm + 2 * SEPARATION_NM),
        "right": nose.rightward(offset_nm) / (distance_nm + 2 * SEPARATION_NM),
        "nearness": 2 * SEPARATION_NM / (distance_nm + SEPARATION_NM),
        "velocity_ahead": nose.dot(velocity_kt) / (2 * TYPICAL_SPEED_KT),
        "velocity_right": nose.rightward(velocity_kt) / TYPICAL_SPEED_KT,
        "above": _levels(other.altitude_ft - own.altitude_ft) / 2,
        "cleared_above": _levels(other.level_ft - own.level_ft) / 2,
        "exit_level_above": _levels(other_exit_level_ft - other.level_ft) / 2,
        # Opposite for the two aircraft of a pair, so they can agree on who gives way.
        "exits_sooner": clipped((own.ends_in_s - other.ends_in_s) / 10, -1, 1),
        "time_to_closest": closest_s / LOOKAHEAD_S,
        "nearness_at_closest": nearness_at_closest,
        "side_at_closest": clipped(drift_nm, -2, 2) * nearness_at_closest,
        "threat": threat(own),
        "threat_if_up": threat(own._replace(level_ft=own.level_ft + LEVEL_FT)),
        "threat_if_down": threat(own._replace(level_ft=own.level_ft - LEVEL_FT)),
        # Of both: near their exits turns fade, and a turned neighbour's track would mislead.
        "threat_if_resumed": threat(as_own(direct), other._replace(velocity_kt=other_direct_kt)),
    }

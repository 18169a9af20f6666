"""One step of flying: hear the clearance, move, check separation, reach waypoints."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules import motion
from jaxatc.atc.rules.angles import chord_share, shortest_turn_deg
from jaxatc.atc.rules.clearances import NONE, Clearance, amend, back_to_plan
from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.rules.separation import losses_between
from jaxatc.atc.units import SECONDS_PER_HOUR, SEPARATION_NM, WAYPOINT_REACH_NM
from jaxatc.core.types import Action, select

ON_LEVEL_FT = 200.0


class Outcome(NamedTuple):
    """What happened to each slot during a step; all zero for a slot that was not airborne."""

    flown_s: PerAircraft
    detour_nm: PerAircraft  # distance flown, less progress along the route
    los_events: PerAircraft
    los_seconds: PerAircraft
    first_los: Flags
    ended: Flags
    arrived: Flags

    @classmethod
    def nothing(cls, slots: int) -> "Outcome":
        zero, no = jnp.zeros(slots), jnp.zeros(slots, bool)
        return cls(zero, zero, zero, zero, no, no, no)


def instruct(state: Airspace, action: Action) -> tuple[Clearance, PerAircraft]:
    """The clearance that an action leads to, and how many instructions each aircraft got."""
    given = amend(state.fleet.clearance, action, state.floor_ft, state.ceiling_ft)
    return given, (action != NONE).sum(-1, dtype=jnp.float32)


def as_planned(state: Airspace) -> Clearance:
    """Each clearance, one instruction of each kind nearer to its flight plan."""
    turn_deg, notches, level_ft = state.fleet.clearance
    return instruct(state, back_to_plan(turn_deg, notches, state.fleet.exit_level_ft - level_ft))[0]


def hear(state: Airspace, given: Clearance) -> tuple[Airspace, Clearance]:
    """Pass a clearance to the pilots. Returns the one that they now fly."""
    fleet = state.fleet
    given = select(fleet.ignores_clearances, as_planned(state), given)
    given = select(state.airborne, given, fleet.clearance)
    queue = jax.tree.map(lambda old, new: jnp.column_stack([old, new]), fleet.unheard, given)
    fleet = fleet._replace(clearance=given, unheard=jax.tree.map(lambda x: x[:, 1:], queue))
    longest = fleet.unheard.turn_deg.shape[1]
    heard = longest - state.conditions.delay_steps if longest else 0
    return state._replace(fleet=fleet), jax.tree.map(lambda x: x[:, heard], queue)


def _reach_nm(body: motion.Body, duration_s: float) -> PerAircraft:
    """Never less than one piece's travel, or a fast aircraft could step over its waypoint."""
    return jnp.maximum(WAYPOINT_REACH_NM, body.speed_kt * duration_s / SECONDS_PER_HOUR)


def when_heard(state: Airspace, step_s: float) -> Airspace:
    """The airspace by dead reckoning, at the moment when a clearance given now will be flown."""
    fleet, longest = state.fleet, state.fleet.unheard.turn_deg.shape[1]
    for place in range(longest):
        targets = fleet.targets(Clearance(*(x[:, place] for x in fleet.unheard)), state.wind_kt)
        body = motion.fly(fleet.body, targets, state.wind_kt, step_s)
        still_to_come = place >= longest - state.conditions.delay_steps
        route, _ = fleet.route.advance(body.position_nm, _reach_nm(body, step_s))
        fleet = select(still_to_come, fleet._replace(body=body, route=route), fleet)
    return state._replace(fleet=fleet)


def fly(state: Airspace, heard: Clearance, config: AtcConfig) -> tuple[Airspace, Outcome]:
    duration_s = config.step_s
    pieces = motion.count_pieces(duration_s)
    outcome = Outcome.nothing(len(state.airborne))
    for _ in range(pieces):
        targets = state.fleet.targets(heard, state.wind_kt)
        body = motion.fly(state.fleet.body, targets, state.wind_kt, duration_s / pieces)
        state, latest = move(state, body, duration_s / pieces, config.los_radius_nm)
        outcome = jax.tree.map(jnp.add, outcome, latest)
    return state, outcome


def move(
    state: Airspace, body: motion.Body, duration_s: float, los_radius_nm: float = SEPARATION_NM
) -> tuple[Airspace, Outcome]:
    """Account for one piece of flying that ends at `body`, and retire the flights that end."""
    before, airborne = state.fleet, state.airborne
    body = select(airborne, body, before.body)
    losses = losses_between(before.body, body, airborne, duration_s, los_radius_nm)

    reach_nm = _reach_nm(body, duration_s)
    route, at_exit = before.route.advance(body.position_nm, jnp.where(airborne, reach_nm, -1.0))
    flown_s = jnp.where(airborne, duration_s, 0.0)
    after = before._replace(
        body=body,
        route=route,
        time_left_s=before.time_left_s - flown_s,
        had_los=before.had_los | (losses.events > 0),
    )
    turned_deg = shortest_turn_deg(body.heading_deg - before.body.heading_deg)
    chord_nm = (body.position_nm - before.body.position_nm).length()
    flown_nm = chord_nm / chord_share(turned_deg)  # along the arc
    outcome = Outcome(
        flown_s=flown_s,
        detour_nm=flown_nm - (before.distance_to_go_nm() - after.distance_to_go_nm()),
        los_events=losses.events,
        los_seconds=losses.seconds,
        first_los=after.had_los & ~before.had_los,
        ended=at_exit | (airborne & (after.time_left_s <= 0)),
        arrived=at_exit & (jnp.abs(body.altitude_ft - after.exit_level_ft) <= ON_LEVEL_FT),
    )
    return state._replace(fleet=after, airborne=airborne & ~outcome.ended), outcome

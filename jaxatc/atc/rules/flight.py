"""One step of flying: hear the clearance, move, check separation, reach waypoints."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules import motion, terrain, upkeep
from jaxatc.atc.rules.angles import chord_share, shortest_turn_deg
from jaxatc.atc.rules.clearances import NONE, Clearance, amend, back_to_plan, remember
from jaxatc.atc.rules.fleet import Airspace, Flags, Fleet, PerAircraft
from jaxatc.atc.rules.separation import losses_between
from jaxatc.atc.units import SECONDS_PER_HOUR, WAYPOINT_REACH_NM
from jaxatc.core.platforms import computed_once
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
    # These are None unless the scenario has areas, a sector and types.
    area_seconds: PerAircraft | None = None
    outside_seconds: PerAircraft | None = None
    fuel_kg: PerAircraft | None = None

    @classmethod
    def nothing(cls, state: Airspace) -> "Outcome":
        zero, no = jnp.zeros(len(state.airborne)), jnp.zeros_like(state.airborne)
        given = (state.obstacles, state.sector, state.performance)
        return cls(
            zero, zero, zero, zero, no, no, no, *(None if x is None else zero for x in given)
        )


def instruct(state: Airspace, action: Action) -> tuple[Clearance, PerAircraft]:
    """The clearance that an action leads to, and how many instructions each aircraft got."""
    given = amend(state.fleet.clearance, action, *state.band_ft())
    return given, (action != NONE).sum(-1, dtype=jnp.float32)


def as_planned(state: Airspace) -> Clearance:
    """Each clearance, one instruction of each kind nearer to its flight plan."""
    turn_deg, notches, level_ft = state.fleet.clearance
    return instruct(state, back_to_plan(turn_deg, notches, state.fleet.exit_level_ft - level_ft))[0]


def hear(
    state: Airspace, given: Clearance, vectored: Flags, step_s: float
) -> tuple[Airspace, Clearance]:
    """Pass a clearance to the pilots. Returns the one that they now fly.

    A flight that is `vectored`, by any lateral instruction, goes round areas from then on.
    """
    fleet, given = state.fleet, computed_once(given)
    said = select(state.listening(), given, fleet.clearance)
    last_told_s, reversals = remember(fleet.last_told_s, fleet.clearance, said, step_s)
    fleet = fleet._replace(last_told_s=last_told_s, reversals=reversals)
    if fleet.detour is not None:
        cleared = fleet.detour.cleared | (vectored & state.airborne & ~fleet.ignores_clearances)
        fleet = fleet._replace(detour=fleet.detour._replace(cleared=cleared))
    given = select(fleet.ignores_clearances, as_planned(state), given)
    given = select(state.airborne, given, fleet.clearance)
    queue = jax.tree.map(lambda old, new: jnp.column_stack([old, new]), fleet.unheard, given)
    fleet = fleet._replace(clearance=given, unheard=jax.tree.map(lambda x: x[:, 1:], queue))
    longest = fleet.unheard.turn_deg.shape[1]
    heard = longest - state.conditions.delay_steps if longest else 0
    return state._replace(fleet=fleet), jax.tree.map(lambda x: x[:, heard], queue)


def _reach_nm(
    body: motion.Body, duration_s: float, least_nm: float = WAYPOINT_REACH_NM
) -> PerAircraft:
    """Never less than one piece's travel, or a fast aircraft could step over its waypoint."""
    return jnp.maximum(least_nm, body.speed_kt * duration_s / SECONDS_PER_HOUR)


def _reach_of_each_nm(
    fleet: Fleet, body: motion.Body, duration_s: float, arrival_radius_nm: float
) -> Float[Array, "aircraft waypoints"]:
    reach_nm = _reach_nm(body, duration_s)[:, None]
    if arrival_radius_nm != WAYPOINT_REACH_NM:
        exit_nm = _reach_nm(body, duration_s, arrival_radius_nm)[:, None]
        reach_nm = jnp.where(fleet.route.beyond_nm == 0, exit_nm, reach_nm)
    if fleet.detour is not None:
        left_out = fleet.detour.covered & fleet.detour.cleared[:, None]
        reach_nm = jnp.where(left_out, jnp.inf, reach_nm)
    return reach_nm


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
    *_, last = fly_in_pieces(state, heard, config)
    return last


def fly_in_pieces(
    state: Airspace, heard: Clearance, config: AtcConfig
) -> Iterator[tuple[Airspace, Outcome]]:
    """The state after each piece of a step, and the outcome so far."""
    duration_s = config.step_s
    pieces = motion.count_pieces(duration_s)
    outcome = Outcome.nothing(state)
    for piece in range(pieces):
        state = upkeep.up_to_date(state) if piece else state
        targets = state.fleet.targets(heard, state.wind_kt)
        body = motion.fly(state.fleet.body, targets, state.wind_kt, duration_s / pieces)
        state, latest = move(state, body, duration_s / pieces, config)
        outcome = jax.tree.map(jnp.add, outcome, latest)
        yield state, outcome


def move(
    state: Airspace, body: motion.Body, duration_s: float, config: AtcConfig
) -> tuple[Airspace, Outcome]:
    """Account for one piece of flying that ends at `body`, and retire the flights that end."""
    before, airborne = state.fleet, state.airborne
    body = select(airborne, body, before.body)
    losses = losses_between(
        *(before.body, body, airborne, duration_s, config.los_radius_nm, config.los_height_ft),
        one_rate=before.limits is None,
        just_entered=before.just_entered,
    )

    reach_nm = _reach_of_each_nm(before, body, duration_s, config.arrival_radius_nm)
    reach_nm = jnp.where(airborne[:, None], reach_nm, -1.0)
    route, at_exit = before.route.advance(body.position_nm, reach_nm)
    flown_s = jnp.where(airborne, duration_s, 0.0)
    after = before._replace(
        body=body,
        route=route,
        time_left_s=before.time_left_s - flown_s,
        had_los=before.had_los | (losses.events > 0),
        just_entered=None if before.just_entered is None else before.just_entered & ~airborne,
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
        **{k: v * airborne for k, v in _accrued(state, body, duration_s).items()},
    )
    if (obstacles := state.obstacles) is not None:
        state = state._replace(obstacles=obstacles._replace(time_s=obstacles.time_s + duration_s))
    return state._replace(fleet=after, airborne=airborne & ~outcome.ended), outcome


def _accrued(state: Airspace, body: motion.Body, duration_s: float) -> dict[str, PerAircraft]:
    """The parts of an `Outcome` that only some scenarios have."""
    before, found = state.fleet.body, {}
    if state.obstacles is not None:
        hazards = state.obstacles.hazards_now()
        found["area_seconds"] = terrain.seconds_in_areas(hazards, before, body, duration_s)
    if state.sector is not None:
        found["outside_seconds"] = terrain.seconds_outside(state.sector, before, body, duration_s)
    if state.performance is not None and state.fleet.limits is not None:
        found["fuel_kg"] = duration_s * state.performance.fuel_kg_per_s(
            state.fleet.limits.kind,
            (before.altitude_ft + body.altitude_ft) / 2,
            (before.speed_kt + body.speed_kt) / 2,
            (body.altitude_ft - before.altitude_ft) / duration_s,
        )
    return found

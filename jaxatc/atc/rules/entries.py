"""Flights take free slots in order, and enter when they are due and clear."""

import jax.numpy as jnp
from jaxtyping import Array

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules.fleet import NEVER, Airspace, Flags
from jaxatc.atc.rules.motion import ground_velocity_kt
from jaxatc.atc.rules.near_pairs import sum_near_pairs
from jaxatc.atc.rules.pairs import NOTHING_LEFT, PerPair, most_closed_nm
from jaxatc.atc.rules.separation import Intent, urgency
from jaxatc.core.platforms import materialised, repeat_while
from jaxatc.core.types import select, take

CLEAR_FOR_S = 60.0
IDLE_STEPS = 240
# XLA turns a loop over few bytes into one CPU kernel, which cannot hold an optimisation barrier.
MOST_SLOTS_UNLOOPED = 7


def fill_slots(state: Airspace) -> Airspace:
    """Give each free slot the next flight of the schedule."""
    free = ~state.airborne & ~state.waiting
    flight = state.next_flight + jnp.cumsum(free) - 1
    filled = free & (flight < (state.schedule.due_step < NEVER).sum())
    return state._replace(
        fleet=select(filled, take(state.schedule, jnp.where(filled, flight, 0)), state.fleet),
        waiting=state.waiting | filled,
        next_flight=state.next_flight + filled.sum(),
    )


def skip_empty_sky(state: Airspace) -> Airspace:
    """Jump over a long time with nobody airborne, so that a night in a recording costs one step."""
    next_due = jnp.where(state.waiting, state.fleet.due_step, jnp.iinfo(jnp.int32).max).min()
    idle = ~state.airborne.any() & state.waiting.any() & (next_due - state.step_count > IDLE_STEPS)
    return state._replace(step_count=jnp.where(idle, next_due - 1, state.step_count))


def admit(state: Airspace, config: AtcConfig) -> tuple[Airspace, Flags]:
    """Let in the flights that are due, unless a loss is less than a minute away."""
    due = state.waiting & (state.fleet.due_step <= state.step_count)
    entering = _clear_to_enter(state, due, config) if config.hold_entries else due
    state = state._replace(airborne=state.airborne | entering, waiting=state.waiting & ~entering)
    return state, entering


def _clear_to_enter(state: Airspace, due: Flags, config: AtcConfig) -> Flags:
    fleet, body = state.fleet, state.fleet.body
    minima = config.minimum_nm, CLEAR_FOR_S, config.los_height_ft
    intent = Intent(
        position_nm=body.position_nm,
        velocity_kt=ground_velocity_kt(body.heading_deg, body.speed_kt, state.wind_kt),
        altitude_ft=body.altitude_ft,
        level_ft=fleet.clearance.level_ft,
        ends_in_s=jnp.full_like(body.speed_kt, CLEAR_FOR_S),
    )
    present = due | state.airborne
    reach_nm = config.minimum_nm + most_closed_nm(intent.velocity_kt, present, CLEAR_FOR_S)

    def kernel(own: tuple, other: tuple, paired: PerPair) -> tuple[tuple, tuple]:
        doom = materialised(paired * urgency(own[0], other[0], *minima))

        def held(rank: Array, by_rank: Array) -> tuple[PerPair, ...]:
            """By an airborne flight, and by any that has the right of way."""
            return tuple(materialised(jnp.where(by_rank < than, doom, 0.0)) for than in (0, rank))

        return held(own[1], other[1]), held(other[1], own[1])

    def sift(carry: tuple[Array, Flags, Flags]) -> tuple[Array, Flags, Flags]:
        """A flight gives way to the airborne, and to earlier ones that are clear of those."""
        _, candidates, _ = carry
        rank = jnp.where(state.airborne, -1, jnp.where(candidates, fleet.flight, NOTHING_LEFT))
        by_airborne, by_any = sum_near_pairs(
            kernel, (intent, rank), body.position_nm, present, reach_nm
        )
        clear, entering = candidates & (by_airborne == 0), candidates & (by_any == 0)
        return (clear != candidates).any() & (clear != entering).any(), clear, entering

    # A loop, which `vmap` keeps, so that a step with nobody due compares no pairs. It goes round
    # a second time only if a flight may have given way to one that is itself held.
    start = (due.any(), due, due)
    if len(due) > MOST_SLOTS_UNLOOPED:
        *_, entering = repeat_while(lambda carry: carry[0], sift, start, most_rounds=2)
    else:
        *_, entering = sift(sift(start))
    return entering


def short_of_slots(state: Airspace) -> Flags:
    """Whether a flight is due but has no slot to wait in."""
    due_step = state.schedule.due_step
    unplaced = state.next_flight < len(due_step)
    return unplaced & (due_step[jnp.where(unplaced, state.next_flight, 0)] <= state.step_count)

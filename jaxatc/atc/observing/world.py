"""What no single aircraft sees, for a central critic."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.atc.rules.fleet import NEVER, Airspace
from jaxatc.atc.units import LEVEL_FT
from jaxatc.core.features import squash
from jaxatc.core.types import masked_mean

WORLD_FEATURES = (
    "airborne",
    "held",
    "still_to_enter",
    "nearness_of_next_entry",
    "mean_time_to_go",
    "levels",
    "wind",
    "position_noise",
    "pilot_delay",
    "ignoring_share",
)
TYPICAL_FLIGHTS = 25


def world_state(state: Airspace) -> Float[Array, " features"]:
    """`WORLD_FEATURES`, each from 0 to 1. Neither the number nor the order of slots shows."""
    fleet, schedule, conditions = state.fleet, state.schedule, state.conditions
    # A flight that is yet to enter waits in a slot, or in the schedule if no slot is free.
    pending = jnp.concatenate([state.waiting, schedule.flight >= state.next_flight])
    pending &= jnp.concatenate([fleet.due_step, schedule.due_step]) < NEVER
    due_in_steps = jnp.concatenate([fleet.due_step, schedule.due_step]) - state.step_count
    to_come = pending & (due_in_steps > 0)
    features = {
        "airborne": squash(state.airborne.sum(), TYPICAL_FLIGHTS),
        "held": squash((pending & ~to_come).sum(), 2),
        "still_to_enter": squash(to_come.sum(), TYPICAL_FLIGHTS),
        "nearness_of_next_entry": (1 - squash(due_in_steps, 8)).max(where=to_come, initial=0.0),
        "mean_time_to_go": squash(masked_mean(fleet.time_to_go_s(), state.airborne), 600),
        "levels": squash((state.ceiling_ft - state.floor_ft) / LEVEL_FT + 1, 5),
        "wind": squash(conditions.wind_kt.length(), 50),
        "position_noise": squash(conditions.noise_nm, 0.5),
        "pilot_delay": squash(conditions.delay_steps, 2),
        "ignoring_share": masked_mean(fleet.ignores_clearances, state.airborne),
    }
    return jnp.stack([features[name] for name in WORLD_FEATURES])

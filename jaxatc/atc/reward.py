"""Each flight is awarded 500, and pays for what goes wrong."""

import jax.numpy as jnp

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.forecast import level_urgency
from jaxatc.atc.rules.fleet import Fleet, PerAircraft
from jaxatc.atc.rules.flight import Outcome
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_MINUTE

AWARD = 500.0
# The share of the off-level cost that is charged however far off the exit is.
OFF_LEVEL_FAR_SHARE = 0.06


def reward_terms(
    fleet: Fleet,
    outcome: Outcome,
    instructions: PerAircraft,
    reversals: PerAircraft,
    threat_load: PerAircraft,
    risk_load: PerAircraft | None,
    config: AtcConfig,
) -> dict[str, PerAircraft]:
    """The parts of each slot's reward for the step that led to `fleet`."""
    minutes_if_going_on = jnp.where(outcome.ended, 0.0, outcome.flown_s / SECONDS_PER_MINUTE)
    levels_off = jnp.abs(fleet.exit_level_ft - fleet.clearance.level_ft) / LEVEL_FT
    off_level = jnp.minimum(levels_off, 3) * (OFF_LEVEL_FAR_SHARE + level_urgency(fleet) ** 2)
    notches_off = jnp.abs(fleet.clearance.speed_notches)
    los_minutes = outcome.los_seconds / SECONDS_PER_MINUTE
    costs = {
        "los": config.los_event_cost * outcome.los_events
        + config.los_cost_per_minute * los_minutes,
        "conflict": config.conflict_cost_per_minute * threat_load * minutes_if_going_on,
        "detour": config.detour_cost_per_nm * outcome.detour_nm
        + config.off_speed_cost_per_minute * notches_off * minutes_if_going_on,
        "instruction": config.instruction_cost * instructions + config.reversal_cost * reversals,
        "off_level": config.off_level_cost_per_minute * off_level * minutes_if_going_on,
        "missed_exit": config.missed_exit_cost * (outcome.ended & ~outcome.arrived),
    }
    if risk_load is not None:
        costs["conflict"] += config.risk_cost_per_minute * risk_load * minutes_if_going_on
    if astray_s := [s for s in (outcome.area_seconds, outcome.outside_seconds) if s is not None]:
        astray_minutes = sum(astray_s[1:], astray_s[0]) / SECONDS_PER_MINUTE
        costs["area"] = config.area_cost_per_minute * astray_minutes
    terms = {"award": AWARD * outcome.ended} | {name: -cost for name, cost in costs.items()}
    return {name: term.astype(jnp.float32) for name, term in terms.items()}

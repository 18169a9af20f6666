"""Counts kept during an episode, and the figures made from them."""

from collections.abc import Iterable, Mapping

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jaxatc.atc.observing.neighbours import Survey
from jaxatc.atc.rules.entries import short_of_slots
from jaxatc.atc.rules.fleet import Airspace, Flags, PerAircraft
from jaxatc.atc.rules.flight import Outcome
from jaxatc.atc.units import SECONDS_PER_HOUR
from jaxatc.core.types import masked_sum
from jaxatc.problem.metrics import mean_name

ACCRUED = ("area_seconds", "outside_seconds", "fuel_kg")  # 0 where a scenario has none


def count_step(
    state: Airspace,
    outcome: Outcome,
    instructions: PerAircraft,
    reversals: PerAircraft,
    entered: Flags,
    survey: Survey,
    step_s: float,
) -> dict[str, Array]:
    """What the step that led to `state` adds to the episode's totals."""
    counts = {
        "flights": entered.sum(),
        "planned_nm": masked_sum(state.fleet.planned_nm, entered),
        "entry_delay_s": step_s * masked_sum(state.step_count - state.fleet.due_step, entered),
        "flight_s": outcome.flown_s.sum(),
        "extra_nm": outcome.detour_nm.sum(),
        "los_events": outcome.los_events.sum() / 2,
        "los_seconds": outcome.los_seconds.sum() / 2,
        "flights_with_los": outcome.first_los.sum(),
        "arrived": outcome.arrived.sum(),
        "instructions": instructions.sum(),
        "reversals": reversals.sum(),
        "threats": survey.threats.sum(),
        "threats_observed": survey.threats_observed.sum(),
        "steps_short_of_slots": short_of_slots(state),
    }
    accrued = {name: getattr(outcome, name) for name in ACCRUED}
    counts |= {name: each.sum() for name, each in accrued.items() if each is not None}
    return {name: count.astype(jnp.float32) for name, count in counts.items()}


def summarise(episodes: Mapping[str, np.ndarray], own: Iterable[str] = ()) -> dict[str, float]:
    """The reported metrics, from each episode's totals and return."""
    total = {name: float(np.sum(values, dtype=np.float64)) for name, values in episodes.items()}
    flights = total["flights"]
    return {
        "scenarios": len(episodes["flights"]),
        "flights": round(flights),
        "flight_hours": total["flight_s"] / SECONDS_PER_HOUR,
        "los_events": round(total["los_events"]),
        "los_seconds": total["los_seconds"],
        "flights_with_los": round(total["flights_with_los"]),
        "arrived": round(total["arrived"]),
        "extra_distance": total["extra_nm"] / total["planned_nm"],
        "instructions_per_flight": total["instructions"] / flights,
        "reversed_share": total["reversals"] / max(total["instructions"], 1),
        **{name: total.get(name, 0.0) for name in ACCRUED},
        "entry_delay_s": total["entry_delay_s"] / flights,
        "mean_return": total["return"] / flights,
        "threats_outside_k": (total["threats"] - total["threats_observed"])
        / max(total["threats"], 1),
    } | {mean_name(name): total[name] / flights for name in own}

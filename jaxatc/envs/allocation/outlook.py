"""Cheap estimates of what is still to come: who could start what, and which skill is short."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.envs.allocation.instance import TINY, Coalitions, Instance, PerPair, PerTask
from jaxatc.envs.allocation.rules import Schedule, makespan, time_home

# Travel and waiting between two tasks, in time units.
TYPICAL_GAP = 0.4


class Earliest(NamedTuple):
    arrival: PerPair
    recruits: Coalitions  # taken in order of arrival, each if it adds something that is lacking
    start: PerTask


def earliest_coalitions(instance: Instance, schedule: Schedule) -> Earliest:
    """The soonest that each open task could start, if it came next."""
    arrival = schedule.clock + instance.travel_times(schedule.location)
    offered = instance.capabilities * ~schedule.waiting[:, None]
    index = jnp.arange(len(offered))
    rival, own = arrival[:, :, None], arrival[:, None, :]
    ahead = jnp.where(index[:, None] < index, rival <= own, rival < own)
    supplied = jnp.einsum("bs,tba->sta", offered, ahead.astype(jnp.float32))
    short = supplied < (schedule.lacking - instance.tolerance).T[:, :, None]
    recruits = (short & (offered.T[:, None] > 0)).any(0)
    start = arrival.max(1, where=recruits | schedule.coalitions, initial=0.0)
    return Earliest(arrival, recruits, start)


def skill_finish(instance: Instance, schedule: Schedule, unit: Array) -> Float[Array, " skills"]:
    """When the holders of each skill would be home if they shared its open tasks evenly.

    Tasks that need more than half of the holders cannot overlap, which may take longer.
    """
    supply = jnp.maximum(instance.capabilities.sum(0), TINY)
    share = instance.requirements / supply
    work = schedule.open * (instance.duration + TYPICAL_GAP * unit)
    free = (schedule.clock + 0.5 * time_home(instance, schedule)) @ instance.capabilities / supply
    return free + jnp.maximum(work @ share, work @ (share > 0.5))


def forecast(instance: Instance, schedule: Schedule, unit: Array) -> Float[Array, ""]:
    """An estimate of the final makespan, exact once no task is open."""
    return jnp.maximum(skill_finish(instance, schedule, unit).max(), makespan(instance, schedule))

"""Cheap estimates of what is still to come: who could start what, and which skill is short."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Bool, Float

from jaxatc.allocation.instance import (
    TINY,
    Coalitions,
    Instance,
    PerAgent,
    PerPair,
    PerTask,
    distance,
    over_skills,
)
from jaxatc.allocation.rules import Schedule, makespan, time_home
from jaxatc.core.platforms import computed_once

TaskPairs = Float[Array, "tasks tasks"]

# Travel and waiting between two tasks, in time units.
TYPICAL_GAP = 0.4
# Up to this many agents, comparing every pair is faster than sorting.
MOST_AGENTS_COMPARED = 40


class Outlook(NamedTuple):
    """The estimates that features are made of. Rows of finished tasks mean nothing."""

    trip: PerPair
    arrival: PerPair
    way_home: PerPair
    hop: TaskPairs  # at the team's typical speed

    # If the task came next, with those who can be there first.
    members: PerPair  # 1, or a half for one that the others might do without
    start: PerTask
    now: Float[Array, ""]  # the earliest start
    soon: PerTask  # 1 for the earliest, falling to 0

    skill_finish: Float[Array, " skills"]
    horizon: Float[Array, ""]  # the forecast makespan
    price: Float[Array, " skills"]  # of one unit; the skills that finish last are dear
    worth: PerAgent  # the price of its skills
    team_size: Array

    share: Float[Array, "tasks skills"]  # of the team's supply that the task needs
    stake: PerPair  # the agent's likely part in the task
    related: TaskPairs  # how far two tasks draw on the same, dear skills
    clash: Bool[Array, "tasks tasks"]  # the team cannot do both at once
    work: PerTask  # its duration and a typical gap
    chain: PerTask  # its work and that of all it clashes with

    def for_a_team_of(self, most: int) -> "Outlook":
        """With the prices and shares of a team no larger. They would vanish in a large one."""
        times = jnp.maximum(self.team_size / most, 1)
        return self._replace(
            price=times * self.price,
            worth=times * self.worth,
            team_size=jnp.minimum(self.team_size, most),
            share=times * self.share,
            stake=times**2 * self.stake,
            related=times**2 * self.related,
        )


def look_ahead(
    instance: Instance, schedule: Schedule, finish: Float[Array, " skills"] | None = None
) -> Outlook:
    """Times must be in time units. `finish` is the `skill_finish` of the instance, if it is cut."""
    # Without the barriers XLA recomputes these values inside each of their many uses.
    keep, is_open = computed_once, schedule.open
    trip = keep(instance.travel_times(schedule.location))
    arrival = keep(schedule.clock + trip)
    members = keep(_earliest_members(instance, schedule, arrival) * is_open[:, None])
    start = jnp.maximum(arrival.max(1, where=members > 0, initial=0.0), schedule.ready)
    now = start.min(where=schedule.startable, initial=start.max())

    finish = skill_finish(instance, schedule, TYPICAL_GAP) if finish is None else finish
    wanted = (schedule.lacking > 0).any(0)
    last = finish.max(where=wanted, initial=0.0)
    urgency = wanted * jnp.exp(-5 * jnp.abs(last - finish) / (1 + jnp.abs(last - now)))
    supply = jnp.maximum(instance.capabilities.sum(0), TINY)
    price = urgency / jnp.maximum(urgency.sum(), TINY) / supply

    share = keep(instance.requirements / supply * is_open[:, None])
    distinct = ~jnp.eye(len(share), dtype=bool)
    clash = (share.T[:, :, None] + share.T[:, None] > 1.001).any(0) & distinct
    work = (instance.duration + TYPICAL_GAP) * is_open
    outlook = Outlook(
        trip=trip,
        arrival=arrival,
        way_home=instance.travel_times(instance.end),
        hop=distance(instance.position[:, None], instance.position) / instance.typical_speed(),
        members=members,
        start=start,
        now=now,
        soon=jnp.exp(-3 * jnp.abs(start - now)) * schedule.startable,
        skill_finish=finish,
        horizon=jnp.maximum(finish.max(), makespan(instance, schedule)),
        price=price,
        worth=instance.capabilities @ price,
        team_size=instance.agent_present.sum(),
        share=share,
        stake=over_skills(share, keep(instance.capabilities / supply)),
        related=over_skills(keep(share * (urgency + 0.05)), share) * distinct,
        clash=clash,
        work=work,
        chain=work + work @ clash,
    )
    return keep(outlook)


def _earliest_members(instance: Instance, schedule: Schedule, arrival: PerPair) -> PerPair:
    """Take free agents in order of arrival, each if it adds something that is still lacking."""
    offered = instance.capabilities * ~schedule.waiting[:, None]
    needed = schedule.lacking - instance.tolerance
    recruits = recruit(offered, needed, arrival)
    surplus = recruits @ offered - needed
    essential = (offered.T[:, None] > surplus.T[..., None]).any(0)
    return recruits * jnp.where(essential, 1.0, 0.5) + schedule.coalitions


def recruit(
    offered: Float[Array, "agents skills"], needed: Float[Array, "tasks skills"], arrival: PerPair
) -> Coalitions:
    few = len(offered) <= MOST_AGENTS_COMPARED
    return (recruit_by_comparing if few else recruit_by_sorting)(offered, needed, arrival)


def recruit_by_comparing(
    offered: Float[Array, "agents skills"], needed: Float[Array, "tasks skills"], arrival: PerPair
) -> Coalitions:
    """Who has a skill that those who arrive earlier leave short. Ties go to the lower index."""
    # Floats that are not negative compare as their bits do, where adding 1 settles a tie.
    bits, index = jax.lax.bitcast_convert_type(arrival, jnp.int32), jnp.arange(len(offered))
    lower = computed_once((index[:, None] > index).astype(jnp.int32))
    earlier = bits[:, None] < bits[..., None] + lower  # [task, own, rival]
    supplied = earlier.astype(jnp.float32) @ offered
    return ((supplied < needed[:, None]) & (offered > 0)).any(-1)


def recruit_by_sorting(
    offered: Float[Array, "agents skills"], needed: Float[Array, "tasks skills"], arrival: PerPair
) -> Coalitions:
    """The same, at a cost that does not grow with the square of the team."""
    queue = jnp.argsort(arrival, axis=1, stable=True)
    offers = offered[queue]
    supplied = jnp.cumsum(offers, axis=1) - offers
    taken = ((supplied < needed[:, None]) & (offers > 0)).any(-1)
    return jnp.put_along_axis(jnp.zeros_like(taken), queue, taken, axis=1, inplace=False)


def skill_finish(instance: Instance, schedule: Schedule, gap: ArrayLike) -> Float[Array, " skills"]:
    """When the holders of each skill would be home if they shared its open tasks evenly.

    Each takes a `gap` besides its duration. Tasks that need more than half of the holders cannot
    overlap, which may take longer.
    """
    supply = jnp.maximum(instance.capabilities.sum(0), TINY)
    share = instance.requirements / supply
    work = schedule.open * (instance.duration + gap)
    free = (schedule.clock + 0.5 * time_home(instance, schedule)) @ instance.capabilities / supply
    return free + jnp.maximum(work @ share, work @ (share > 0.5))


def forecast(instance: Instance, schedule: Schedule, unit: Array) -> Float[Array, ""]:
    """An estimate of the final makespan, exact once no task is open."""
    finish = skill_finish(instance, schedule, TYPICAL_GAP * unit)
    return jnp.maximum(finish.max(), makespan(instance, schedule))

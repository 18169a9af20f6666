"""The timing that all decision orders share."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.constraints import Progress
from jaxatc.allocation.instance import Coalitions, Instance, PerAgent, distance, over_skills
from jaxatc.core.types import select

NO_TASK = -1
# Planners put lateness before the makespan. A return must be one number, so it weighs the two.
LATENESS_WEIGHT = 2.0


class Plan(NamedTuple):
    """Every agent visits its tasks in the one `order`, so no plan can deadlock."""

    order: Int[Array, " tasks"]
    coalitions: Coalitions


class Schedule(NamedTuple):
    """What has been decided so far."""

    location: Float[Array, "agents 2"]
    clock: PerAgent  # when the agent is free, or when it arrived if it is waiting
    waiting_at: Int[Array, " agents"]  # the task whose coalition is not complete, or NO_TASK
    lacking: Float[Array, "tasks skills"]
    coalitions: Coalitions
    covered_as: Int[Array, " tasks"]  # how many tasks were covered before this one
    progress: Progress | None = None  # of an instance with constraints

    @classmethod
    def empty(cls, instance: Instance) -> "Schedule":
        agents, tasks = len(instance.speed), len(instance.duration)
        bounds = instance.constraints
        return cls(
            location=instance.home,
            clock=bounds.available_from if bounds else jnp.zeros(agents, jnp.float32),
            waiting_at=jnp.full(agents, NO_TASK, jnp.int32),
            lacking=instance.requirements,
            coalitions=jnp.zeros((tasks, agents), bool),
            covered_as=jnp.full(tasks, tasks, jnp.int32),
            progress=Progress.begin(instance, bounds) if bounds else None,
        )

    @property
    def open(self) -> Bool[Array, " tasks"]:
        return (self.lacking > 0).any(-1)

    @property
    def startable(self) -> Bool[Array, " tasks"]:
        """Open, with all that it comes after planned already."""
        return self.open & (self.progress.awaited == 0) if self.progress else self.open

    @property
    def ready(self) -> Float[Array, "..."]:
        """No task starts before this, whoever is there."""
        return self.progress.ready if self.progress else jnp.zeros(len(self.lacking), jnp.float32)

    @property
    def lateness(self) -> Float[Array, ""]:
        return self.progress.lateness if self.progress else jnp.float32(0)

    @property
    def waiting(self) -> Bool[Array, " agents"]:
        return self.waiting_at != NO_TASK

    @property
    def plan(self) -> Plan:
        return Plan(jnp.argsort(self.covered_as), self.coalitions)


def can_help(instance: Instance, schedule: Schedule) -> Coalitions:
    """Which agents are free and have a skill that the task still lacks."""
    shared = over_skills(jnp.sign(schedule.lacking), jnp.sign(instance.capabilities))
    return (shared > 0) & ~schedule.waiting


def join(instance: Instance, schedule: Schedule, agent: Array, task: Array) -> Schedule:
    """Send `agent` to `task`. If that covers it, it starts once all are there, and frees them."""
    is_agent = jnp.arange(len(schedule.clock)) == agent
    is_task = jnp.arange(len(schedule.lacking)) == task
    trip = distance(schedule.location, instance.position[task]) / instance.speed
    clock = jnp.where(is_agent, schedule.clock + trip, schedule.clock)
    waiting_at = jnp.where(is_agent, task, schedule.waiting_at)

    left = schedule.lacking[task] - instance.capabilities[agent]
    left = jnp.where(left > instance.tolerance[task], left, 0.0)
    covered = ~left.any()
    freed = covered & (waiting_at == task)
    start = jnp.maximum(clock.max(where=freed, initial=0.0), schedule.ready[task])
    end, progress = start + instance.duration[task], schedule.progress
    if progress and instance.constraints:
        progress = progress._replace(used=progress.used | is_agent)
        progress = select(covered, progress.with_task(instance.constraints, task, end), progress)
    covered_before = (schedule.covered_as < len(is_task)).sum()
    return Schedule(
        location=jnp.where(is_agent[:, None], instance.position[task], schedule.location),
        clock=jnp.where(freed, end, clock),
        waiting_at=jnp.where(freed, NO_TASK, waiting_at),
        lacking=jnp.where(is_task[:, None], left, schedule.lacking),
        coalitions=schedule.coalitions | (is_task[:, None] & is_agent),
        covered_as=jnp.where(is_task & covered, covered_before, schedule.covered_as),
        progress=progress,
    )


def cover(instance: Instance, schedule: Schedule, coalitions: Coalitions) -> Schedule:
    """`join` for whole coalitions of free agents, each of which covers a task of its own.

    It knows no constraints.
    """
    is_task, is_agent, task = coalitions.any(1), coalitions.any(0), coalitions.argmax(0)
    arrival = schedule.clock + instance.travel_times(schedule.location)
    end = arrival.max(1, where=coalitions, initial=0.0) + instance.duration
    rank = (schedule.covered_as < len(is_task)).sum() + jnp.cumsum(is_task) - 1
    return schedule._replace(
        location=jnp.where(is_agent[:, None], instance.position[task], schedule.location),
        clock=jnp.where(is_agent, end[task], schedule.clock),
        lacking=jnp.where(is_task[:, None], 0.0, schedule.lacking),
        coalitions=schedule.coalitions | coalitions,
        covered_as=jnp.where(is_task, rank, schedule.covered_as),
    )


def time_home(instance: Instance, schedule: Schedule) -> PerAgent:
    return distance(schedule.location, instance.end) / instance.speed


def makespan(instance: Instance, schedule: Schedule) -> Float[Array, ""]:
    """When the last agent would be home if nothing more were decided."""
    trip = time_home(instance, schedule)
    # One that never has to leave does not count, however late it could.
    counted = schedule.progress.used | (trip > 0) if schedule.progress else None
    return (schedule.clock + trip).max(where=counted, initial=0.0)


def without_spares(
    members: Bool[Array, " agents"],
    capabilities: Float[Array, "agents skills"],
    needed: Float[Array, " skills"],
    turns: Int[Array, " agents"],
) -> Bool[Array, " agents"]:
    """Drop each member, in `turns`, that the rest can do without."""

    def consider(members: Array, agent: Array) -> tuple[Array, None]:
        rest = members.at[agent].set(False)
        enough = (capabilities.sum(0, where=rest[:, None]) >= needed).all()
        return jnp.where(enough, rest, members), None

    return jax.lax.scan(consider, members, turns)[0]

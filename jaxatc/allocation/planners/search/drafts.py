"""An instance and a plan as the search holds them, and the timing of a plan with gaps in it."""

from typing import Any, NamedTuple, TypeAlias

import numba
import numpy as np
from numpy.typing import NDArray

from jaxatc.allocation.instance import Instance, constraints_of
from jaxatc.allocation.planners.timetable import ON_TIME_WITHIN
from jaxatc.allocation.rules import Plan

# Nothing compiled here allocates. Without counts of references a call is several times cheaper.
compiled = numba.njit(cache=True, nogil=True, error_model="numpy", _nrt=False)  # type: ignore[call-overload]

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer]
Flags: TypeAlias = NDArray[np.bool_]


class Site(NamedTuple):
    """Places are numbered: the tasks, then each agent's home, then each agent's end."""

    distance: Floats  # [place, place]
    nearest: Ints  # [task, rank]
    pace: Floats  # time for a unit of distance
    capabilities: Floats
    needed: Floats  # [task, skill], less the tolerance
    useful: Flags  # [task, agent]
    duration: Floats
    release: Floats
    deadline: Floats
    available_from: Floats
    earlier: Ints  # the tasks that each directly follows, end to end
    earlier_from: Ints  # where each task's begin in that list
    follows: Flags  # [task, earlier], directly or not

    @classmethod
    def of(cls, instance: Instance, order: Ints) -> "Site":
        """`order` is any that keeps the precedence."""
        bounds: Any = constraints_of(instance)
        places = np.vstack([instance.position, instance.home, bounds.end]).astype(float)
        distance, tasks = np.hypot(*(axis[:, None] - axis for axis in places.T)), len(order)
        follows = bounds.after.copy()
        for task in order:
            follows[task] |= follows[bounds.after[task]].any(0)

        def floats(values: Any) -> Floats:
            return np.array(values, float, order="C")

        return cls(
            distance=floats(distance),
            nearest=np.argsort(distance[:tasks, :tasks], axis=1, kind="stable"),
            pace=1 / floats(instance.speed),
            capabilities=floats(instance.capabilities),
            needed=floats(instance.requirements - instance.tolerance),
            useful=np.array((instance.requirements > 0) @ (instance.capabilities > 0).T, order="C"),
            duration=floats(instance.duration),
            release=floats(bounds.release),
            deadline=floats(bounds.deadline) * (1 + ON_TIME_WITHIN / 2),
            available_from=floats(bounds.available_from),
            earlier=np.nonzero(bounds.after)[1].copy(),
            earlier_from=np.hstack([0, bounds.after.sum(1).cumsum()]),
            follows=follows,
        )


class Draft(NamedTuple):
    """A plan. A task that is taken out has no crew, but stays in the order for its precedence."""

    order: Ints
    crew_size: Ints
    crews: Ints  # [task, member]

    @classmethod
    def of(cls, plan: Plan) -> "Draft":
        joined = np.asarray(plan.coalitions)
        crews = np.argsort(~joined, axis=1, kind="stable")
        return cls(np.array(plan.order, np.int64), joined.sum(1), np.ascontiguousarray(crews))

    def as_plan(self) -> Plan:
        coalitions: Any = np.zeros(self.crews.shape, bool)
        for task, size in enumerate(self.crew_size):
            coalitions[task, self.crews[task, :size]] = True
        order: Any = self.order.copy()
        return Plan(order, coalitions)


class Timing(NamedTuple):
    """What the two sweeps find. A leg is one agent's trip from one stop to its next."""

    turn: Ints  # of each place in the order; -1 for a home, and the number of tasks for an end
    start: Floats
    tail: Floats  # of each place: how long the plan goes on from its start
    latest: Floats  # of each place: the last start that adds no lateness
    leg_agent: Ints
    leg_from: Ints
    leg_to: Ints
    leg_leaves: Floats
    place: Ints  # of each agent, during a sweep
    clock: Floats

    @classmethod
    def blank(cls, tasks: int, agents: int) -> "Timing":
        turn = np.hstack([np.zeros(tasks, int), np.full(agents, -1), np.full(agents, tasks)])
        times = np.zeros(tasks), np.zeros(len(turn)), np.full(len(turn), np.inf)
        legs = (np.empty((tasks + 1) * agents, kind) for kind in (int, int, int, float))
        return cls(turn, *times, *legs, np.zeros(agents, int), np.zeros(agents))  # type: ignore[call-arg]


@compiled
def ready_at(site: Site, timing: Timing, task: int) -> float:
    ready = site.release[task]
    for link in range(site.earlier_from[task], site.earlier_from[task + 1]):
        earlier = site.earlier[link]
        ready = max(ready, timing.start[earlier] + site.duration[earlier])
    return ready


@compiled
def sweep_forwards(site: Site, draft: Draft, timing: Timing) -> int:
    """Find every start and leg, and return the number of legs. The last are those to the ends."""
    tasks, agents, legs = len(draft.order), len(site.pace), 0
    place, clock = timing.place, timing.clock
    for agent in range(agents):
        place[agent], clock[agent] = tasks + agent, site.available_from[agent]
    for turn in range(tasks):
        task = draft.order[turn]
        start = ready_at(site, timing, task) if len(site.earlier) else site.release[task]
        for member in range(draft.crew_size[task]):
            agent = draft.crews[task, member]
            timing.leg_agent[legs], timing.leg_from[legs] = agent, place[agent]
            timing.leg_to[legs], timing.leg_leaves[legs] = task, clock[agent]
            legs += 1
            start = max(start, clock[agent] + site.distance[place[agent], task] * site.pace[agent])
        timing.turn[task], timing.start[task] = turn, start
        for member in range(draft.crew_size[task]):
            agent = draft.crews[task, member]
            place[agent], clock[agent] = task, start + site.duration[task]
    for agent in range(agents):
        timing.leg_agent[legs], timing.leg_from[legs] = agent, place[agent]
        timing.leg_to[legs], timing.leg_leaves[legs] = tasks + agents + agent, clock[agent]
        legs += 1
    return legs


@compiled
def sweep_backwards(site: Site, draft: Draft, timing: Timing, legs: int) -> None:
    """Find every `tail` and `latest`, after the sweep forwards."""
    tasks, tail, latest, leg = len(draft.order), timing.tail, timing.latest, legs - 1
    for task in range(tasks):  # until its turn comes, these count from a task's end
        end = timing.start[task] + site.duration[task]
        tail[task], latest[task] = 0.0, max(site.deadline[task], end)
    for turn in range(tasks, -1, -1):
        count = len(site.pace)
        if turn < tasks:
            task = draft.order[turn]
            count = draft.crew_size[task]
            tail[task] += site.duration[task]
            latest[task] -= site.duration[task]
            for link in range(site.earlier_from[task], site.earlier_from[task + 1]):
                earlier = site.earlier[link]
                tail[earlier] = max(tail[earlier], tail[task])
                latest[earlier] = min(latest[earlier], latest[task])
        for _ in range(count):
            source, target = timing.leg_from[leg], timing.leg_to[leg]
            trip = site.distance[source, target] * site.pace[timing.leg_agent[leg]]
            tail[source] = max(tail[source], trip + tail[target])
            latest[source] = min(latest[source], latest[target] - trip)
            leg -= 1


@compiled
def outcome(site: Site, timing: Timing) -> tuple[float, float, float]:
    """The lateness, the makespan and the mean return, after the sweep forwards."""
    tasks, agents, lateness, makespan, total = len(site.duration), len(site.pace), 0.0, 0.0, 0.0
    for task in range(tasks):
        lateness += max(timing.start[task] + site.duration[task] - site.deadline[task], 0.0)
    for agent in range(agents):
        way = site.distance[timing.place[agent], tasks + agents + agent]
        if timing.place[agent] < tasks or way > 0:
            back = timing.clock[agent] + way * site.pace[agent]
            makespan, total = max(makespan, back), total + back
    return lateness, makespan, total / agents


@compiled
def copy_crew(source: Draft, target: Draft, task: int) -> None:
    target.crew_size[task] = source.crew_size[task]
    for member in range(source.crew_size[task]):
        target.crews[task, member] = source.crews[task, member]


@compiled
def uniform(state: Ints) -> float:
    """From 0 to 1, by SplitMix64. The state is one integer, so a search can be repeated."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    mixed = (state[0] ^ (state[0] >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(mixed >> np.uint64(11)) * 2.0**-53

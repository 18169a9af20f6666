"""What each task waited for, and so the chain of events that sets the makespan."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from jaxatc.allocation.views.itinerary import Stop
from jaxatc.allocation.views.shown import ShownPlan, crew

Itineraries = Sequence[Sequence[Stop]]


class Holdup(NamedTuple):
    """The last thing to happen before a task could start."""

    time: float
    kind: Literal["task", "release", "agent", "change"]
    which: int  # the earlier task, or the agent


class Link(NamedTuple):
    """Each starts as the one before ends. A trip with no task is the way home."""

    kind: Literal["work", "trip", "release", "available", "change"]
    start: float
    end: float
    task: int | None = None
    agent: int | None = None


def holdup(plan: ShownPlan, itineraries: Itineraries, task: int) -> Holdup:
    """Of several at one moment, the instance's own rules are named first."""
    times, release = plan.times, float(plan.bounds.release[task])
    causes = [Holdup(times.end[earlier], "task", earlier) for earlier in plan.earlier(task)]
    causes += [Holdup(release, "release", task)] * (release > 0)
    for agent in crew(times, task):
        stops = itineraries[agent]
        causes.append(Holdup(stops[_visit(stops, task)].arrives, "agent", agent))
    causes += [Holdup(c.at, "change", task) for c in plan.changes if c.at <= times.start[task]]
    return max(causes, key=lambda cause: cause.time)


def critical_chain(plan: ShownPlan, itineraries: Itineraries) -> list[Link]:
    """From time 0 to the makespan without a gap, so a delay to any link delays the whole plan."""
    times, links = plan.times, []

    def back_along(agent: int, index: int) -> int | None:
        """Adds the way to a stop, and returns the task that the agent came from."""
        stop, before = itineraries[agent][index], itineraries[agent][:index]
        links.append(Link("trip", stop.leaves, stop.arrives, stop.task, agent))
        if before and before[-1].kind == "work" and before[-1].end == stop.leaves:
            return before[-1].task
        is_first = not before and stop.leaves == plan.bounds.available_from[agent]
        links.append(Link("available" if is_first else "change", 0, stop.leaves, agent=agent))
        return None

    # A task can end after everyone is home, if those who did it have failed since.
    last, task = int(times.back_home.argmax()), int(times.end.argmax())
    is_trip = times.back_home[last] > times.end[task]
    current = back_along(last, len(itineraries[last]) - 1) if is_trip else task
    while (doing := current) is not None:
        links.append(Link("work", float(times.start[doing]), float(times.end[doing]), doing))
        match holdup(plan, itineraries, doing):
            case Holdup(_, "task", earlier):
                current = earlier
            case Holdup(_, "agent", agent):
                current = back_along(agent, _visit(itineraries[agent], doing))
            case Holdup(time, "release" | "change" as kind, _):
                links.append(Link(kind, 0, time, doing))
                current = None
    return [link for link in reversed(links) if link.kind == "work" or link.end > link.start]


def _visit(stops: Sequence[Stop], task: int) -> int:
    return next(i for i, stop in enumerate(stops) if (stop.kind, stop.task) == ("work", task))

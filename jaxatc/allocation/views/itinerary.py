"""One agent's part of a plan, as a list of stops."""

import collections
import itertools
import math
from typing import Literal, NamedTuple

import numpy as np

from jaxatc.allocation.views.shown import ShownPlan, crew

# `broken` is work that a failure cut short. At a `diverted` stop, a new plan sent it elsewhere.
Kind = Literal["work", "broken", "diverted", "home", "failed"]


class Stop(NamedTuple):
    """The agent travels from `leaves` to `arrives`, waits until `start`, and works until `end`."""

    kind: Kind
    task: int | None
    partners: list[int]
    leaves: float
    arrives: float
    start: float
    end: float

    @property
    def waits(self) -> float:
        """Partners who arrive together, but for rounding, do not wait."""
        return 0.0 if math.isclose(self.start, self.arrives) else self.start - self.arrives

    @property
    def travels(self) -> float:
        return self.arrives - self.leaves


class _Stay(NamedTuple):
    kind: Kind
    task: int | None
    team: list[int]
    start: float
    end: float


def itinerary(plan: ShownPlan, agent: int) -> list[Stop]:
    """It is empty for an agent that neither leaves nor fails."""
    trips, stops = collections.deque(_trips(plan, agent)), []
    clock = float(plan.times.paths[agent][0, 0])
    for kind, task, team, start, end in _stays(plan, agent):
        made = []
        while trips and trips[0][1] <= start:
            made.append(trips.popleft())
        for (leaves, arrives), (again, _) in itertools.pairwise(made):
            stops.append(Stop("diverted", None, [], leaves, arrives, again, again))
        leaves, arrives = made[-1] if made else [clock if stops or task is not None else start] * 2
        if kind == "failed" and (plan.times.place(agent, start) == plan.bounds.end[agent]).all():
            # It had finished, so it was not waiting for anything.
            stops += [Stop("home", None, [], leaves, arrives, arrives, arrives)] * bool(made)
            leaves = arrives = start
        partners = [other for other in team if other != agent]
        stops.append(Stop(kind, task, partners, leaves, arrives, start, end))
        clock = end
    return stops


def _stays(plan: ShownPlan, agent: int) -> list[_Stay]:
    times = plan.times
    stays = [
        _Stay("work", task, crew(times, task), float(times.start[task]), float(times.end[task]))
        for task in times.routes[agent]
    ]
    for change in plan.changes:
        for task in change.running if agent in change.failed else change.restarted:
            if agent in (team := crew(change.before, task)):
                start = float(change.before.start[task])
                stays.append(_Stay("broken", task, team, start, change.at))
    stays.sort(key=lambda stay: (stay.start, stay.end))
    if (failed_at := plan.failed_at.get(agent)) is not None:
        stays.append(_Stay("failed", None, [], failed_at, failed_at))
    elif stays or times.back_home[agent]:
        stays.append(_Stay("home", None, [], *[float(times.back_home[agent])] * 2))
    return stays


def _trips(plan: ShownPlan, agent: int) -> list[tuple[float, float]]:
    """When each straight trip begins and ends. One that a new plan does not alter stays whole."""
    corners, changes = plan.times.paths[agent], {change.at for change in plan.changes}
    stays = {float(plan.times.start[task]) for task in plan.times.routes[agent]}
    trips: list[tuple[float, float]] = []
    last_heading = np.zeros(2)
    for first, second in itertools.pairwise(corners):
        if not (step := second[1:] - first[1:]).any():
            continue
        leaves, heading = float(first[0]), step / np.hypot(*step)
        unbroken = trips and trips[-1][1] == leaves and leaves in changes - stays
        if unbroken and np.allclose(heading, last_heading):
            leaves = trips.pop()[0]
        trips.append((leaves, float(second[0])))
        last_heading = heading
    return trips

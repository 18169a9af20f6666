"""What the charts draw, worked out once for the page and for the pictures."""

import collections
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from jaxatc.allocation.views.account import Account, listed
from jaxatc.allocation.views.chain import Link
from jaxatc.allocation.views.shown import ShownPlan

# Red and amber are kept for lateness and waiting.
AGENT_COLOURS = (
    *("#2f6fd0", "#2a9d4b", "#9350c9", "#12a5b8", "#8c5a3c", "#e06fb8"),
    *("#9aa312", "#1d3f78", "#0f6b5c", "#7fb2ee", "#7d2463", "#7d8794"),
)
COLOURS = {"travel": "#a9b0ba", "wait": "#f2b13c", "late": "#d62020", "window": "#d5ecd9"}
COLOURS |= {"chain": "#111111", "task": "#7d8794"}
KEY = {
    "work": "working",
    "travel": "travelling",
    "wait": "waiting",
    "broken": "work broken off",
    "window": "allowed time",
    "deadline": "deadline",
    "late": "past the deadline",
    "chain": "sets the makespan",
    "after": "must end before the other starts",
    "task": "task",
    "late-task": "late task",
    "start": "starting place",
    "finish": "finishing place",
    "leg": "way to a task",
    "homeward": "way home",
    "home": "home",
    "failed": "fails",
    "change": "plan changed",
}


class Bar(NamedTuple):
    kind: str  # one of KEY
    start: float
    end: float
    task: int | None = None
    critical: bool = False


class Label(NamedTuple):
    """A name above a bar, with room up to the next one."""

    text: str
    start: float
    until: float
    task: int
    late: bool


class Leg(NamedTuple):
    points: list[list[float]]  # from, to
    homeward: bool


class Place(NamedTuple):
    """Tasks at one spot share a mark, and so do agents."""

    kind: str  # task, start, finish or failed
    point: tuple[float, ...]
    members: list[int]
    label: str
    late: bool


def colour(agent: int) -> str:
    return AGENT_COLOURS[agent % len(AGENT_COLOURS)]


def bars(account: Account, agent: int) -> Iterator[Bar]:
    trips = {link.start for link in account.chain if (link.kind, link.agent) == ("trip", agent)}
    for stop in account.itineraries[agent]:
        if stop.travels:
            yield Bar("travel", stop.leaves, stop.arrives, critical=stop.leaves in trips)
        if stop.waits:
            yield Bar("wait", stop.arrives, stop.start)
        if stop.kind == "work" and stop.task is not None:
            yield from _work(account, stop.task)
        elif stop.kind != "diverted":
            yield Bar(stop.kind, stop.start, stop.end, stop.task)


def task_bars(account: Account, task: int) -> Iterator[Bar]:
    """A task in its time window, which is cut off where the chart ends."""
    bounds = account.plan.bounds
    release, deadline = float(bounds.release[task]), float(bounds.deadline[task])
    if release < deadline and (release or deadline < np.inf):
        yield Bar("window", release, min(deadline, account.horizon), task)
    yield from _work(account, task)
    if deadline <= account.horizon:
        yield Bar("deadline", deadline, deadline, task)


def _work(account: Account, task: int) -> Iterator[Bar]:
    times = account.plan.times
    start, end = float(times.start[task]), float(times.end[task])
    yield Bar("work", start, end, task, Link("work", start, end, task) in account.chain)
    if times.lateness[task]:
        yield Bar("late", max(start, float(account.plan.bounds.deadline[task])), end, task)


def labels(account: Account, agent: int) -> list[Label]:
    stays = [(s.start, s.task, s.kind) for s in account.itineraries[agent] if s.task is not None]
    limits = [start for start, _, _ in stays[1:]] + [account.horizon]
    late = account.plan.times.lateness > 0
    return [
        Label(account.tasks[task], start, until, task, kind == "work" and bool(late[task]))
        for (start, task, kind), until in zip(stays, limits, strict=False)
    ]


def _key(rows: Iterable[Iterable[Bar]], *others: str) -> dict[str, str]:
    """The meaning of each kind of mark that a chart holds."""
    drawn = [bar for row in rows for bar in row]
    kinds = {*others, *(bar.kind for bar in drawn), *("chain" for bar in drawn if bar.critical)}
    return {kind: meaning for kind, meaning in KEY.items() if kind in kinds}


def team_key(account: Account) -> dict[str, str]:
    rows = (bars(account, agent) for agent in range(len(account.agents)))
    return _key(rows, *["change"] * bool(account.plan.changes))


def order_key(account: Account) -> dict[str, str]:
    rows = (task_bars(account, task) for task in account.plan.constrained())
    return _key(rows, *["after"] * bool(account.plan.bounds.after.any()))


def map_key(plan: ShownPlan) -> dict[str, str]:
    kinds = {"late-task" if place.late else place.kind for place in places(plan)}
    return _key((), "leg", "homeward", *kinds)


def legs(account: Account, agent: int) -> list[Leg]:
    place = account.plan.times.place
    return [
        Leg(place(agent, [stop.leaves, stop.arrives]).tolist(), stop.kind == "home")
        for stop in account.itineraries[agent]
        if stop.travels
    ]


def places(plan: ShownPlan) -> list[Place]:
    named, homes, failed = plan.named, np.asarray(plan.named.instance.home), plan.failed_at
    moved = np.flatnonzero((plan.bounds.end != homes).any(1)).tolist()
    spots = itertools.chain(
        (("task", *each) for each in enumerate(np.asarray(named.instance.position))),
        (("failed", agent, plan.times.place(agent, at)) for agent, at in failed.items()),
        (("start", *each) for each in enumerate(homes)),
        (("finish", agent, plan.bounds.end[agent]) for agent in moved if agent not in failed),
    )
    groups = collections.defaultdict(list)
    for kind, index, point in spots:
        groups[kind, tuple(point.tolist())].append(index)
    found = []
    for (kind, point), members in groups.items():
        names = named.tasks if kind == "task" else named.agents
        label = listed([names[member] for member in members], 2) + " failed" * (kind == "failed")
        late = kind == "task" and bool(plan.times.lateness[members].any())
        found.append(Place(kind, point, members, label, late))
    return found

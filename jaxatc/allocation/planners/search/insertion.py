"""Put one task into a plan: at which point, and with whom.

Each member takes the task into one of its legs, and those legs must overlap in the plan's order.
The longest chain of work through the task is then the latest head, its duration and the longest
tail, which the sweeps give for every leg.
"""

from typing import NamedTuple

import numpy as np

from jaxatc.allocation.planners.search.drafts import (
    Draft,
    Floats,
    Ints,
    Site,
    Timing,
    compiled,
    ready_at,
    sweep_backwards,
    sweep_forwards,
    uniform,
)

CREWS_TRIED = 3
BLINK = 0.02  # the odds that a leg is passed over as the first of a crew


class Taste(NamedTuple):
    """How insertions weigh their options. The search draws it afresh for each rebuilding."""

    target: float  # a makespan to stay under
    lateness_weight: float
    length_weight: float
    detour_weight: float
    cover_bonus: float


class Options(NamedTuple):
    """The legs that could take the task, and room to choose among them."""

    agent: Ints
    first: Ints  # the first and last turns of the order before which the task could go
    last: Ints
    head: Floats  # when the task could start
    tail: Floats  # how long the plan would go on from then
    latest: Floats
    price: Floats
    as_leader: Floats
    pool: Ints
    crew: Ints
    best_crew: Ints
    bias: Floats  # of each agent, drawn with the taste
    cover: Floats
    lacking: Floats
    spare_order: Ints

    @classmethod
    def blank(cls, tasks: int, agents: int, skills: int) -> "Options":
        legs = (tasks + 1) * agents
        sizes = [legs] * 9 + [agents] * 4 + [skills, tasks]
        whole = ("agent", "first", "last", "pool", "crew", "best_crew", "spare_order")
        kinds = [int if name in whole else float for name in cls._fields]
        return cls(*map(np.zeros, sizes, kinds))


@compiled
def insert(
    site: Site, draft: Draft, timing: Timing, room: Options, task: int, taste: Taste, chance: Ints
) -> bool:
    """Give `task`, which has no crew, a good one and its place. False if none was found."""
    legs = sweep_forwards(site, draft, timing)
    sweep_backwards(site, draft, timing, legs)
    count = _list_options(site, draft, timing, room, task, legs, taste)
    _weigh_cover(site, room, task, 0)
    for option in range(count):
        cost = _cost(taste, room.head[option], room.tail[option], room.latest[option])
        bonus = taste.cover_bonus * room.cover[room.agent[option]]
        room.as_leader[option] = cost + room.price[option] - bonus

    best_cost, best_size = np.inf, 0
    for _ in range(CREWS_TRIED):
        leader, least = -1, np.inf
        for option in range(count):
            if room.as_leader[option] < least and (leader < 0 or uniform(chance) > BLINK):
                leader, least = option, room.as_leader[option]
        if leader < 0:
            break
        room.as_leader[leader] = np.inf
        size = _without_spares(site, room, task, _recruit(site, room, task, leader, count, taste))
        head, tail, latest, price = 0.0, 0.0, np.inf, 0.0
        for option in room.crew[:size]:
            head, tail = max(head, room.head[option]), max(tail, room.tail[option])
            latest, price = min(latest, room.latest[option]), price + room.price[option]
        cost = _cost(taste, head, tail, latest) + price
        if size and cost < best_cost:
            best_cost, best_size = cost, size
            for member in range(size):
                room.best_crew[member] = room.crew[member]
        if size == 1 and room.crew[0] == leader:
            break

    first, last = 0, len(draft.order)
    for member in range(best_size):
        option = room.best_crew[member]
        draft.crews[task, member] = room.agent[option]
        first, last = max(first, room.first[option]), min(last, room.last[option])
    draft.crew_size[task] = best_size
    if best_size:
        _move(site, draft, room, task, first + int(uniform(chance) * (last - first + 1)))
    return best_size > 0


@compiled
def _cost(taste: Taste, head: float, tail: float, latest: float) -> float:
    chain, late = head + tail, max(head - latest, 0.0)
    over = max(chain - taste.target, 0.0)
    return over + taste.length_weight * chain + taste.lateness_weight * late


@compiled
def _list_options(
    site: Site, draft: Draft, timing: Timing, room: Options, task: int, legs: int, taste: Taste
) -> int:
    tasks, duration, ready = len(draft.order), site.duration[task], ready_at(site, timing, task)
    first, last = 0, tasks
    for other in range(tasks if len(site.earlier) else 0):
        if draft.crew_size[other] and site.follows[task, other]:
            first = max(first, timing.turn[other] + 1)
        elif draft.crew_size[other] and site.follows[other, task]:
            last = min(last, timing.turn[other])
    count, away = 0, site.distance[task]
    for leg in range(legs):
        agent, source, target = timing.leg_agent[leg], timing.leg_from[leg], timing.leg_to[leg]
        opens, closes = max(first, timing.turn[source] + 1), min(last, timing.turn[target])
        if opens <= closes and site.useful[task, agent]:
            pace = site.pace[agent]
            there, onward = away[source] * pace, away[target] * pace
            detour = there + onward - site.distance[source, target] * pace
            room.agent[count], room.first[count], room.last[count] = agent, opens, closes
            room.head[count] = max(ready, timing.leg_leaves[leg] + there)
            room.tail[count] = max(timing.tail[task], duration + onward + timing.tail[target])
            room.latest[count] = min(timing.latest[task], timing.latest[target] - onward - duration)
            room.price[count] = taste.detour_weight * detour + room.bias[agent]
            count += 1
    return count


@compiled
def _weigh_cover(site: Site, room: Options, task: int, size: int) -> bool:
    """Each outsider's share of what the crew of this size still lacks. False if that is nothing."""
    skills, total = len(room.lacking), 0.0
    for skill in range(skills):
        lacking = site.needed[task, skill]
        for member in range(size):
            lacking -= site.capabilities[room.agent[room.crew[member]], skill]
        room.lacking[skill] = max(lacking, 0.0)
        total += room.lacking[skill]
    if total == 0:
        return False
    for agent in range(len(room.cover)):
        given = 0.0
        for skill in range(skills):
            given += min(site.capabilities[agent, skill], room.lacking[skill])
        room.cover[agent] = given / total
    for member in range(size):
        room.cover[room.agent[room.crew[member]]] = 0.0
    return True


@compiled
def _recruit(site: Site, room: Options, task: int, leader: int, count: int, taste: Taste) -> int:
    """Add the cheapest member until the task is covered. Returns the crew's size, or 0."""
    head, tail, latest, first, last, size, new = 0.0, 0.0, np.inf, 0, len(site.duration), 0, leader
    while new >= 0:
        room.crew[size] = new
        size += 1
        if not _weigh_cover(site, room, task, size):
            return size
        head, tail = max(head, room.head[new]), max(tail, room.tail[new])
        first, last = max(first, room.first[new]), min(last, room.last[new])
        latest, new, least, kept = min(latest, room.latest[new]), -1, np.inf, 0
        for index in range(count):
            option = room.pool[index] if size > 1 else index
            cover = room.cover[room.agent[option]]
            if room.first[option] <= last and room.last[option] >= first and cover > 0:
                room.pool[kept] = option
                kept += 1
                own = max(head, room.head[option]), max(tail, room.tail[option])
                cost = _cost(taste, own[0], own[1], min(latest, room.latest[option]))
                cost += room.price[option] - taste.cover_bonus * cover
                if cost < least:
                    new, least = option, cost
        count = kept
    return 0


@compiled
def _without_spares(site: Site, room: Options, task: int, size: int) -> int:
    """Later members may have made an earlier one needless."""
    for member in range(size - 2, -1, -1):
        needless = True
        for skill in range(len(room.lacking)):
            lacking = site.needed[task, skill]
            for other in range(size):
                if other != member:
                    lacking -= site.capabilities[room.agent[room.crew[other]], skill]
            if lacking > 0:
                needless = False
                break
        if needless:
            size -= 1
            room.crew[member] = room.crew[size]
    return size


@compiled
def _move(site: Site, draft: Draft, room: Options, task: int, turn: int) -> None:
    """Put `task` before that turn. Crewless tasks that precede or follow it go to its sides."""
    order, moved, count, linked = draft.order, room.spare_order, 0, len(site.earlier) > 0
    for index in range(len(order) if linked else turn):
        other = order[index]
        follows = linked and site.follows[other, task]
        if other != task and (not follows if index < turn else site.follows[task, other]):
            moved[count] = other
            count += 1
    moved[count] = task
    count += 1
    for index in range(0 if linked else turn, len(order)):
        other = order[index]
        precedes = linked and site.follows[task, other]
        if other != task and (site.follows[other, task] if index < turn else not precedes):
            moved[count] = other
            count += 1
    for index in range(len(order)):
        order[index] = moved[index]

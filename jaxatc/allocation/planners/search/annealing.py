"""One chain of the search. It accepts a worse plan now and then, as in simulated annealing."""

from typing import NamedTuple

import numpy as np

from jaxatc.allocation.planners.search.drafts import (
    Draft,
    Floats,
    Ints,
    Site,
    Timing,
    compiled,
    copy_crew,
    outcome,
    sweep_backwards,
    sweep_forwards,
    uniform,
)
from jaxatc.allocation.planners.search.insertion import Options, Taste, insert
from jaxatc.allocation.rules import Plan

LATENESS, MAKESPAN, MEAN_RETURN = range(3)


class Tuning(NamedTuple):
    """Times are in steps: the mean time that an agent of the first plan spends on a task."""

    most_removed: int = 12
    hot: float = 0.3
    cold: float = 0.003
    # Plans with one makespan are told apart by when the average agent is home.
    mean_return_weight: float = 0.5
    # Lateness comes first. It is cheap at the start, so that a chain can pass through late plans.
    first_lateness_weight: float = 1.0
    last_lateness_weight: float = 30.0
    # Each part of a `Taste` is drawn uniformly up to these.
    length_weight: float = 0.3
    detour_weight: float = 1.0
    cover_bonus: float = 0.5
    bias: float = 0.1
    strings_share: float = 0.5


class Chain(NamedTuple):
    accepted: Draft
    draft: Draft
    best: Draft
    outcomes: Floats  # of the accepted plan and of the best
    timing: Timing
    room: Options
    removed: Ints
    keys: Floats  # to sort tasks by
    chance: Ints

    @classmethod
    def begin(cls, site: Site, plan: Plan, seed: np.random.SeedSequence) -> "Chain":
        (tasks, skills), agents = site.needed.shape, len(site.pace)
        drafts, timing = [Draft.of(plan) for _ in range(3)], Timing.blank(tasks, agents)
        sweep_forwards(site, drafts[0], timing)
        return cls(
            accepted=drafts[0],
            draft=drafts[1],
            best=drafts[2],
            outcomes=np.array([outcome(site, timing)] * 2),
            timing=timing,
            room=Options.blank(tasks, agents, skills),
            removed=np.zeros(tasks, int),
            keys=np.zeros(tasks),
            chance=seed.generate_state(1, np.uint64),
        )


@compiled
def anneal(
    site: Site, chain: Chain, tuning: Tuning, step: float, progress: float, iterations: int
) -> None:
    """Rebuild the plan that many times. It cools as `progress` goes from 0 to 1."""
    draft, timing, chance, room = chain.draft, chain.timing, chain.chance, chain.room
    accepted, best, tasks = chain.outcomes[0], chain.outcomes[1], len(draft.order)
    scale = step / max(1.0, np.sqrt(len(site.pace) * tasks / 200))
    temperature = scale * tuning.hot * (tuning.cold / tuning.hot) ** progress
    late_weight = tuning.first_lateness_weight
    late_weight *= (tuning.last_lateness_weight / late_weight) ** progress
    for _ in range(iterations):
        count = _take_out(site, chain, tuning)
        taste = Taste(
            best[MAKESPAN] - step * uniform(chance) ** 2,
            late_weight,
            tuning.length_weight * uniform(chance) ** 2,
            tuning.detour_weight * uniform(chance),
            tuning.cover_bonus * step * uniform(chance),
        )
        bias = tuning.bias * step * uniform(chance)
        for agent in range(len(room.bias)):
            room.bias[agent] = bias * uniform(chance)
        whole = True
        for task in chain.removed[:count]:
            whole = whole and insert(site, draft, timing, room, task, taste, chance)
        legs = sweep_forwards(site, draft, timing)
        lateness, makespan, mean_return = outcome(site, timing)
        worse_by = late_weight * (lateness - accepted[LATENESS]) + makespan - accepted[MAKESPAN]
        worse_by += tuning.mean_return_weight * (mean_return - accepted[MEAN_RETURN])
        tie = 1e-9 * best[LATENESS]
        is_best = whole and (
            lateness < best[LATENESS] - tie
            or (lateness <= best[LATENESS] + tie and makespan < best[MAKESPAN])
        )
        keep = is_best or (whole and worse_by < -temperature * np.log(1 - uniform(chance)))
        if keep:
            accepted[LATENESS], accepted[MAKESPAN] = lateness, makespan
            accepted[MEAN_RETURN] = mean_return
            _sort_by_time(site, chain, legs)
        source, target = (draft, chain.accepted) if keep else (chain.accepted, draft)
        for task in chain.removed[:count]:
            copy_crew(source, target, task)
        for turn in range(tasks):
            target.order[turn] = source.order[turn]
        if is_best:
            best[LATENESS], best[MAKESPAN] = lateness, makespan
            for turn in range(tasks):
                chain.best.order[turn] = draft.order[turn]
                copy_crew(draft, chain.best, turn)


@compiled
def _sort_by_time(site: Site, chain: Chain, legs: int) -> None:
    """By a mix of the earliest and latest starts. Each gives the same plan, and other overlaps."""
    order, keys, timing = chain.draft.order, chain.keys, chain.timing
    sweep_backwards(site, chain.draft, timing, legs)
    early = uniform(chain.chance)
    for task in range(len(order)):
        keys[task] = early * timing.start[task] - (1 - early) * timing.tail[task]
    _sort(order, keys, len(order))


@compiled
def _sort(tasks: Ints, keys: Floats, count: int) -> None:
    """Stable, so that ties keep their precedence, and quick where little is out of place."""
    for index in range(1, count):
        task = tasks[index]
        while index and keys[tasks[index - 1]] > keys[task]:
            tasks[index] = tasks[index - 1]
            index -= 1
        tasks[index] = task


@compiled
def _take_out(site: Site, chain: Chain, tuning: Tuning) -> int:
    """Empty the crews of some related tasks, and list them in the order to put them back."""
    chance, tasks = chain.chance, len(chain.keys)
    count = 1 + int(uniform(chance) * min(tuning.most_removed, tasks))
    turn = int(uniform(chance) * tasks)
    if uniform(chance) < tuning.strings_share:
        count = _take_strings(site, chain, chain.draft.order[turn], count)
    else:
        _take_nearby(site, chain, turn, count)
    way, first_home = uniform(chance), site.distance[tasks]
    for task in chain.removed[:count]:
        if way < 0.5:
            chain.keys[task] = uniform(chance)
        else:
            chain.keys[task] = -first_home[task] if way < 0.75 else -site.duration[task]
    _sort(chain.removed, chain.keys, count)
    return count


@compiled
def _take_nearby(site: Site, chain: Chain, centre: int, count: int) -> None:
    """Those nearest to the task at that turn, on the map, in the order or by chance."""
    order, keys, chance, tasks = chain.draft.order, chain.keys, chain.chance, len(chain.keys)
    away = site.distance[order[centre]]
    by_map = uniform(chance) ** 2 / max(away[site.nearest[order[centre], -1]], 1e-300)
    by_order, by_chance = uniform(chance) ** 2 / tasks, 0.3 * uniform(chance)
    listed = 0
    for turn in range(tasks):
        task = order[turn]
        keys[task] = by_map * away[task] + by_order * abs(turn - centre)
        keys[task] += by_chance * uniform(chance)
        if listed < count or keys[task] < keys[chain.removed[count - 1]]:
            listed = min(listed + 1, count)
            chain.removed[listed - 1] = task
            _sort(chain.removed, keys, listed)
    for task in chain.removed[:count]:
        chain.draft.crew_size[task] = 0


@compiled
def _take_strings(site: Site, chain: Chain, centre: int, most: int) -> int:
    """Stretches of the routes that pass near a task, after Christiaens and Vanden Berghe (2020)."""
    draft, chance, count = chain.draft, chain.chance, 0
    turns = chain.room.spare_order
    for turn in range(len(turns)):
        turns[draft.order[turn]] = turn
    for seed in site.nearest[centre]:
        if count == most:
            break
        if draft.crew_size[seed] == 0:
            continue
        agent = draft.crews[seed, int(uniform(chance) * draft.crew_size[seed])]
        enough = count + 1 + int(uniform(chance) * (most - count))
        turn, way = turns[seed], 1 if uniform(chance) < 0.5 else -1
        while 0 <= turn < len(turns) and count < enough:
            task = draft.order[turn]
            for member in range(draft.crew_size[task]):
                if draft.crews[task, member] == agent:
                    chain.removed[count], draft.crew_size[task] = task, 0
                    count += 1
                    break
            turn += way
    return count

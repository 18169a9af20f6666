"""The rules in plain Python, on the JSON form. Shares no code with the product."""

import itertools
import json
import math

SETS = ("optimal_12x10", "heteromrta_15x20", "dcmrta_20x50")


def load(shared_data, name):
    return json.loads((shared_data / "allocation" / f"{name}.json").read_text())["instances"]


def score(instance, routes):
    """The makespan and each task's start. Raises ValueError if the routes are not a plan."""
    agents, tasks = instance["agents"], instance["tasks"]
    if len(routes) != len(agents) or any(len(set(route)) < len(route) for route in routes):
        raise ValueError("not one route without repeats for each agent")
    crews = [[a for a, route in enumerate(routes) if t in route] for t in range(len(tasks))]
    for task, crew in zip(tasks, crews, strict=True):
        for skill, need in enumerate(task["requirements"]):
            if sum(agents[a]["capabilities"][skill] for a in crew) < need - 1e-9:
                raise ValueError("a task is not covered")

    left = [list(route) for route in routes]
    place, starts, ends = [agent["start"] for agent in agents], {}, {}
    clock = [agent.get("available_from", 0.0) for agent in agents]

    def reach(a, point):
        return clock[a] + math.dist(place[a], point) / agents[a]["speed"]

    def is_next(t):
        return all(left[a][0] == t for a in crews[t]) and {*tasks[t].get("after", ())} <= {*ends}

    while any(left):
        t = next((route[0] for route in left if route and is_next(route[0])), None)
        if t is None:
            raise ValueError("deadlock")
        ready = [tasks[t].get("release", 0), *(ends[e] for e in tasks[t].get("after", ()))]
        starts[t] = max(ready + [reach(a, tasks[t]["position"]) for a in crews[t]])
        ends[t] = starts[t] + tasks[t]["duration"]
        for a in crews[t]:
            place[a], clock[a] = tasks[t]["position"], ends[t]
            left[a].pop(0)
    goals = [agent.get("end", agent["start"]) for agent in agents]
    makespan = max(reach(a, goal) for a, goal in enumerate(goals) if routes[a] or goal != place[a])
    return makespan, [starts[t] for t in range(len(tasks))]


def lateness(instance, starts):
    """Of each task."""
    pairs = zip(instance["tasks"], starts, strict=True)
    return [max(start + t["duration"] - t.get("deadline", math.inf), 0) for t, start in pairs]


def optimum(instance):
    """The least lateness, and the least makespan with it, by trying every plan."""
    agents, tasks = range(len(instance["agents"])), range(len(instance["tasks"]))
    groups = [g for size in agents for g in itertools.combinations(agents, size + 1)]

    def covers(group, task):
        offers = zip(*(instance["agents"][a]["capabilities"] for a in group), strict=True)
        needs = instance["tasks"][task]["requirements"]
        return all(sum(offer) >= need - 1e-9 for offer, need in zip(offers, needs, strict=True))

    def rank(routes):
        makespan, starts = score(instance, routes)
        return round(sum(lateness(instance, starts)), 9), makespan

    def keeps_precedence(order):
        return all(
            {*instance["tasks"][t].get("after", ())} <= {*order[: order.index(t)]} for t in order
        )

    return min(
        rank([[t for t in order if a in crews[t]] for a in agents])
        for crews in itertools.product(*([g for g in groups if covers(g, t)] for t in tasks))
        for order in filter(keeps_precedence, itertools.permutations(tasks))
    )


def check_history(instance, routes, starts, makespan, failed_at, known_at):
    """Assert that a plan could be carried out, however often it was made again.

    `failed_at` gives the time for each agent that failed, and `known_at` for each added task.
    """
    agents, tasks, slack = instance["agents"], instance["tasks"], 1e-9
    ends = [start + task["duration"] for start, task in zip(starts, tasks, strict=True)]
    for t, task in enumerate(tasks):
        ready = [
            task.get("release", 0),
            known_at.get(t, 0),
            *(ends[e] for e in task.get("after", ())),
        ]
        assert starts[t] >= max(ready) - slack, f"task {t} starts too early"
        crew = [agent for agent, route in zip(agents, routes, strict=True) if t in route]
        for skill, need in enumerate(task["requirements"]):
            assert sum(a["capabilities"][skill] for a in crew) >= need - slack, f"task {t} is short"
    for a, (agent, route) in enumerate(zip(agents, routes, strict=True)):
        place, clock = agent["start"], agent.get("available_from", 0)
        for t in route:
            clock += math.dist(place, tasks[t]["position"]) / agent["speed"]
            assert clock <= starts[t] + slack, f"agent {a} cannot be at task {t} in time"
            assert ends[t] <= failed_at.get(a, math.inf), f"agent {a} works after it failed"
            place, clock = tasks[t]["position"], ends[t]
        way = math.dist(place, agent.get("end", agent["start"])) / agent["speed"]
        if a not in failed_at and (route or way):
            assert clock + way <= makespan + slack, f"agent {a} cannot be at its end in time"

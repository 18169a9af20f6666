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
    place, clock, starts = [agent["start"] for agent in agents], [0.0] * len(agents), {}

    def reach(a, point):
        return clock[a] + math.dist(place[a], point) / agents[a]["speed"]

    while any(left):
        heads = (route[0] for route in left if route)
        t = next((t for t in heads if all(left[a][0] == t for a in crews[t])), None)
        if t is None:
            raise ValueError("deadlock")
        starts[t] = max(reach(a, tasks[t]["position"]) for a in crews[t])
        for a in crews[t]:
            place[a], clock[a] = tasks[t]["position"], starts[t] + tasks[t]["duration"]
            left[a].pop(0)
    makespan = max(reach(a, agent["start"]) for a, agent in enumerate(agents))
    return makespan, [starts[t] for t in range(len(tasks))]


def optimum(instance):
    """By trying every order and every coalition: for a handful of agents and tasks."""
    agents, tasks = range(len(instance["agents"])), range(len(instance["tasks"]))
    groups = [g for size in agents for g in itertools.combinations(agents, size + 1)]

    def covers(group, task):
        offers = zip(*(instance["agents"][a]["capabilities"] for a in group), strict=True)
        needs = instance["tasks"][task]["requirements"]
        return all(sum(offer) >= need - 1e-9 for offer, need in zip(offers, needs, strict=True))

    return min(
        score(instance, [[t for t in order if a in crews[t]] for a in agents])[0]
        for crews in itertools.product(*([g for g in groups if covers(g, t)] for t in tasks))
        for order in itertools.permutations(tasks)
    )

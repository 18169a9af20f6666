"""Print the table of docs/allocation.md, as Markdown.

    python experiments/allocation_table.py FOLDER [--sets SET...] [--only BUDGET...]

FOLDER holds the outside sets that the page lists. A cell has the mean makespan, the mean share by
which a plan is above the best known, and the late tasks. The timed columns take 2 s an instance
each. Run nothing else beside them.
"""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import jaxatc

BUDGETS = {
    "one-pass": ({}, ["pretrained", "untrained", "greedy"]),
    "best-of-128": ({"planning.samples": 128}, ["pretrained", "untrained"]),
    "2-seconds": ({"planning.search": True}, ["pretrained", "untrained", "cpsat"]),
}
WITH_BEST = ["optimal_12x10", "windows", "mtsplib_minmax", "precedence_3x8", "mspsp_set1a"]
GENERATED = {"75x250": (75, 250), "150x500": (150, 500)}
SETS = [*WITH_BEST, "heteromrta_15x20", "dcmrta_20x50", *GENERATED]
GENERATED_INSTANCES = 5
WINDOW = 2.0  # a window reaches up to this far to each side of the optimal plan's time


def load(folder: Path, name: str) -> list[dict[str, Any]]:
    if name == "windows":
        random = np.random.default_rng(0)
        return [with_windows(instance, random) for instance in load(folder, "optimal_12x10")]
    return json.loads((folder / f"{name}.json").read_text())["instances"]


def with_windows(instance: dict[str, Any], random: np.random.Generator) -> dict[str, Any]:
    """The optimal plan keeps every window, so it stays optimal."""
    tasks, start = instance["tasks"], np.zeros(len(instance["tasks"]))
    for _ in tasks:  # each round settles one more task of every chain
        routes = instance["solutions"]["cpsat"]["routes"]
        for agent, route in zip(instance["agents"], routes, strict=True):
            place, clock = agent["start"], 0.0
            for task in route:
                trip = np.linalg.norm(np.subtract(place, tasks[task]["position"])) / agent["speed"]
                start[task] = max(start[task], clock + trip)
                place, clock = tasks[task]["position"], start[task] + tasks[task]["duration"]
    for task, begins in zip(tasks, start, strict=True):
        before, after = random.uniform(0, WINDOW, 2)
        task |= {"release": max(begins - before, 0), "deadline": begins + task["duration"] + after}
    return instance


class Score(NamedTuple):
    makespan: float
    above_best: float | None
    late: int


def score(policy: str, folder: Path, name: str, settings: dict[str, Any]) -> Score:
    if name in GENERATED:
        sizes = dict(zip(("env.agents", "env.tasks"), GENERATED[name], strict=True))
        sizes["evaluation.scenarios"] = GENERATED_INSTANCES
        given: dict[str, Any] = {"env": "allocation", "settings": settings | sizes}
    else:
        instances = load(folder, name)
        bare = [{key: each[key] for key in ("agents", "tasks")} for each in instances]
        given = {"instances": bare, "settings": settings}
    plans, above_best = jaxatc.evaluate(policy, per_scenario=True, **given), None
    if name in WITH_BEST:
        best = [min(found["makespan"] for found in i["solutions"].values()) for i in instances]
        above_best = np.mean(plans.makespan / best - 1)
    return Score(plans.makespan.mean(), above_best, sum(map(len, plans.late)))


def cell(policy: str, folder: Path, name: str, settings: dict[str, Any]) -> str:
    if name in GENERATED and (policy == "cpsat" or "planning.samples" in settings):
        return ""  # too large for the one, and too slow for the other
    makespan, above_best, late = score(policy, folder, name, settings)
    notes = [] if above_best is None else [f"{above_best:z.2%}"]
    notes += [f"{late} late"] * (name == "windows")
    return f"{makespan:.2f}" + f" ({', '.join(notes)})" * bool(notes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=SETS)
    parser.add_argument("--only", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    parser.add_argument("--policies", nargs="+", help="in place of each budget's own")
    args = parser.parse_args()
    for budget in args.only:
        settings, policies = BUDGETS[budget][0], args.policies or BUDGETS[budget][1]
        print(f"\n| {budget} |", " | ".join(f"`{policy}`" for policy in policies), "|")
        print("|---" * (1 + len(policies)) + "|")
        for name in args.sets:
            cells = [cell(policy, args.folder, name, settings) for policy in policies]
            print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

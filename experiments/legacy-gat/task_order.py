"""How far a planner takes the tasks in one order of their indices, whatever the instance.

    jaxatc sweep experiments/legacy-gat/agent-first.toml
    python experiments/legacy-gat/task_order.py runs/agent-first/allocation/gat/*/

Of the pairs of tasks that one agent visits, this is the share visited in the order that is usual
for those two indices. Indices mean nothing, so chance gives a little over 50%.
It prints the median and range over seeds, after `greedy` as a control.
"""

import argparse
import itertools
from pathlib import Path

import numpy as np

import jaxatc

TASKS, SCENARIOS = 10, 200


def usual_share(plans: list[dict]) -> float:
    before = np.zeros((TASKS, TASKS))
    for plan in plans:
        for route in plan["routes"]:
            for first, second in itertools.combinations(route, 2):
                before[first, second] += 1
    return float(np.triu(np.maximum(before, before.T)).sum() / before.sum())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+", help="each holds one run for each seed")
    settings = {"evaluation.scenarios": SCENARIOS}
    runs = {folder: sorted(folder.glob("seed-*")) for folder in parser.parse_args().folders}
    for name, policies in ({"greedy": ["greedy"]} | runs).items():
        table = jaxatc.evaluate(*policies, env="allocation", settings=settings)
        shares = table["plans"].map(usual_share)
        usual = f"{shares.median():.1%} ({shares.min():.1%} to {shares.max():.1%})"
        print(f"{name}: {usual}, with a makespan of {table['mean_makespan'].median():.2f}")


if __name__ == "__main__":
    main()

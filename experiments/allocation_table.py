"""Print the rows of the table in docs/allocation.md, as Markdown.

    python experiments/allocation_table.py FILE.json... [--only ROW...]

The timed rows take 2 s an instance each. Run nothing else beside them.
"""

import argparse
from pathlib import Path

import jaxatc

BUDGETS = {
    "one-pass": ({}, ["pretrained", "untrained", "greedy"]),
    "best-of-128": ({"planning.samples": 128}, ["pretrained", "untrained"]),
    "2-seconds": ({"planning.search": True}, ["pretrained", "untrained", "cpsat"]),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--only", nargs="+", choices=BUDGETS, default=list(BUDGETS))
    args = parser.parse_args()
    print("| Budget | Policy |", " | ".join(path.stem for path in args.files), "|")
    print("|---" * (2 + len(args.files)) + "|")
    for budget in args.only:
        settings, policies = BUDGETS[budget]
        for policy in policies:
            results = [
                jaxatc.evaluate(policy, instances=path, settings=settings).iloc[0]
                for path in args.files
            ]
            cells = [f"{r.mean_makespan:.3f} ({r.seconds_per_instance:.2g} s)" for r in results]
            print(f"| {budget} | `{policy}` |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

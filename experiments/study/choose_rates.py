"""Print the best learning rate of each architecture or readout, for the study's files.

python experiments/study/choose_rates.py experiments/results
"""

import argparse
from pathlib import Path

import jaxatc

PARTS = ("tuning-small", "tuning-large", "tuning-pointer", "tuning-readouts")
BY_WHOLE_CURVE = "tuning-small"  # on stage 2 every run ends near 500
BY_READOUT = "tuning-readouts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = parser.parse_args().results
    for part in PARTS:
        report = jaxatc.report(results / part)
        runs = report.runs.set_index("run")
        if part == BY_READOUT:
            runs["arch"] = runs["network.readout"]
        if part == BY_WHOLE_CURVE:
            runs["mean_return"] = report.curves.groupby("run")["mean_return"].mean()
        print(f"# {part}")
        for name, row in runs.pivot_table("mean_return", "arch", "ppo.learning_rate").iterrows():
            print(f"{name}.ppo.learning_rate = {row.idxmax()}  # {row.round(2).to_dict()}")


if __name__ == "__main__":
    main()

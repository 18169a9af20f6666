"""Print each architecture's best learning rate, as the [tuned] tables of the study's files.

python experiments/study/choose_rates.py experiments/results
"""

import argparse
from pathlib import Path

from jaxatc.reporting.records import read_records

# On stage 2 every run ends near 500, so only the whole curve tells them apart.
BY_WHOLE_CURVE = {"tuning-small": True, "tuning-large": False}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = parser.parse_args().results
    for part, by_whole_curve in BY_WHOLE_CURVE.items():
        records = read_records(results / part)
        runs = records.table("runs").set_index("run")
        runs["rate"] = [records.setups[name]["ppo.learning_rate"] for name in runs["setup"]]
        if by_whole_curve:
            runs["mean_return"] = records.table("curves").groupby("run")["mean_return"].mean()
        scores = runs.pivot_table("mean_return", "arch", "rate")
        print(f"# {part}\n[tuned]")
        for arch, row in scores.iterrows():
            print(f"{arch}.ppo.learning_rate = {row.idxmax()}  # {row.round(1).to_dict()}")


if __name__ == "__main__":
    main()

"""Print the best learning rate of each architecture, for the study's files.

python experiments/study/choose_rates.py experiments/results/tuning-raw
"""

import argparse
import json
from pathlib import Path

import pandas as pd

BY_WHOLE_CURVE = "tuning-stage2"  # on stage 2 every run ends near 500


def scores_by_rate(part: Path) -> pd.DataFrame:
    """The mean over seeds, with a row for each architecture and the best row first."""
    setups = pd.DataFrame(json.loads((part / "setups.json").read_bytes())["setups"]).T
    runs = pd.read_csv(part / "runs.csv", index_col="run").join(setups, on="setup")
    if part.name == BY_WHOLE_CURVE:
        runs["mean_return"] = pd.read_csv(part / "curves.csv").groupby("run")["mean_return"].mean()
    runs["mean_return"] = runs["mean_return"].fillna(runs["mean_return"].min())  # of failed runs
    table = runs.pivot_table("mean_return", "arch", "ppo.learning_rate")
    return table.loc[table.max(axis="columns").sort_values(ascending=False).index]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", type=Path)
    for name, row in scores_by_rate(parser.parse_args().part).iterrows():
        edge = " AT AN EDGE" * (row.idxmax() in row.index[[0, -1]])
        print(f"{name}.ppo.learning_rate = {row.idxmax()}  #{edge} {row.round(2).to_dict()}")


if __name__ == "__main__":
    main()

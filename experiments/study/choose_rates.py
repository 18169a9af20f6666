"""Print the best learning rate of each architecture or readout, for the study's files.

python experiments/study/choose_rates.py experiments/results
"""

import argparse
from pathlib import Path

from jaxatc.reports.records import read_records

PARTS = ("tuning-small", "tuning-large", "tuning-pointer", "tuning-readouts")
BY_WHOLE_CURVE = "tuning-small"  # on stage 2 every run ends near 500
BY_READOUT = "tuning-readouts"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    results = parser.parse_args().results
    for part in PARTS:
        records = read_records(results / part)
        runs = records.table("runs").set_index("run")
        setups = [records.setups[name] for name in runs["setup"]]
        runs["rate"] = [setup["ppo.learning_rate"] for setup in setups]
        if part == BY_READOUT:
            runs["arch"] = [setup["network.readout"] for setup in setups]
        if part == BY_WHOLE_CURVE:
            runs["mean_return"] = records.table("curves").groupby("run")["mean_return"].mean()
        print(f"# {part}")
        for name, row in runs.pivot_table("mean_return", "arch", "rate").iterrows():
            print(f"{name}.ppo.learning_rate = {row.idxmax()}  # {row.round(2).to_dict()}")


if __name__ == "__main__":
    main()

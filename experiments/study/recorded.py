"""Fly a part's policies on recorded traffic, and add their scores to the results.

python experiments/study/recorded.py runs/study/raw RECORDING.csv experiments/results/recorded
"""

import argparse
from pathlib import Path

from trained import TEST_SEED, has_policy, unmeasured

import jaxatc

BASELINES = ("direct", "mvp", "lookahead")
SETTINGS = {"evaluation.scenarios": 1, "evaluation.seed": TEST_SEED, "traffic.density": 3.0}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("part", "recording", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    if runs := unmeasured(args.part, args.out):
        policies = {label: run for label, run in runs.items() if has_policy(run)}
        scores = jaxatc.evaluate(*BASELINES, policies, traffic=args.recording, settings=SETTINGS)
        jaxatc.record_scores(args.out, scores, runs, traffic=args.recording, settings=SETTINGS)


if __name__ == "__main__":
    main()

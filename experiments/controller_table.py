"""Print the controller's table in docs/controller.md, as Markdown.

    python experiments/controller_table.py RECORDING.csv [--only ROW...] [--policy RUN]

Intervals are 95%. They resample scenarios. A recording is one scenario, so there, and wherever
no event is left to resample, they treat events as Poisson counts.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import scipy.stats

import jaxatc

DISTURBANCES = {
    "wind": {"env.wind_kt": 30},
    "noise": {"env.position_noise_nm": 0.1},
    "delay": {"env.pilot_delay_s": 15},
    "ignoring": {"env.ignoring_share": 0.1},
}
COUNT = "evaluation.scenarios"
# Each row pools the episodes of its list of settings.
ROWS = {
    "stage-4": [{COUNT: 1000}],
    **{f"recording-{n}": [{"traffic.density": n}] for n in (1, 2, 3)},
    "recording-all": [{"traffic.density": n} for n in (1, 2, 3)],
    "bluesky": [{COUNT: 10}],
    "500-aircraft": [{COUNT: 10, "env.sectors": 10}],
    **{name: [{COUNT: 200} | settings] for name, settings in DISTURBANCES.items()},
    "all-four": [{COUNT: 200} | {k: v for each in DISTURBANCES.values() for k, v in each.items()}],
}
HEADINGS = [
    *("Traffic", "Policy", "LoS events", "Removed, %", "Arrived, %", "Extra distance, %"),
    *("Instructions a flight", "Entry delay, s"),
]


def removed(events: np.ndarray, direct: np.ndarray) -> str:
    if len(events) >= 10 and events.any():
        picks = np.random.default_rng(0).integers(len(events), size=(10_000, len(events)))
        high, low = 1 - np.quantile(events[picks].sum(1) / direct[picks].sum(1), [0.025, 0.975])
    else:
        ours, both = round(events.sum()), round(events.sum() + direct.sum())
        share = np.array(scipy.stats.binomtest(ours, both).proportion_ci())
        high, low = 1 - share / (1 - share)
    return f"{100 * (1 - events.sum() / direct.sum()):.2f} ({100 * low:.2f} to {100 * high:.2f})"


def scored(policy: str, row: str, recording: Path, per_scenario: bool) -> pd.DataFrame:
    where = {"traffic": recording} if "recording" in row else {"env": "atc-stage4"}
    options = where | {"bluesky": "bluesky" in row, "per_scenario": per_scenario}
    return pd.concat(jaxatc.evaluate(policy, settings=each, **options) for each in ROWS[row])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recording", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--policy", default="pretrained")
    args = parser.parse_args()
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    for row in args.only:
        for name in ("direct", "bluesky-mvp" if "bluesky" in row else "mvp", args.policy):
            totals = scored(name, row, args.recording, per_scenario=False)
            # Extra distance is a ratio of totals, which the scenarios' own rows do not give.
            alone = (totals["scenarios"] == 1).all()
            each = totals if alone else scored(name, row, args.recording, per_scenario=True)
            events = each["los_events"].to_numpy()
            if name == "direct":
                direct = events
            m = totals.mean()  # every density of a recording has the same flights
            cells = [
                row if name == "direct" else "",
                f"`{name}`",
                f"{events.sum():,}",
                "" if name == "direct" else removed(events, direct),
                f"{100 * m['arrived'] / m['flights']:.2f}",
                f"{100 * m['extra_distance']:z.2f}",
                f"{m['instructions_per_flight']:.1f}",
                f"{m['entry_delay_s']:.1f}",
            ]
            print("|", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()

"""Choose the settings of `mvp` on tuning scenarios, and print them best first.

The best has the fewest losses of separation among those that meet what is asked of a trained
controller: 99% arrive, with at most 2% extra distance.
"""

import itertools

import pandas as pd

import jaxatc
from jaxatc.envs.atc import Mvp

TUNING = {"evaluation.stream": "tuning", "evaluation.scenarios": 40}
GRID = Mvp(
    lookahead_s=[90.0, 150.0, 300.0],
    radius_nm=[5.0, 5.5, 6.25],
    margin=[1.05, 1.15, 1.3],
    waits_to_climb=[False, True],
)
SHOWN = ["los_events", "arrived", "flights", "extra_distance", "instructions_per_flight"]


def main() -> None:
    grid = list(itertools.starmap(Mvp, itertools.product(*GRID)))
    policies = {repr(mvp): lambda key, step, mvp=mvp: mvp for mvp in grid}
    scores = jaxatc.evaluate(policies, env="atc-stage4", settings=TUNING)
    table = pd.DataFrame(grid).join(scores.reset_index(drop=True))
    table["unfit"] = (table.arrived < 0.99 * table.flights) | (table.extra_distance > 0.02)
    table = table.sort_values(["unfit", "los_events", "extra_distance"])
    print(table[[*Mvp._fields, *SHOWN]].to_string(index=False))


if __name__ == "__main__":
    main()

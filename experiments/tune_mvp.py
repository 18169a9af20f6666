"""Choose the settings of `mvp` on tuning scenarios, and print them best first.

The best has the fewest losses of separation among those that meet what is asked of a trained
controller: 99% arrive, with at most 2% extra distance.
"""

import itertools

import jax
import numpy as np
import pandas as pd

import jaxatc
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.metrics import summarise
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.play import play_episode

SCENARIOS, BATCH = 40, 10
GRID = Mvp(
    lookahead_s=[90.0, 150.0, 300.0],
    radius_nm=[5.0, 5.5, 6.25],
    margin=[1.05, 1.15, 1.3],
    waits_to_climb=[False, True],
)
SHOWN = ["los_events", "arrived", "flights", "extra_distance", "instructions_per_flight"]


def main() -> None:
    env = jaxatc.make("atc-stage4")

    @jaxatc.core.compiling.jit
    def play(mvp: Mvp) -> dict[str, jax.Array]:
        def episode(index: jax.Array) -> dict[str, jax.Array]:
            key = derive_key(0, Purpose.TUNING_SCENARIOS, index)
            return play_episode(env, lambda *_: mvp, key, key)

        return jax.lax.map(episode, np.arange(SCENARIOS), batch_size=BATCH)

    candidates = itertools.starmap(Mvp, itertools.product(*GRID))
    table = pd.DataFrame(mvp._asdict() | summarise(jax.device_get(play(mvp))) for mvp in candidates)
    table["unfit"] = (table.arrived < 0.99 * table.flights) | (table.extra_distance > 0.02)
    table = table.sort_values(["unfit", "los_events", "extra_distance"])
    print(table[[*Mvp._fields, *SHOWN]].to_string(index=False))


if __name__ == "__main__":
    main()

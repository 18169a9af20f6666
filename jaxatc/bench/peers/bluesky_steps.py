"""BlueSky doing an environment's work: instruct, fly, detect conflicts and observe K neighbours.

It is given every advantage: one integration step a decision, its C detector, commands written
straight into its arrays, plainer features than ours, and no aircraft created while it is timed.
"""

from collections.abc import Callable

import bluesky
import numpy as np
from protocol import serve
from start_bluesky import start

METRES_PER_DEGREE, METRES_PER_LEVEL = 111_195.0, 304.8
EPISODE_STEPS = 80


def make_work(aircraft: int, side_nm: float, step_s: float, neighbours: int) -> Callable[[], int]:
    start()
    traffic, random = bluesky.traf, np.random.default_rng(0)
    bluesky.stack.stack(f"DT {step_s}; CDMETHOD CSTATEBASED; RESO OFF")
    lat, lon = random.uniform(0, side_nm / 60, (2, aircraft))
    level = random.integers(29, 34, aircraft)
    names, heading_deg = [f"A{n}" for n in range(aircraft)], random.uniform(0, 360, aircraft)
    traffic.cre(
        names, "A320", lat, lon, heading_deg, level * METRES_PER_LEVEL, np.full(aircraft, 0.74)
    )
    bluesky.sim.step()
    if traffic.cd.selected().__name__ != "CStateBased" or bluesky.sim.simdt != step_s:
        raise RuntimeError("BlueSky did not take the step length or its C detector.")

    def observe() -> np.ndarray:
        east, north = traffic.lon * traffic.coslat, traffic.lat
        apart = (east[:, None] - east) ** 2 + (north[:, None] - north) ** 2
        np.fill_diagonal(apart, np.inf)
        nearest = np.argpartition(apart, neighbours, axis=1)[:, :neighbours]
        position_m = METRES_PER_DEGREE * east, METRES_PER_DEGREE * north, traffic.alt
        rows = np.column_stack([*position_m, traffic.gseast, traffic.gsnorth, traffic.vs])
        return rows[nearest] - rows[:, None]

    def episode() -> int:
        traffic.lat[:], traffic.lon[:] = lat, lon
        for _ in range(EPISODE_STEPS):
            turn, climb = random.integers(-1, 2, (2, aircraft))
            traffic.ap.trk[:] = heading_deg + 15 * turn
            traffic.selalt[:] = (level + climb) * METRES_PER_LEVEL
            bluesky.sim.step()
            observe()
        return EPISODE_STEPS * aircraft

    return episode


serve(make_work)

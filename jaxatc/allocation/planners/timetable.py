"""A plan as people read it. Every reported time is worked out here, in float64."""

from dataclasses import dataclass

import numpy as np
from jaxtyping import Float

from jaxatc.allocation.instance import COVER_TOLERANCE, ROUNDING_PER_AGENT, Instance
from jaxatc.allocation.rules import Plan


@dataclass(frozen=True)
class Timetable:
    routes: list[list[int]]  # each agent's tasks, in order
    start: Float[np.ndarray, " tasks"]
    end: Float[np.ndarray, " tasks"]
    arrival: Float[np.ndarray, "tasks agents"]  # NaN for agents outside the coalition
    back_home: Float[np.ndarray, " agents"]

    @property
    def makespan(self) -> float:
        return float(self.back_home.max())


def timetable(instance: Instance, plan: Plan) -> Timetable:
    """Carry out `plan`, which may have been made for a padded copy of `instance`."""
    home, speed, capabilities, position, requirements, duration = (
        np.asarray(leaf, np.float64) for leaf in instance
    )
    coalitions = np.asarray(plan.coalitions)[: len(duration), : len(speed)]
    tolerance = 2 * (COVER_TOLERANCE + len(speed) * ROUNDING_PER_AGENT)
    short = (coalitions @ capabilities < requirements * (1 - tolerance)).any(1)
    if short.any():
        raise ValueError(f"The plan does not cover task {short.argmax()}.")

    order = [task for task in np.asarray(plan.order).tolist() if task < len(duration)]
    location, clock = home.copy(), np.zeros(len(speed))
    start, arrival = np.zeros(len(duration)), np.full(coalitions.shape, np.nan)
    for task in order:
        members = coalitions[task]
        reached = clock + np.linalg.norm(location - position[task], axis=1) / speed
        arrival[task, members] = reached[members]
        start[task] = reached[members].max(initial=0.0)
        location[members], clock[members] = position[task], start[task] + duration[task]
    routes = [[task for task in order if joined[task]] for joined in coalitions.T]
    back_home = clock + np.linalg.norm(location - home, axis=1) / speed
    return Timetable(routes, start, start + duration, arrival, back_home)

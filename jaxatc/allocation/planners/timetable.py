"""A plan as people read it. Every reported time is worked out here, in float64."""

from dataclasses import dataclass
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from jaxatc.allocation.instance import (
    COVER_TOLERANCE,
    ROUNDING_PER_AGENT,
    Instance,
    constraints_of,
)
from jaxatc.allocation.rules import Plan

ON_TIME_WITHIN = 1e-12  # as a share of the deadline, so that rounding makes no task late


@dataclass(frozen=True)
class Timetable:
    routes: list[list[int]]  # each agent's tasks, in order
    start: Float[np.ndarray, " tasks"]
    end: Float[np.ndarray, " tasks"]
    lateness: Float[np.ndarray, " tasks"]
    arrival: Float[np.ndarray, "tasks agents"]  # NaN for agents outside the coalition
    back_home: Float[np.ndarray, " agents"]  # 0 for one that never has to leave
    # Each agent's time, x and y, wherever it sets off or stops.
    paths: list[Float[np.ndarray, "corners 3"]]

    @property
    def makespan(self) -> float:
        return float(max(self.back_home.max(), self.end.max(initial=0)))

    @property
    def late(self) -> list[int]:
        return np.flatnonzero(self.lateness).tolist()

    @property
    def rank(self) -> tuple[float, float]:
        """The lower, the better."""
        return float(self.lateness.sum()), self.makespan

    def place(self, agent: int, time: Any) -> Float[np.ndarray, "... 2"]:
        times, *axes = self.paths[agent].T
        return np.stack([np.interp(time, times, axis) for axis in axes], -1)


def without_padding(instance: Instance, plan: Plan) -> Plan:
    order, tasks = np.asarray(plan.order), len(instance.duration)
    coalitions: Any = np.array(plan.coalitions)[:tasks, : len(instance.speed)]
    return Plan(order[order < tasks], coalitions)  # type: ignore[arg-type]


def least_cover(instance: Instance) -> Float[np.ndarray, "tasks skills"]:
    """What a coalition must have of each skill, allowing for sums that were made in float32."""
    tolerance = 2 * (COVER_TOLERANCE + len(instance.speed) * ROUNDING_PER_AGENT)
    return np.asarray(instance.requirements) * (1 - tolerance)


def trimmed(instance: Instance, plan: Plan) -> Plan:
    """Without the members that their coalitions can do without, which makes nothing later."""
    coalitions: Any = np.array(plan.coalitions)
    skills = np.asarray(instance.capabilities)
    surplus = coalitions @ skills - np.asarray(instance.requirements - instance.tolerance)
    for agent, own in enumerate(skills):
        spare = coalitions[:, agent] & (surplus >= own).all(1, where=own > 0)
        coalitions[spare, agent], surplus[spare] = False, surplus[spare] - own
    return Plan(plan.order, coalitions)


def lateness_of(end: Any, deadline: Any) -> Float[np.ndarray, " tasks"]:
    return np.where(end > deadline * (1 + ON_TIME_WITHIN), end - deadline, 0.0)


def timetable(instance: Instance, plan: Plan) -> Timetable:
    """Carry out `plan`, which may have been made for a padded copy of `instance`."""
    site: Any = instance._replace(constraints=constraints_of(instance))
    site = jax.tree.map(lambda leaf: np.asarray(leaf, np.float64), site)
    order, coalitions = map(np.asarray, without_padding(instance, plan))
    short = (coalitions @ site.capabilities < least_cover(site)).any(1)
    if short.any():
        raise ValueError(f"The plan does not cover task {short.argmax()}.")

    bounds, position = site.constraints, site.position
    location, clock = site.home.copy(), bounds.available_from.copy()
    end, arrival = np.full(len(order), np.nan), np.full(coalitions.shape, np.nan)
    start = end.copy()
    for task in order:
        members = coalitions[task]
        reached = clock + np.linalg.norm(location - position[task], axis=1) / site.speed
        arrival[task, members] = reached[members]
        ready = end[bounds.after[task] > 0].max(initial=bounds.release[task])
        if np.isnan(ready):
            raise ValueError(f"The plan starts task {task} before one that it must follow.")
        start[task] = reached[members].max(initial=ready)
        end[task] = start[task] + site.duration[task]
        location[members], clock[members] = position[task], end[task]
    trip = np.linalg.norm(location - bounds.end, axis=1) / site.speed
    routes = [order[joined[order]] for joined in coalitions.T]

    def path(agent: int, route: np.ndarray) -> np.ndarray:
        stays = np.column_stack([arrival[route, agent], end[route]]).ravel()
        times = np.hstack([bounds.available_from[agent], stays, clock[agent] + trip[agent]])
        places = np.vstack([site.home[agent], position[route].repeat(2, 0), bounds.end[agent]])
        return np.column_stack([times, places])

    return Timetable(
        routes=[route.tolist() for route in routes],
        start=start,
        end=end,
        lateness=lateness_of(end, bounds.deadline),
        arrival=arrival,
        back_home=np.where(coalitions.any(0) | (trip > 0), clock + trip, 0.0),
        paths=[path(*each) for each in enumerate(routes)],
    )

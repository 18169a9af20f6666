"""What is left of a plan at some moment, as an instance of its own, and the two joined again."""

import graphlib
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from jaxtyping import Int

from jaxatc.allocation.files.entries import shown
from jaxatc.allocation.files.instances import NamedInstance, check_cover
from jaxatc.allocation.files.precedence import in_order
from jaxatc.allocation.instance import Constraints, Instance, constraints_of
from jaxatc.allocation.planners.timetable import Timetable, lateness_of, least_cover, timetable
from jaxatc.allocation.rules import Plan


def before_any_plan(instance: Instance) -> Timetable:
    agents, none = len(instance.speed), np.zeros(0)
    corners = np.column_stack([constraints_of(instance).available_from, instance.home])
    arrival = np.zeros((0, agents))
    return Timetable(
        [[]] * agents, none, none, none, arrival, np.zeros(agents), [*corners[:, None]]
    )


@dataclass(frozen=True)
class Remainder:
    left: NamedInstance  # it may have no task
    agents: Int[np.ndarray, " survivors"]  # the index of each in the whole
    tasks: Int[np.ndarray, " left"]
    done: Timetable  # with NaN for the tasks that are left
    deadline: Any

    @classmethod
    def of(
        cls, whole: NamedInstance, plan: Timetable, at: float, failed: Collection[int], count: int
    ) -> Self:
        """`whole` has the tasks of `plan` first. Its first `count` tasks are known by now."""
        site: Any = whole.instance
        bounds: Any = constraints_of(site)
        alive = ~np.isin(np.arange(len(site.speed)), list(failed))
        done = _done_by(site, plan, at, alive, count)
        tasks, agents = np.flatnonzero(np.isnan(done.end)), np.flatnonzero(alive)
        check_cover(
            [f"Without the failed agents, task {shown(whole.tasks[task])}" for task in tasks],
            site.requirements[tasks],
            site.capabilities[agents].sum(0),
            whole.skills,
        )
        free: Any = np.array([path[-1] for path in done.paths])[agents]
        after = bounds.after[tasks, :count]
        earlier_end = (after * np.nan_to_num(done.end)).max(1, initial=0)
        left_bounds = Constraints(
            after=after[:, tasks],
            release=np.maximum(bounds.release[tasks], earlier_end),
            deadline=bounds.deadline[tasks],
            available_from=free[:, 0],
            end=bounds.end[agents],
        )
        team = free[:, 1:], site.speed[agents], site.capabilities[agents]
        work = site.position[tasks], site.requirements[tasks], site.duration[tasks]
        names = tuple(whole.agents[a] for a in agents), tuple(whole.tasks[t] for t in tasks)
        left = NamedInstance(whole.name, Instance(*team, *work, left_bounds), *names, whole.skills)
        return cls(left, agents, tasks, done, bounds.deadline[:count])

    def along(self, routes: list[list[int]]) -> Timetable:
        """What is left, done as routes of the whole have it. Raises ValueError if it cannot be."""
        left, own = self.left.instance, {task: i for i, task in enumerate(self.tasks)}
        coalitions: Any = np.zeros((len(own), len(self.agents)), bool)
        follows = np.array(constraints_of(left).after)
        for column, agent in enumerate(self.agents):
            route = [own[task] for task in routes[agent] if task in own]
            coalitions[route, column], follows[route[1:], route[:-1]] = True, True
        try:
            order: Any = np.array(in_order(follows), int)
        except graphlib.CycleError:
            raise ValueError("Its agents would wait for one another for ever.") from None
        return timetable(left, Plan(order, coalitions))

    def joined(self, rest: Timetable) -> Timetable:
        """The timetable of all the tasks, given one for those that were left."""
        done = self.done
        start, end, arrival = done.start.copy(), done.end.copy(), done.arrival.copy()
        start[self.tasks], end[self.tasks] = rest.start, rest.end
        arrival[np.ix_(self.tasks, self.agents)] = rest.arrival
        routes, paths, back_home = list(done.routes), list(done.paths), done.back_home.copy()
        for own, agent in enumerate(self.agents):
            routes[agent] = routes[agent] + self.tasks[rest.routes[own]].tolist()
            paths[agent] = np.vstack([paths[agent], rest.paths[own][1:]])
            back_home[agent] = rest.back_home[own] or back_home[agent]
        lateness = lateness_of(end, self.deadline)
        return Timetable(routes, start, end, lateness, arrival, back_home, paths)


def _done_by(instance: Instance, plan: Timetable, at: float, alive: Any, count: int) -> Timetable:
    """Tasks that have ended stay, and so do running ones that their survivors can finish."""
    planned, ended = len(plan.end), plan.end <= at
    crews = ~np.isnan(plan.arrival) & (alive | ended[:, None])
    covered = (crews @ np.asarray(instance.capabilities) >= least_cover(instance)[:planned]).all(1)
    kept = ended | ((plan.start < at) & covered)
    crews &= kept[:, None]
    paths, back_home = [], np.zeros(len(alive))
    for agent, path in enumerate(plan.paths):
        busy_until = plan.end[crews[:, agent]].max(initial=0)
        free_at = max(at, busy_until, path[0, 0])
        own = np.vstack([path[path[:, 0] < at], [free_at, *plan.place(agent, at)]])
        moved = np.diff(own[:, 1:], axis=0).any(1)
        back_home[agent] = own[1:, 0][moved].max(initial=busy_until) * alive[agent]
        paths.append(own)

    def grown(times: np.ndarray, known: np.ndarray) -> np.ndarray:
        added = np.full((count - planned, *times.shape[1:]), np.nan)
        return np.concatenate([np.where(known, times, np.nan), added])

    return Timetable(
        routes=[[task for task in own if crews[task, a]] for a, own in enumerate(plan.routes)],
        start=grown(plan.start, kept),
        end=grown(plan.end, kept),
        lateness=grown(plan.lateness, kept),
        arrival=grown(plan.arrival, crews),
        back_home=back_home,
        paths=paths,
    )

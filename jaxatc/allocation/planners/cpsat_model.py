"""The problem as a CP-SAT model."""

import itertools
from typing import Any

import numpy as np

from jaxatc.allocation.files.precedence import in_order
from jaxatc.allocation.instance import COVER_TOLERANCE, Instance, constraints_of
from jaxatc.allocation.planners.timetable import Timetable
from jaxatc.allocation.rules import Plan

# Times are rounded up to this many ticks of the first plan's makespan; a proof holds to that.
TICKS = 1_000_000
MOST_TICKS = 1000 * TICKS
FRACTION_STEPS = 100_000_000


class Model:
    """A start time for each task, who joins it, and an order for tasks that share an agent."""

    def __init__(self, model: Any, instance: Instance, known: Timetable) -> None:
        home, speed, self.capabilities, position, self.requirements, duration = map(
            np.asarray, instance[:6]
        )
        bounds: Any = constraints_of(instance)
        tasks, agents = len(duration), len(speed)
        # The clock starts when the first agent can leave, unless the plan is over by then.
        zero = bounds.available_from.min() * (bounds.available_from.min() < known.makespan)
        ticks_per_unit = TICKS / (known.makespan - zero)
        self.rounding = 2 * tasks + 3  # each trip and task of a plan may round up
        horizon = TICKS + self.rounding
        if known.late:  # then a longer plan may be better
            width = np.hypot(*np.ptp(np.vstack([home, position, bounds.end]), axis=0))
            longest = max(bounds.release.max(), bounds.available_from.max()) - zero
            longest += duration.sum() + (tasks + 1) * width / speed.min()
            horizon = int(min(longest * ticks_per_unit, MOST_TICKS)) + self.rounding
        self.holds_every_plan = horizon < MOST_TICKS

        def ticks(times: np.ndarray, least: int = 0) -> np.ndarray:
            return np.ceil(np.clip(times * ticks_per_unit, least, 2 * horizon)).astype(int)

        def trips(places: np.ndarray) -> np.ndarray:
            return np.linalg.norm(position[:, None] - places, axis=-1) / speed

        speeds, self.pace = np.unique(speed, return_inverse=True)
        apart = np.linalg.norm(position[:, None] - position, axis=-1)
        self.trip = ticks(apart[..., None] / speeds)
        self.from_home = ticks(bounds.available_from - zero + trips(home))
        self.to_end = ticks(trips(bounds.end))
        direct = np.linalg.norm(home - bounds.end, axis=1) / speed
        self.least_makespan = int(
            ticks((bounds.available_from - zero + direct) * (direct > 0)).max()
        )
        self.duration, self.release = ticks(duration), ticks(bounds.release - zero)
        self.after = bounds.after
        # With room for the rounding, so that a deadline that is just kept counts as kept.
        self.deadline = ticks(bounds.deadline - zero, -horizon) + self.rounding
        self.useful = (self.requirements > 0) @ (self.capabilities > 0).T

        self.model = model
        self.makespan = model.new_int_var(self.least_makespan, horizon, "")
        self.start = [model.new_int_var(int(release), horizon, "") for release in self.release]
        self.joins = [[model.new_bool_var("") for _ in range(agents)] for _ in range(tasks)]
        self.precedes: dict[tuple[int, int, int], Any] = {}
        due = np.flatnonzero(self.deadline < horizon)
        self.late_by = {task: model.new_int_var(0, 2 * horizon, "") for task in due}
        self.lateness = sum(self.late_by.values())
        self._cover_tasks()
        self._keep_apart()
        self._limit_skills()
        self._keep_order_and_deadlines()

    def _keep_order_and_deadlines(self) -> None:
        ends = [start + int(own) for start, own in zip(self.start, self.duration, strict=True)]
        for task, earlier in np.argwhere(self.after):
            self.model.add(self.start[task] >= ends[earlier])
        for task, late_by in self.late_by.items():
            self.model.add(late_by >= ends[task] - int(self.deadline[task]))

    def _cover_tasks(self) -> None:
        for task, joins in enumerate(self.joins):
            for skill in np.flatnonzero(self.requirements[task]):
                offers, need = self.capabilities[:, skill], self.requirements[task, skill]
                offers = np.minimum(offers, need)
                scale = FRACTION_STEPS / need if (offers % 1).any() or need % 1 else 1
                enough = int(np.ceil(need * scale * (1 - COVER_TOLERANCE)))
                terms = zip(np.ceil(offers * scale).astype(int), joins, strict=True)
                self.model.add(sum(offer * joined for offer, joined in terms) >= enough)
            for agent, joined in enumerate(joins):
                if not self.useful[task, agent]:
                    self.model.add(joined == 0)
                    continue
                trip, start = self.from_home[task, agent], self.start[task]
                self.model.add(start >= trip).only_enforce_if(joined)
                back = start + self.duration[task] + self.to_end[task, agent]
                self.model.add(self.makespan >= back).only_enforce_if(joined)

    def _keep_apart(self) -> None:
        """Distances obey the triangle inequality, so constraints on pairs make whole routes."""
        for pair in itertools.combinations(range(len(self.start)), 2):
            shared = np.flatnonzero(self.useful[pair[0]] & self.useful[pair[1]])
            for pace in np.unique(self.pace[shared]):
                orders = []
                for before, after in (pair, pair[::-1]):
                    orders.append(self.model.new_bool_var(""))
                    self.precedes[before, after, pace] = orders[-1]
                    gap = self.duration[before] + self.trip[before, after, pace]
                    follows = self.model.add(self.start[after] >= self.start[before] + gap)
                    follows.only_enforce_if(orders[-1])
                for agent in shared[self.pace[shared] == pace]:
                    self.model.add_bool_or([*orders, *(~self.joins[task][agent] for task in pair)])

    def _limit_skills(self) -> None:
        """Implied by the rest, but it tightens the solver's bounds."""
        intervals = [
            self.model.new_fixed_size_interval_var(start, int(duration), "")
            for start, duration in zip(self.start, self.duration, strict=True)
        ]
        for needs, supply in zip(self.requirements.T, self.capabilities.sum(0), strict=True):
            self.model.add_cumulative(intervals, needs.astype(int).tolist(), int(np.ceil(supply)))

    def aim_at(self, goal: Any, plan: Plan) -> None:
        """Minimise the `lateness`, or the `makespan` at no more lateness than `plan` has."""
        lateness = self._start_from(plan)
        if goal is self.makespan and self.late_by:
            self.model.add(self.lateness <= lateness + self.rounding * (lateness > 0))
        self.model.minimize(goal)

    def _start_from(self, plan: Plan) -> int:
        """Hint every variable, so that the solver has a solution at once. Returns its lateness."""
        self.model.clear_hints()
        coalitions = np.asarray(plan.coalitions)
        start, free, makespan = self.release.copy(), self.from_home.copy(), self.least_makespan
        for task in np.asarray(plan.order):
            members = coalitions[task]
            start[task] = free[task, members].max(initial=start[task])
            end, later = start[task] + self.duration[task], self.after[:, task]
            start[later] = np.maximum(start[later], end)
            free[:, members] = end + self.trip[task][:, self.pace[members]]
            makespan = max(makespan, end + self.to_end[task, members].max())
            self.model.add_hint(self.start[task], int(start[task]))
            for joined, member in zip(self.joins[task], members, strict=True):
                self.model.add_hint(joined, bool(member))
        self.model.add_hint(self.makespan, int(makespan))
        for (before, after, pace), precedes in self.precedes.items():
            gap = self.duration[before] + self.trip[before, after, pace]
            self.model.add_hint(precedes, bool(start[after] >= start[before] + gap))
        late_by = np.maximum(start + self.duration - self.deadline, 0)
        for task, variable in self.late_by.items():
            self.model.add_hint(variable, int(late_by[task]))
        return int(late_by.sum())

    def plan_of(self, solver: Any) -> Plan:
        start = [solver.value(variable) for variable in self.start]
        joins: Any = np.array([[solver.boolean_value(each) for each in row] for row in self.joins])
        # Tasks that take no time can start together, and must still keep their precedence.
        order: Any = np.lexsort((np.argsort(in_order(self.after)), self.duration, start))
        return Plan(order, joins)

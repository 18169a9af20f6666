"""The problem as a CP-SAT model. OR-Tools is an optional extra."""

import concurrent.futures
import itertools
import logging
from typing import Any

import numpy as np

from jaxatc.allocation.instance import COVER_TOLERANCE, Instance
from jaxatc.allocation.planners.timetable import timetable
from jaxatc.allocation.rules import Plan
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

# Times are rounded up to this many ticks of the first plan's makespan; a proof holds to that.
TICKS = 1_000_000
FRACTION_STEPS = 100_000_000
# Fewer would leave out the solver's neighbourhood searches, which matter even on two cores.
WORKERS = 8
# A model's size is agents x tasks x tasks. Building the largest takes about a minute.
MAX_SIZE = 2_000_000
# Above this size for each second allowed, presolving and proving would use up the time.
SIZE_PROVED_PER_S = 5000


def import_solver() -> Any:
    try:
        from ortools.sat.python import cp_model
    except ImportError:
        raise InputError("cpsat needs OR-Tools. Install it: pip install ortools.") from None
    return cp_model


def _size(instance: Instance) -> int:
    return len(instance.speed) * len(instance.duration) ** 2


def check_size(name: str, instance: Instance) -> None:
    if _size(instance) > MAX_SIZE:
        raise InputError(
            f"Instance {name!r} is too large for cpsat: agents x tasks x tasks is "
            f"{_size(instance):,}, and at most {MAX_SIZE:,} fits. Use pretrained with --search."
        )


def solve(instance: Instance, first: Plan, seconds: float, seed: int) -> tuple[Plan, bool]:
    """The best plan found, starting from `first`, and whether it is proved optimal.

    The solver gets all of `seconds`; building the model comes on top.
    """
    cp_model = import_solver()
    known = timetable(instance, first).makespan
    if known == 0:
        return first, True
    model = _Model(cp_model.CpModel(), instance, TICKS / known)
    model.start_from(first)
    solver = cp_model.CpSolver()
    for name, value in _parameters(_size(instance), seconds, seed).items():
        setattr(solver.parameters, name, value)
    status = _solve_interruptibly(solver, model.model)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        log.warning("cpsat found nothing in %g s, so this plan is greedy's.", seconds)
        return first, False
    start = [solver.value(variable) for variable in model.start]
    joins = [[solver.boolean_value(joined) for joined in row] for row in model.joins]
    # Written over the first plan, so as to keep its padding.
    order: Any = np.arange(len(first.order), dtype=np.int32)
    coalitions: Any = np.zeros_like(first.coalitions)
    order[: len(start)] = np.lexsort((model.duration, start))
    coalitions[: len(joins), : len(joins[0])] = joins
    return Plan(order, coalitions), status == cp_model.OPTIMAL


def _parameters(size: int, seconds: float, seed: int) -> dict[str, Any]:
    usual = {
        "max_time_in_seconds": seconds,
        "random_seed": seed % 2**31,
        "num_workers": WORKERS,
        "catch_sigint_signal": False,  # it would pass a cut-short search off as a whole one
    }
    if size <= SIZE_PROVED_PER_S * seconds:
        return usual
    return usual | {
        "cp_model_presolve": False,
        "cp_model_probing_level": 0,
        "symmetry_level": 0,
        "use_lns_only": True,
        "num_workers": 2,
    }


def _solve_interruptibly(solver: Any, model: Any) -> Any:
    """On another thread, since Python handles Ctrl-C only between its own instructions."""
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(solver.solve, model).result()
        finally:
            solver.stop_search()


class _Model:
    """A start time for each task, who joins it, and an order for tasks that share an agent."""

    def __init__(self, model: Any, instance: Instance, ticks_per_unit: float) -> None:
        home, speed, self.capabilities, position, self.requirements, duration = map(
            np.asarray, instance
        )
        tasks, agents = len(duration), len(speed)
        horizon = TICKS + 2 * tasks + 2  # each trip and task of the first plan may round up

        def ticks(times: np.ndarray) -> np.ndarray:
            return np.ceil(np.minimum(times * ticks_per_unit, 2 * horizon)).astype(int)

        speeds, self.pace = np.unique(speed, return_inverse=True)
        apart = np.linalg.norm(position[:, None] - position, axis=-1)
        self.trip = ticks(apart[..., None] / speeds)
        self.from_home = ticks(np.linalg.norm(position[:, None] - home, axis=-1) / speed)
        self.duration = ticks(duration)
        self.useful = (self.requirements > 0) @ (self.capabilities > 0).T

        self.model = model
        self.makespan = model.new_int_var(0, horizon, "")
        self.start = [model.new_int_var(0, horizon, "") for _ in range(tasks)]
        self.joins = [[model.new_bool_var("") for _ in range(agents)] for _ in range(tasks)]
        self.precedes: dict[tuple[int, int, int], Any] = {}
        self._cover_tasks()
        self._keep_apart()
        self._limit_skills()
        model.minimize(self.makespan)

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
                back = start + self.duration[task] + trip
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

    def start_from(self, plan: Plan) -> None:
        """Hint every variable, so that the solver has a solution at once."""
        tasks, agents = self.useful.shape
        coalitions = np.asarray(plan.coalitions)[:tasks, :agents]
        start, free, makespan = np.zeros(tasks, int), self.from_home.copy(), 0
        for task in (task for task in np.asarray(plan.order) if task < tasks):
            members = coalitions[task]
            start[task] = free[task, members].max()
            end = start[task] + self.duration[task]
            free[:, members] = end + self.trip[task][:, self.pace[members]]
            makespan = max(makespan, end + self.from_home[task, members].max())
            self.model.add_hint(self.start[task], int(start[task]))
            for joined, member in zip(self.joins[task], members, strict=True):
                self.model.add_hint(joined, bool(member))
        self.model.add_hint(self.makespan, int(makespan))
        for (before, after, pace), precedes in self.precedes.items():
            gap = self.duration[before] + self.trip[before, after, pace]
            self.model.add_hint(precedes, bool(start[after] >= start[before] + gap))

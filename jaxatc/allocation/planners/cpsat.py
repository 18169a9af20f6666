"""Planning with CP-SAT. OR-Tools is an optional extra."""

import concurrent.futures
import importlib.metadata
import logging
import platform
import time
from typing import Any

from jaxatc.allocation.instance import Instance
from jaxatc.allocation.planners.cpsat_model import Model
from jaxatc.allocation.planners.timetable import timetable
from jaxatc.allocation.rules import Plan
from jaxatc.core.errors import InputError
from jaxatc.core.workers import usable_cores

log = logging.getLogger(__name__)

# Fewer would leave out the solver's neighbourhood searches, which matter even on two cores.
LEAST_WORKERS = 8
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

    The solver gets all of `seconds`; building the model comes on top. If `first` is late, up to
    half of them go on the lateness, and the rest on the makespan at no more lateness.
    """
    cp_model, known = import_solver(), timetable(instance, first)
    if known.makespan == 0:
        return first, True
    model = Model(cp_model.CpModel(), instance, known)
    best, proved, deadline = first, model.holds_every_plan, time.perf_counter() + seconds
    for goal in (model.lateness, model.makespan)[not known.late :]:
        allowed_s = max(deadline - time.perf_counter(), 0) / (1 if goal is model.makespan else 2)
        model.aim_at(goal, best)
        solver = cp_model.CpSolver()
        for name, value in _parameters(_size(instance), allowed_s, seed).items():
            setattr(solver.parameters, name, value)
        status = _solve_interruptibly(solver, model.model)
        if status in (cp_model.MODEL_INVALID, cp_model.INFEASIBLE):
            fault = "infeasible" if status == cp_model.INFEASIBLE else "invalid"
            detail = " ".join(model.model.validate().split())[:200] or "though it has a plan"
            raise InputError(
                f"cpsat finds its model of this instance {fault} ({detail}). "
                "More time will not help. Use pretrained with --search."
            )
        proved &= status == cp_model.OPTIMAL
        if status != cp_model.UNKNOWN:
            best = model.plan_of(solver)
    if best is first:
        log.warning("cpsat found nothing in %g s, so this plan is greedy's.", seconds)
    if timetable(instance, best).rank[0] > known.rank[0] * (1 + 1e-9):
        log.warning("cpsat's rounded times hid some lateness, so this plan is greedy's.")
        return first, False
    return best, proved


def _parameters(size: int, seconds: float, seed: int) -> dict[str, Any]:
    usual = {
        "max_time_in_seconds": seconds,
        "random_seed": seed % 2**31,
        "num_workers": max(usable_cores(), LEAST_WORKERS),
        "catch_sigint_signal": False,  # it would pass a cut-short search off as a whole one
    }
    if _threads_hang():
        log.warning("cpsat runs on one core, since OR-Tools 9.15 hangs on more on this Mac.")
        return usual | {"num_workers": 1}
    if size <= SIZE_PROVED_PER_S * seconds:
        return usual
    return usual | {
        "cp_model_presolve": False,
        "cp_model_probing_level": 0,
        "symmetry_level": 0,
        "use_lns_only": True,
        "num_workers": max(usable_cores(), 2),
    }


def _threads_hang() -> bool:
    """There its Abseil shares locks with pyarrow's copy: google/or-tools, 5119 and 5301."""
    is_apple_silicon = (platform.system(), platform.machine()) == ("Darwin", "arm64")
    return is_apple_silicon and importlib.metadata.version("ortools").startswith("9.15.")


def _solve_interruptibly(solver: Any, model: Any) -> Any:
    """On another thread, since Python handles Ctrl-C only between its own instructions."""
    with concurrent.futures.ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(solver.solve, model).result()
        finally:
            solver.stop_search()

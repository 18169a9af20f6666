"""Air-traffic control as jittable environments, with attention, pooling and PPO in one loop."""

import importlib.metadata
import threading
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxatc.core.errors import InputError
from jaxatc.core.threads import fix_pool_size

if TYPE_CHECKING:
    from jaxatc.api.playing import evaluate, fly, load_policy, replay
    from jaxatc.api.training import compare, learner, record_run, record_scores, train
    from jaxatc.atc.airspace import airspace
    from jaxatc.atc.own_terms import Aircraft
    from jaxatc.atc.polygons import Area
    from jaxatc.atc.scenario import Scenario
    from jaxatc.core.types import Env, RecurrentPolicy, TimeStep
    from jaxatc.planning.plan import Plan, load_plan, plan
    from jaxatc.problem.metrics import Metric
    from jaxatc.problem.problem import Problem
    from jaxatc.problem.registry import make, register_env
    from jaxatc.reports.report import report

fix_pool_size()
__path__.append(str(Path(__file__).with_name("released")))

__version__ = importlib.metadata.version("jaxatc")
__all__ = [
    "Aircraft",
    "Area",
    "Env",
    "InputError",
    "Metric",
    "Plan",
    "Problem",
    "RecurrentPolicy",
    "Scenario",
    "TimeStep",
    "airspace",
    "compare",
    "evaluate",
    "fly",
    "learner",
    "load_plan",
    "load_policy",
    "make",
    "plan",
    "record_run",
    "record_scores",
    "register_env",
    "replay",
    "report",
    "train",
]

# Imported on first use, so that `jaxatc --help` need not wait for JAX.
_HOMES = {
    "planning.plan": ("Plan", "load_plan", "plan"),
    "api.playing": ("evaluate", "fly", "load_policy", "replay"),
    "api.training": ("compare", "learner", "record_run", "record_scores", "train"),
    "atc.airspace": ("airspace",),
    "atc.own_terms": ("Aircraft",),
    "atc.polygons": ("Area",),
    "atc.scenario": ("Scenario",),
    "core.types": ("Env", "RecurrentPolicy", "TimeStep"),
    "problem.metrics": ("Metric",),
    "problem.problem": ("Problem",),
    "problem.registry": ("make", "register_env"),
    "reports.report": ("report",),
}
_SUBPACKAGES = ("adapters", "compiling", "envs", "networks", "ppo")
_IMPORTING = threading.RLock()  # two threads would otherwise meet each other's half-made modules


def __getattr__(name: str) -> Any:
    for home, names in _HOMES.items():
        if name in names:
            with _IMPORTING:
                return getattr(importlib.import_module(f"jaxatc.{home}"), name)
    if name in _SUBPACKAGES:
        with _IMPORTING:
            return importlib.import_module(f"jaxatc.{name}")
    raise AttributeError(f"module 'jaxatc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]

"""Air-traffic control as jittable environments, with attention, pooling and PPO in one loop."""

import importlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxatc.core.errors import InputError

if TYPE_CHECKING:
    from jaxatc.api.comparing import compare
    from jaxatc.api.replaying import replay
    from jaxatc.core.types import Env, TimeStep
    from jaxatc.problem.registry import make
    from jaxatc.reports.report import report
    from jaxatc.runs.interactive import evaluate, train
    from jaxatc.runs.policies import load_policy

# XLA splits its work by the size of this pool, and that changes rounding. By default the size
# would follow the cores that the process is allowed.
os.environ.setdefault("PJRT_NPROC", str(os.cpu_count() or 1))

__path__.append(str(Path(__file__).with_name("released")))

__all__ = [
    "Env",
    "InputError",
    "TimeStep",
    "compare",
    "evaluate",
    "load_policy",
    "make",
    "replay",
    "report",
    "train",
]

# Imported on first use, so that `jaxatc --help` need not wait for JAX.
_HOMES = {
    "Env": "core.types",
    "TimeStep": "core.types",
    "compare": "api.comparing",
    "evaluate": "runs.interactive",
    "load_policy": "runs.policies",
    "make": "problem.registry",
    "replay": "api.replaying",
    "report": "reports.report",
    "train": "runs.interactive",
}
_SUBPACKAGES = ("adapters", "compiling", "envs", "networks", "ppo")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"jaxatc.{_HOMES[name]}"), name)
    if name in _SUBPACKAGES:
        return importlib.import_module(f"jaxatc.{name}")
    raise AttributeError(f"module 'jaxatc' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, *_SUBPACKAGES]

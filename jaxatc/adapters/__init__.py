"""For your own training loop or environment. `pettingzoo` is an optional extra."""

import importlib
from typing import Any

from jaxatc.adapters.auto_reset import AutoReset
from jaxatc.adapters.conformance import check_env

__all__ = ["AutoReset", "check_env"]


def __getattr__(name: str) -> Any:
    if name == "pettingzoo":
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

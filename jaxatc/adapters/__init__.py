"""The airspace in other software: `pettingzoo` and `bluesky`. Each is an optional extra."""

import importlib
from typing import Any


def __getattr__(name: str) -> Any:
    if name == "pettingzoo":
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

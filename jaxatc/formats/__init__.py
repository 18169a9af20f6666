"""Users' files to and from scenarios. Plain NumPy, and all the validation."""

import importlib
from typing import TYPE_CHECKING, Any

from jaxatc.formats.config import TrafficConfig
from jaxatc.formats.traffic import Flight, Skipped, Traffic

if TYPE_CHECKING:
    from jaxatc.formats.readers import holds_instances, read_instances, read_traffic
    from jaxatc.formats.scenarios import peak_airborne, to_scenario

__all__ = [
    "Flight",
    "Skipped",
    "Traffic",
    "TrafficConfig",
    "holds_instances",
    "peak_airborne",
    "read_instances",
    "read_traffic",
    "to_scenario",
]

# Imported on first use, so that the settings load without pandas, pyproj or JAX.
_MODULES = {
    "holds_instances": "readers",
    "read_instances": "readers",
    "read_traffic": "readers",
    "peak_airborne": "scenarios",
    "to_scenario": "scenarios",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_MODULES[name]}"), name)

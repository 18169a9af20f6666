"""What a run's rounding depends on besides its settings: software, hardware and placement."""

import dataclasses
import importlib.metadata
import os
import platform
from collections.abc import Mapping
from typing import Any

import jax

from jaxatc.core.workers import device_kind, processor_generation
from jaxatc.runs.config import RunConfig

PACKAGES = ("jaxatc", "jax", "jaxlib", "flax", "optax", "distrax", "jraph", "orbax-checkpoint")
VARIABLES = ("XLA_FLAGS", "PJRT_NPROC")


def provenance(config: RunConfig) -> dict[str, dict[str, Any]]:
    versions = {name: importlib.metadata.version(name) for name in PACKAGES}
    return {
        "packages": versions | {"python": platform.python_version()},
        "device": {
            "platform": jax.default_backend(),
            "kind": device_kind(),
            "generation": processor_generation(),
        },
        "environment": {name: os.environ.get(name, "") for name in VARIABLES},
        "placement": dataclasses.asdict(config.placement),
    }


def differences(then: Mapping[str, Any], now: Mapping[str, Mapping[str, Any]]) -> list[str]:
    return [
        f"{group}.{name} was {was!r} and is {value!r}"
        for group, facts in now.items()
        for name, value in facts.items()
        if (was := then[group].get(name, value)) != value
    ]

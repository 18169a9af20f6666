"""Environments by name."""

from typing import Any

from jaxatc.envs.atc import AtcConfig, AtcEnv
from jaxatc.envs.atc.stages import STAGES
from jaxatc.errors import unknown
from jaxatc.settings import build
from jaxatc.types import Env


def names() -> list[str]:
    return list(STAGES)


def make(name: str, **settings: Any) -> Env:
    """The environment called `name`, such as "atc-stage4", with its settings as keywords."""
    if name not in STAGES:
        raise unknown("environment", name, names())
    return AtcEnv(*STAGES[name], build(AtcConfig, settings))

"""Environments by name."""

import functools
from typing import Any

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.orders import ORDERS
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.generators.sectors import side_by_side
from jaxatc.atc.generators.stages import STAGES
from jaxatc.core.errors import unknown
from jaxatc.core.settings import build, checked
from jaxatc.core.types import Env


def names() -> list[str]:
    return [*STAGES, "allocation"]


@checked
def make(name: str, **settings: Any) -> Env:
    """The environment called `name`, such as "atc-stage4", with its settings as keywords."""
    if name == "allocation":
        config = build(AllocationConfig, settings)
        return ORDERS[config.order](config)
    if name not in STAGES:
        raise unknown("environment", name, names())
    (generate, slots), airspace = STAGES[name], build(AtcConfig, settings)
    if airspace.sectors > 1:
        generate = functools.partial(side_by_side, generate, airspace.sectors)
    return AtcEnv(generate, slots * airspace.sectors, airspace)

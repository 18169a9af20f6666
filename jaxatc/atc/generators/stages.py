"""The generated environments, by name."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from jaxtyping import PRNGKeyArray

from jaxatc.atc.generators.crossings import (
    converging_eight,
    crossing_flows,
    lone_flight,
    pair_in_conflict,
    varied_traffic,
)
from jaxatc.atc.generators.merges import MERGING, merging_streams
from jaxatc.atc.generators.mixed import mixed_traffic
from jaxatc.atc.generators.obstacles import AMONG_OBSTACLES, among_obstacles
from jaxatc.atc.scenario import Scenario


class Stage(NamedTuple):
    generate: Callable[[PRNGKeyArray], Scenario]
    aircraft: int


SHORTEST_STAGE_S = 240.0  # no generated scenario is over sooner, however it is controlled
STAGES = {
    "atc-stage1": Stage(lone_flight, 1),
    "atc-stage2": Stage(pair_in_conflict, 2),
    "atc-stage3": Stage(converging_eight, 8),
    "atc-stage4": Stage(crossing_flows, 50),
    "atc-varied": Stage(varied_traffic, 50),
    "atc-obstacles": Stage(among_obstacles, AMONG_OBSTACLES),
    "atc-merge": Stage(merging_streams, MERGING),
    "atc-mixed": Stage(mixed_traffic, 50),
    "atc-narrows": Stage(functools.partial(mixed_traffic, narrow=True), 50),
}

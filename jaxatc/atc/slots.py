"""No figure comes from an episode in which a flight had to wait for a slot."""

import dataclasses
import functools
from collections.abc import Callable
from typing import TypeVar

import numpy as np

from jaxatc.atc.env import AtcEnv
from jaxatc.problem.scoring import Totals

Extra = TypeVar("Extra")


def with_enough_slots(
    env: AtcEnv, play: Callable[[AtcEnv], tuple[Totals, Extra]]
) -> tuple[Totals, Extra]:
    while True:
        totals, extra = play(env)
        if not np.any(totals["steps_short_of_slots"]):
            return totals, extra
        env = _roomier(env)


@functools.lru_cache(maxsize=8)
def _roomier(env: AtcEnv) -> AtcEnv:
    return dataclasses.replace(env, slots=2 * env.slots)

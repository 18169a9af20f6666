"""Scenarios that are given and not drawn: a list of them, or windows of a long one."""

import dataclasses
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import ArrayLike, Int, PRNGKeyArray

from jaxatc.atc.generators.padding import stacked
from jaxatc.atc.scenario import Scenario, peak_airborne, rearranged
from jaxatc.atc.units import SECONDS_PER_HOUR
from jaxatc.core.errors import InputError

# Detours and held entries keep more aircraft in the sector than the plans do.
SLOT_MARGIN, SPARE_SLOTS = 1.25, 4
MAX_LISTED_POINTS = 20_000_000


def slots_for(scenario: Scenario) -> int:
    wanted = math.ceil(SLOT_MARGIN * peak_airborne(scenario) + SPARE_SLOTS)
    return min(wanted, len(scenario.entry_time_s))


@dataclasses.dataclass(frozen=True, eq=False)
class Listed:
    """Draws one of its scenarios, which are padded to one shape."""

    stacked: Scenario

    @classmethod
    def of(cls, scenarios: Sequence[Scenario]) -> "Listed":
        flights, waypoints = np.max([s.waypoints_nm.shape[:2] for s in scenarios], axis=0).tolist()
        if len(scenarios) * flights * waypoints > MAX_LISTED_POINTS:
            raise InputError(
                f"{len(scenarios):,} scenarios x {flights:,} flights x {waypoints:,} waypoints is "
                f"over {MAX_LISTED_POINTS:,}. Split the list."
            )
        return cls(stacked(scenarios))

    def __len__(self) -> int:
        return len(self.stacked.floor_ft)

    def at(self, index: ArrayLike) -> Scenario:
        return jax.tree.map(
            lambda leaf: jnp.asarray(leaf)[index if len(self) > 1 else 0], self.stacked
        )

    def __call__(self, key: PRNGKeyArray) -> Scenario:
        return self.at(jax.random.randint(key, (), 0, len(self)))


@dataclasses.dataclass(frozen=True, eq=False)
class Windows:
    """Draws the flights that enter within a span of time, from the entry of a random one."""

    whole: Scenario  # in order of entry
    ends: Int[np.ndarray, " windows"]  # one past the last flight of the window from each first

    @classmethod
    def of(cls, whole: Scenario, window_s: float) -> "Windows":
        entry_s = np.asarray(whole.entry_time_s, float)
        ends = np.searchsorted(entry_s, entry_s + window_s, side="right")
        # Later windows would be cut short by the end of the recording.
        return cls(whole, ends[: (ends == len(ends)).argmax() + 1])

    @property
    def flights(self) -> int:
        return int((self.ends - np.arange(len(self.ends))).max())

    def __call__(self, key: PRNGKeyArray) -> Scenario:
        first = jax.random.randint(key, (), 0, len(self.ends))
        flights, end = first + jnp.arange(self.flights), jnp.asarray(self.ends)[first]
        window = rearranged(jax.tree.map(jnp.asarray, self.whole), jnp.minimum(flights, end - 1))
        start_s = window.entry_time_s[0]
        if (areas := window.areas) is not None:
            drift_nm = areas.velocity_kt[:, None] * (start_s / SECONDS_PER_HOUR)
            window = window._replace(areas=areas._replace(ring_nm=areas.ring_nm + drift_nm))
        since_s = window.entry_time_s - start_s
        return window._replace(entry_time_s=jnp.where(flights < end, since_s, jnp.inf))

"""Scenarios of different sizes and contents, padded to one shape in ways that change no flight."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from jaxatc.atc.flight_plans import FAR_NM
from jaxatc.atc.polygons import MAX_CORNERS_IN_ALL, UNLIMITED_FT, Areas, padded_ring
from jaxatc.atc.scenario import SCHEDULE_FT, Profile, Scenario, rearranged
from jaxatc.core.errors import InputError
from jaxatc.core.types import take

EVERYWHERE_NM = 2.0 * FAR_NM * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
NO_AREAS = Areas(np.zeros((0, 1, 2)), np.zeros(0), np.zeros(0), np.zeros((0, 2)))


def stacked(scenarios: Sequence[Scenario]) -> Scenario:
    """One scenario with a leading axis. A field is None only if it is None in all of them."""
    padded = [jax.tree.map(np.asarray, scenario) for scenario in scenarios]
    fillers = {
        "sector_nm": _sectors,
        "areas": _areas,
        "uncontrolled": _uncontrolled,
        "performance": _performances,
        "profile": _profiles,
    }
    for field, filled in fillers.items():
        if any(getattr(scenario, field) is not None for scenario in padded):
            pairs = zip(padded, filled(padded), strict=True)
            padded = [scenario._replace(**{field: value}) for scenario, value in pairs]
    return _in_32_bits(jax.tree.map(lambda *leaves: np.stack(leaves), *_flights(padded)))


def _in_32_bits(scenario: Scenario) -> Scenario:
    exact = {
        "uncontrolled": jax.tree.map(lambda leaf: leaf.astype(bool), scenario.uncontrolled),
        "type_index": jax.tree.map(lambda leaf: leaf.astype(np.int32), scenario.type_index),
        "performance": scenario.performance,
    }
    return jax.tree.map(lambda leaf: leaf.astype(np.float32), scenario)._replace(**exact)


def _last_repeated(given: int, wanted: int) -> np.ndarray:
    return np.arange(wanted).clip(max=given - 1)


def _flights(scenarios: list[Scenario]) -> list[Scenario]:
    flights, waypoints = np.max([s.waypoints_nm.shape[:2] for s in scenarios], axis=0).tolist()

    def padded(scenario: Scenario) -> Scenario:
        count, points = scenario.waypoints_nm.shape[:2]
        grown = rearranged(scenario, _last_repeated(count, flights))
        return grown._replace(
            entry_time_s=np.where(np.arange(flights) < count, grown.entry_time_s, np.inf),
            waypoints_nm=grown.waypoints_nm[:, _last_repeated(points, waypoints)],
        )

    return list(map(padded, scenarios))


def _sectors(scenarios: list[Scenario]) -> list[Any]:
    rings = [EVERYWHERE_NM if s.sector_nm is None else s.sector_nm for s in scenarios]
    corners = max(map(len, rings))
    return [padded_ring(ring, corners) for ring in rings]


def _areas(scenarios: list[Scenario]) -> list[Areas]:
    each = [s.areas or NO_AREAS for s in scenarios]
    count, corners = np.max([areas.ring_nm.shape[:2] for areas in each], axis=0).tolist()
    if count * corners > MAX_CORNERS_IN_ALL:
        raise InputError(
            f"One scenario has {count:,} areas and one an area of {corners} corners. Padded alike, "
            f"that is over {MAX_CORNERS_IN_ALL:,} corners. Split the list."
        )

    def grown(leaf: Any, fill: float) -> np.ndarray:
        return np.concatenate([leaf, np.full((count - len(leaf), *leaf.shape[1:]), fill)])

    return [
        Areas(
            ring_nm=grown(padded_ring(areas.ring_nm, corners), 0),
            floor_ft=grown(areas.floor_ft, -UNLIMITED_FT),
            ceiling_ft=grown(areas.ceiling_ft, -UNLIMITED_FT),
            velocity_kt=grown(areas.velocity_kt, 0),
        )
        for areas in each
    ]


def _uncontrolled(scenarios: list[Scenario]) -> list[Any]:
    return [
        np.zeros(len(s.speed_kt), bool) if s.uncontrolled is None else s.uncontrolled
        for s in scenarios
    ]


def _performances(scenarios: list[Scenario]) -> list[Any]:
    tables = [s.performance for s in scenarios if s.performance is not None]
    if len(tables) < len(scenarios):
        typed = [s.performance is not None for s in scenarios]
        raise InputError(
            f"Scenario {typed.index(True)} has aircraft types, and scenario {typed.index(False)} "
            "has none. Give types to every scenario of a list, or to none."
        )
    types = max(len(table.ceiling_ft) for table in tables)
    return [take(table, _last_repeated(len(table.ceiling_ft), types)) for table in tables]


def _profiles(scenarios: list[Scenario]) -> list[Profile]:
    return [
        s.profile or Profile(np.repeat(s.speed_kt[:, None], len(SCHEDULE_FT), 1), s.exit_level_ft)
        for s in scenarios
    ]

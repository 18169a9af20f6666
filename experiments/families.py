"""Test traffic for the controller's table. No policy is trained or tuned on it."""

import json
from pathlib import Path

import numpy as np

import jaxatc
from jaxatc import Scenario

# As the BlueSky-Gym competition flies. BlueSky's A320 holds 296 kt at this level.
COMPETITION = {"step_s": 10, "arrival_radius_nm": 5_000 / 1_852, "hold_entries": False}
COMPETITION_KT, COMPETITION_FT = 296, 10_000
NM_PER_DEGREE = 60.04


def competition(path: Path) -> list[Scenario]:
    return [
        Scenario.of(
            start_nm=each["start"],
            route_nm=[[goal] for goal in each["goal"]],
            speed_kt=COMPETITION_KT,
            level_ft=COMPETITION_FT,
            band_ft=(COMPETITION_FT, COMPETITION_FT),
            types="A320",
            sector=each["sector"],
            avoid=[jaxatc.Area(obstacle["ring"]) for obstacle in each["obstacles"]],
        )
        for each in json.loads(path.read_text())["scenarios"]
    ]


def _towards(heading_deg: np.ndarray) -> np.ndarray:
    return np.stack([np.sin(np.radians(heading_deg)), np.cos(np.radians(heading_deg))], axis=-1)


def dense_airways(random: np.random.Generator, flights: int = 120) -> Scenario:
    """An hour on five two-way airways of 160 NM that cross near one point, on four levels."""
    axis_deg = 36 * np.arange(5) + random.uniform(-10, 10, 5)
    middle_nm = _towards(axis_deg + 90) * random.uniform(-15, 15, (5, 1))
    airway = random.integers(5, size=flights)
    half_nm = 80 * _towards(axis_deg[airway] + 180 * random.integers(2, size=flights))
    return Scenario.of(
        start_nm=middle_nm[airway] - half_nm,
        route_nm=(middle_nm[airway] + half_nm)[:, None],
        speed_kt=random.uniform(410, 490, flights),
        level_ft=33_000 + 1_000 * random.integers(4, size=flights),
        entry_s=random.uniform(0, 3_600, flights),
        band_ft=(33_000, 36_000),
    )


def encounters() -> dict[str, list[Scenario]]:
    """Each small encounter at several sizes, angles and speeds."""

    def fan(angle_deg: float, speed_kt: float) -> Scenario:
        start_nm = -80 * _towards(np.array([0, angle_deg]))
        return Scenario.of(start_nm, np.zeros((2, 1, 2)), speed_kt)

    def abreast(gap_nm: float, count: int) -> Scenario:
        ends_nm = [[[x, gap_nm * i] for i in range(count)] for x in (-100, 100)]
        return Scenario.of(ends_nm[0], np.array(ends_nm[1])[:, None])

    def climb(gap_nm: float, behind_nm: float) -> Scenario:
        start_nm = [[gap_nm * i, 0] for i in range(6)] + [[2.5 * gap_nm - behind_nm, 0]]
        levels = {"level_ft": [33_000] * 6 + [30_000], "exit_level_ft": [33_000] * 6 + [36_000]}
        return Scenario.of(start_nm, [[[160, 0]]] * 7, **levels)

    def merge(angle_deg: float, gap_s: float) -> Scenario:
        start_nm = -68 * _towards(90 + angle_deg * np.tile([-0.5, 0.5], 4))
        return Scenario.of(start_nm, [[[0, 0], [50, 0]]] * 8, entry_s=np.arange(8) // 2 * gap_s)

    low = [(1_000, 250), (2_000, 200), (5_000, 150), (3_000, 120)]
    return {
        "circles": [
            Scenario.circle(n, r) for n in (3, 4, 6, 8, 12, 16, 20, 24) for r in (50, 60, 80)
        ],
        "low and slow": [
            Scenario.crossing(angle, kt / 6, speed_kt=kt, level_ft=ft)
            for angle in (45, 90, 135, 180)
            for ft, kt in low
        ],
        "shallow": [
            Scenario.crossing(a, 100, speed_kt=kt) for a in (4, 5, 8, 15) for kt in (350, 450)
        ],
        "one exit": [fan(angle, kt) for angle in (15, 40, 90, 150) for kt in (250, 450)],
        "climbs": [climb(gap, behind) for gap in (7, 9, 12) for behind in (0, 2, 4)],
        "merges": [merge(angle, gap) for angle in (30, 55, 90) for gap in (105, 120, 150)],
        "abreast": [abreast(gap, count) for gap in (5.5, 6, 7, 9) for count in (2, 4)],
    }


def storms(sigmets: Path, lat: float, lon: float, across_nm: float | None) -> list[dict]:
    """Each SIGMET, smallest first, as a GeoJSON feature about that place, with its top and drift.

    Most are larger than Switzerland, so `across_nm` shrinks them to that width.
    """
    moved = []
    for feature in json.loads(sigmets.read_text())["features"]:
        ring = np.array(feature["geometry"]["coordinates"][0])[:, :2]
        middle = (ring.min(0) + ring.max(0)) / 2
        ring_nm = NM_PER_DEGREE * (ring - middle) * [np.cos(np.radians(middle[1])), 1]
        width_nm = np.ptp(ring_nm, axis=0).max()
        ring_nm *= (across_nm or width_nm) / width_nm
        ring = [lon, lat] + ring_nm / NM_PER_DEGREE / [np.cos(np.radians(lat)), 1]
        geometry = {"type": "Polygon", "coordinates": [ring.tolist()]}
        moved.append((width_nm, feature | {"geometry": geometry}))
    return [feature for _, feature in sorted(moved, key=lambda pair: pair[0])]

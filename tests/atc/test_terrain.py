"""Time in areas and outside the sector, against shapely on a fine grid of times."""

import numpy as np
import pytest
import shapely

from jaxatc import Area
from jaxatc.atc.polygons import areas_of, sector_of
from jaxatc.atc.rules import terrain
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.motion import Body
from tests.compiling import quick_jit

STEP_S, FLIGHTS = 15.0, 300
SHARES = (np.arange(1500) + 0.5) / 1500


def star(random, corners, radius_nm):
    angle = 2 * np.pi * (np.arange(corners) + random.uniform(0, 0.8, corners)) / corners
    ring = np.column_stack([np.cos(angle), np.sin(angle)]) * random.uniform(0.5, 1, (corners, 1))
    return radius_nm * ring + random.uniform(-3, 3, 2)


def contains(ring, points):
    return shapely.contains_xy(shapely.Polygon(ring), points[..., 0], points[..., 1])


def steps(random):
    """Bodies before and after a step, and the places and altitudes between."""
    start = np.float32(random.uniform([-9, -9, 29_600], [9, 9, 30_400], (FLIGHTS, 3)))
    moved = random.uniform(-1.5, 1.5, (FLIGHTS, 3)) * [1, 1, 250]
    moved[::2, 2] = 0
    end = np.float32(start + moved)
    bodies = [Body(Vector(x, y), ft, 0 * ft, 0 * ft) for x, y, ft in (start.T, end.T)]
    return bodies, start + SHARES[:, None, None] * moved


@pytest.mark.parametrize("corners", [5, 12])
def test_time_in_drifting_areas_that_overlap_counts_once(corners):
    random = np.random.default_rng(corners)
    areas = [
        Area(star(random, corners, 7)),
        Area(star(random, 4, 6), floor_ft=29_900, velocity_kt=(80, -50)),
        Area(star(random, corners, 6)[::-1], ceiling_ft=30_100, velocity_kt=(-30, 0)),
    ]
    bodies, between = steps(random)
    inside = []
    for area in areas:
        drift_nm = SHARES[:, None, None] * STEP_S / 3600 * np.array(area.velocity_kt)
        within = contains(area.ring_nm, between[..., :2] - drift_nm)
        altitude_ft = between[..., 2]
        inside += [
            within & (area.floor_ft <= altitude_ft) & (altitude_ft <= (area.ceiling_ft or 1e5))
        ]
    expected_s = STEP_S * np.any(inside, axis=0).mean(0)
    assert (np.sum(inside, axis=0) > 1).any() and ((expected_s > 1) & (expected_s < 14)).sum() > 15

    @quick_jit
    def counted_s(areas, bodies):
        return terrain.seconds_in_areas(terrain.Hazards.of(areas), *bodies, STEP_S)

    np.testing.assert_allclose(counted_s(areas_of(areas), bodies), expected_s, atol=0.1)


def test_time_outside_a_concave_sector():
    random = np.random.default_rng(0)
    ring = star(random, 14, 9)
    bodies, between = steps(random)
    expected_s = STEP_S * (1 - contains(ring, between[..., :2]).mean(0))

    @quick_jit
    def counted_s(ring, bodies):
        return terrain.seconds_outside(terrain.Rings.of(ring[None]), *bodies, STEP_S)

    np.testing.assert_allclose(counted_s(sector_of(ring), bodies), expected_s, atol=0.02)

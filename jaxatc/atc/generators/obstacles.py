"""Flights across a sector that holds restricted areas and weather."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jaxatc.atc.generators.drawing import Dice, crossing
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.terrain import last_axis
from jaxatc.atc.scenario import Areas, Scenario
from jaxatc.core.types import select, take

AMONG_OBSTACLES = 12
AREAS, AREA_CORNERS, SECTOR_CORNERS = 5, 5, 8
TRIES = 8  # for each flight, to find a start and an exit that are in the open
OPEN_NM = 4.0


def among_obstacles(
    key: PRNGKeyArray,
    flights: int = AMONG_OBSTACLES,
    area_scale: Array | float = 1.0,
    overrun_share: float = 0.0,
) -> Scenario:
    """All are due at once. Half of the episodes have one level, and the others three.

    `overrun_share` of the flights start in an area.
    """
    area_key, way_key, flight_key = jax.random.split(key, 3)
    dice = Dice(flight_key, max(flights, SECTOR_CORNERS))
    radius_nm = dice.uniform(70, 90)[0]
    corner_deg = -360 * (jnp.arange(SECTOR_CORNERS) + dice.uniform(0, 0.3)[:SECTOR_CORNERS])
    sector_nm = Vector.towards(corner_deg / SECTOR_CORNERS) * radius_nm
    areas = random_areas(area_key, 0.7 * radius_nm, area_scale)
    start_nm, exit_nm = _open_ways(way_key, flights, 0.86 * radius_nm, areas)
    if overrun_share:
        start_nm = _some_in_areas(jax.random.fold_in(way_key, 1), start_nm, areas, overrun_share)

    band = jnp.where(dice.chance(0.5)[0], 1, 3)
    level = jnp.floor(dice.uniform(0, band))[:flights]
    spread = jnp.maximum(dice.uniform(-0.1, 0.1)[0], 0)
    speed_kt = dice.uniform(250, 470)[0] * (1 + spread * dice.uniform(-1, 1)[:flights])
    scenario = crossing(
        dice,
        through_nm=start_nm,
        heading_deg=(exit_nm - start_nm).bearing_deg(),
        before_nm=jnp.zeros(flights),
        after_nm=(exit_nm - start_nm).length(),
        speed_kt=speed_kt,
        level=level,
        exit_level=level,
        band=band,
    )
    return scenario._replace(sector_nm=sector_nm.to_array(), areas=areas)


def random_areas(key: PRNGKeyArray, within_nm: Array | float, scale: Array | float = 1.0) -> Areas:
    """Stretched stars, which may be concave and may overlap. One in five drifts."""
    dice = Dice(key, AREAS * AREA_CORNERS)

    def each(values: Array) -> Float[Array, "areas 1"]:
        return values[:AREAS, None]

    index = jnp.arange(AREA_CORNERS) + dice.uniform(-0.4, 0.4).reshape(AREAS, -1)
    star = Vector.towards(-360 * index / AREA_CORNERS) * dice.uniform(0.4, 1).reshape(AREAS, -1)
    along = Vector.towards(each(dice.uniform(0, 360)))
    across = Vector(along.north, -along.east)
    centre_nm = Vector.towards(dice.uniform(0, 360)) * (within_nm * dice.uniform(0, 1) ** 0.5)
    ring_nm = along * (star.north * each(scale * dice.uniform(12, 32)))
    width_nm = each(scale * dice.uniform(6, 18))
    ring_nm += across * (star.east * width_nm) + jax.tree.map(each, centre_nm)
    drift_kt = Vector.towards(dice.uniform(0, 360)) * (dice.chance(0.2) * dice.uniform(5, 30))
    heights_ft = jnp.zeros(AREAS), jnp.full(AREAS, 100_000.0)
    return Areas(ring_nm.to_array(), *heights_ft, drift_kt.to_array()[:AREAS])


def _open_ways(
    key: PRNGKeyArray, flights: int, within_nm: Array, areas: Areas
) -> tuple[Vector, Vector]:
    """Of each flight's tries, the first whose ends are in the open and 50 to 100 NM apart."""
    dice = Dice(key, 2 * TRIES * flights, draws=2)
    points_nm = Vector.towards(dice.uniform(0, 360)) * (within_nm * dice.uniform(0.05, 1) ** 0.5)
    room_nm = _room_nm(points_nm, areas).reshape(2, TRIES, flights).min(0)
    points_nm = jax.tree.map(lambda leaf: leaf.reshape(2, TRIES, flights), points_nm)
    start_nm, exit_nm = take(points_nm, 0), take(points_nm, 1)
    misfit_nm = jnp.maximum(jnp.abs((exit_nm - start_nm).length() - 75) - 25, 0)
    best = (misfit_nm + 20 * jnp.maximum(OPEN_NM - room_nm, 0)).argmin(0)
    return take((start_nm, exit_nm), (best, jnp.arange(flights)))


def _some_in_areas(key: PRNGKeyArray, start_nm: Vector, areas: Areas, share: float) -> Vector:
    dice = Dice(key, len(start_nm.east))
    ring_nm = jnp.asarray(areas.ring_nm)[dice.uniform(0, AREAS).astype(int)]
    inside_nm = ring_nm[:, 0] + dice.uniform(0.2, 1)[:, None] * (ring_nm.mean(1) - ring_nm[:, 0])
    return select(dice.chance(share), Vector.from_array(inside_nm), start_nm)


def _room_nm(points_nm: Vector, areas: Areas) -> Float[Array, " points"]:
    """About the distance to the nearest area, and negative inside one: that to a box round it."""
    ring_nm = Vector.from_array(areas.ring_nm)
    normals = Vector.towards(jnp.arange(0, 360, 30.0))
    extent_nm = last_axis(ring_nm).dot(normals).max(1)
    return (last_axis(normals).dot(points_nm) - extent_nm[..., None]).max(1).min(0)

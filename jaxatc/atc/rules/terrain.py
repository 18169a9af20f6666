"""The sector and the areas to avoid, and how much of a straight line lies in them."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.rules.geometry import Scalars, Vector, offset_after, vertical_window_s
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.scenario import Areas
from jaxatc.atc.units import SECONDS_PER_HOUR, TINY
from jaxatc.core.platforms import (
    MOST_FOLDS,
    clipped,
    computed_once,
    greater,
    lesser,
    materialised,
    reduce_rows,
)
from jaxatc.core.types import Tree, take

PerLine = Float[Array, " lines"]
PerRing = Float[Array, "rings lines"]


class Rings(NamedTuple):
    """Anticlockwise polygons, as their edges. Padding has no length."""

    start_nm: Vector  # [rings, corners]
    end_nm: Vector

    @classmethod
    def of(cls, ring_nm: Float[Array, "rings corners 2"]) -> "Rings":
        return cls(Vector.from_array(ring_nm), Vector.from_array(jnp.roll(ring_nm, -1, axis=1)))


class Crossing(NamedTuple):
    """Where endless lines meet one edge of each ring."""

    sense: PerRing  # 1 on the way out, -1 on the way in, and 0 if the edge is missed
    along: PerRing  # from the line's origin
    # The edge's first corner, from the line's origin. That of padding is out of the way.
    corner_along: PerRing
    corner_right: PerRing

    def inside(self, least: Scalars | float, most: Scalars) -> PerRing:
        """Summed over edges, the length inside between two places. Ways in and out pair off."""
        return self.sense * clipped(self.along, least, most)


def _meet(start: Vector, end: Vector, side_nm: Vector, unit: Vector) -> Crossing:
    """The edge's corners are given from the line's origin."""
    start_right, end_right = unit.rightward(start), unit.rightward(end)
    sense = jnp.where(start_right > 0, 1.0, 0.0) - jnp.where(end_right > 0, 1.0, 0.0)
    across_nm = jnp.where(sense == 0, 1.0, start_right - end_right)
    along = unit.dot(start) + start_right * unit.dot(side_nm) / across_nm
    corner_right = jnp.where(side_nm.dot(side_nm) > 0, start_right, jnp.inf)
    return Crossing(sense, along, unit.dot(start), corner_right)


def _edge_by_edge(rings: Rings) -> tuple[Vector, Vector, Vector]:
    """Starts, ends and sides, as [edges, rings, 1]."""
    edges = *rings, rings.end_nm - rings.start_nm
    return computed_once(jax.tree.map(lambda leaf: leaf.T[..., None], edges))


def at_edges(
    term: Callable[[Crossing], PerRing], rings: Rings, origin_nm: Vector, unit: Vector
) -> Float[Array, "edges rings lines"]:
    """`term` at each edge. Lines are [lines], or [rings, lines]."""
    origin_nm, unit = computed_once((origin_nm, unit))
    start_nm, end_nm, side_nm = _edge_by_edge(rings)
    return materialised(term(_meet(start_nm - origin_nm, end_nm - origin_nm, side_nm, unit)))


def over_edges(
    term: Callable[[Crossing], PerRing], rings: Rings, origin_nm: Vector, unit: Vector
) -> PerRing:
    """`term`, summed over each ring's edges. If they are few, two edges share a corner's work."""
    count = rings.start_nm.east.shape[1]
    if count > MOST_FOLDS:
        return at_edges(term, rings, origin_nm, unit).sum(0)
    origin_nm, unit = computed_once((origin_nm, unit))
    start_nm, _, side_nm = _edge_by_edge(rings)
    corners = [take(start_nm, edge) - origin_nm for edge in range(count)]
    met = (
        _meet(corners[edge], corners[(edge + 1) % count], take(side_nm, edge), unit)
        for edge in range(count)
    )
    return materialised(functools.reduce(jnp.add, map(term, met)))


def ways_in_and_out_nm(rings: Rings, origin_nm: Vector, unit: Vector) -> list[PerRing]:
    """How far ahead each line next enters each ring, and how far ahead it next leaves it."""
    signed_nm = at_edges(lambda met: met.sense * greater(met.along, 0.0), rings, origin_nm, unit)
    return [fold(lesser, jnp.where(nm > 0, nm, jnp.inf)) for nm in (-signed_nm, signed_nm)]


def fold(combine: Callable[[Array, Array], Array], terms: Array) -> Array:
    """The sum, least or greatest of the rows. A CPU is far quicker at a few, written out."""
    if len(terms) > MOST_FOLDS:
        reduce = jnp.sum if combine is jnp.add else jnp.min if combine is lesser else jnp.max
        return reduce(terms, 0)
    return materialised(functools.reduce(combine, terms))


def first_least(costs: Float[Array, "rows lines"]) -> Int[Array, " lines"]:
    """`costs.argmin(0)`, which a CPU does one number at a time."""
    costs = materialised(costs)
    place = jnp.arange(len(costs), dtype=jnp.float32)[:, None]
    least = reduce_rows(jnp.minimum, lambda rows: rows, costs)
    places = materialised(jnp.where(costs == least, place, place[-1]))
    return reduce_rows(jnp.minimum, lambda rows: rows, places).astype(jnp.int32)


def last_axis(tree: Tree) -> Tree:
    return jax.tree.map(lambda leaf: leaf[..., None], tree)


def direction(offset: Vector) -> tuple[Vector, Scalars]:
    """A unit vector, which points east if there is no length, and the length."""
    length = offset.length()
    unit = offset * (1 / greater(length, TINY))
    return Vector(jnp.where(length > TINY, unit.east, 1.0), unit.north), length


def contains(rings: Rings, point_nm: Vector) -> Bool[Array, "rings points"]:
    east = Vector(jnp.ones(()), jnp.zeros(()))
    return (
        over_edges(lambda met: jnp.where(met.along > 0, met.sense, 0.0), rings, point_nm, east) > 0
    )


def to_edges_nm(rings: Rings, point_nm: Vector) -> Vector:
    """The way from each point to the nearest place on each edge, as [rings, corners, points]."""
    start_nm, side_nm = last_axis((rings.start_nm, rings.end_nm - rings.start_nm))
    share = (point_nm - start_nm).dot(side_nm) / greater(side_nm.dot(side_nm), TINY)
    return start_nm + side_nm * clipped(share, 0.0, 1.0) - point_nm


class Hazards(NamedTuple):
    """The areas to avoid."""

    rings: Rings
    floor_ft: Float[Array, " rings"]
    ceiling_ft: Float[Array, " rings"]
    velocity_kt: Vector

    @classmethod
    def of(cls, areas: Areas) -> "Hazards":
        ring_nm, floor_ft, ceiling_ft, velocity_kt = (jnp.asarray(x, jnp.float32) for x in areas)
        return cls(Rings.of(ring_nm), floor_ft, ceiling_ft, Vector.from_array(velocity_kt))

    def after(self, time_s: Scalars | float) -> "Hazards":
        """`time_s` is one for all, or [rings, 1]."""
        moved = (offset_after(nm, last_axis(self.velocity_kt), time_s) for nm in self.rings)
        return self._replace(rings=Rings(*moved))

    def between(self, *altitudes_ft: Scalars) -> Bool[Array, "rings aircraft"]:
        """Whether each area takes up any of the height that these altitudes span."""
        spanned_ft = jnp.stack(altitudes_ft)
        floor_ft, ceiling_ft = last_axis((self.floor_ft, self.ceiling_ft))
        return (floor_ft <= spanned_ft.max(0)) & (spanned_ft.min(0) <= ceiling_ft)


def seconds_outside(sector: Rings, before: Body, after: Body, duration_s: float) -> PerLine:
    unit, flown_nm = direction(after.position_nm - before.position_nm)
    inside_nm = over_edges(lambda met: met.inside(0.0, flown_nm), sector, before.position_nm, unit)[
        0
    ]
    return duration_s * greater(flown_nm - inside_nm, 0.0) / greater(flown_nm, TINY)


def seconds_in_areas(hazards: Hazards, before: Body, after: Body, duration_s: float) -> PerLine:
    """The time in any area, on a straight line from one state to the next."""
    velocity_kt = (after.position_nm - before.position_nm) * (SECONDS_PER_HOUR / duration_s)
    unit, relative_kt = direction(velocity_kt - last_axis(hazards.velocity_kt))
    floor_ft, ceiling_ft = last_axis((hazards.floor_ft, hazards.ceiling_ft))
    level_s = vertical_window_s(
        before.altitude_ft - (floor_ft + ceiling_ft) / 2,
        (after.altitude_ft - before.altitude_ft) / duration_s,
        (ceiling_ft - floor_ft) / 2 + 0.5,  # the floor and the ceiling are part of the area
    )
    from_s, until_s = computed_once([clipped(time_s, 0.0, duration_s) for time_s in level_s])
    seconds_per_nm = computed_once(SECONDS_PER_HOUR / greater(relative_kt, 1e-3))

    def signed_s(met: Crossing) -> PerRing:
        return met.sense * clipped(met.along * seconds_per_nm, from_s, until_s)

    times_s = at_edges(signed_s, hazards.rings, before.position_nm, unit)
    inside_s = greater(fold(jnp.add, times_s), 0.0)
    middle_s = fold(jnp.add, times_s * jnp.abs(times_s) / 2) / greater(inside_s, 1e-3)
    return _length_of_union(middle_s - inside_s / 2, middle_s + inside_s / 2)


def _length_of_union(start: PerRing, end: PerRing) -> PerLine:
    """Each interval adds what those that start before it leave uncovered."""
    index, (start, end) = jnp.arange(len(start))[:, None], computed_once((start, end))
    tied = (start[:, None] == start) & (index[:, None] < index)
    covered = fold(greater, jnp.where((start[:, None] < start) | tied, end[:, None], -jnp.inf))
    return fold(jnp.add, end - lesser(greater(start, covered), end))

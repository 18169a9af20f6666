"""The sector and the areas to avoid, and how much of a straight line lies in them."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.atc.rules.geometry import Scalars, Vector, offset_after, vertical_window_s
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.scenario import Areas
from jaxatc.atc.units import SECONDS_PER_HOUR, TINY
from jaxatc.core.platforms import MOST_FOLDS, clipped, computed_once, greater, lesser, materialised
from jaxatc.core.types import Tree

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

    def ahead(self, sense: int) -> PerRing:
        """How far ahead this is, if it is a way out (1) or in (-1)."""
        return jnp.where((self.sense == sense) & (self.along > 0), self.along, jnp.inf)


def over_edges(
    term: Callable[[Crossing], PerRing],
    rings: Rings,
    origin_nm: Vector,
    unit: Vector,
    combine: Callable[[PerRing, PerRing], PerRing] = jnp.add,
) -> PerRing:
    """`term`, combined over each ring's edges. Lines are [lines], or [rings, lines]."""
    origin_nm, unit = computed_once((origin_nm, unit))

    def meet(edge: Rings) -> PerRing:
        start, end = (corner_nm - origin_nm for corner_nm in edge)
        start_right, end_right = unit.rightward(start), unit.rightward(end)
        sense = jnp.where(start_right > 0, 1.0, 0.0) - jnp.where(end_right > 0, 1.0, 0.0)
        side_nm = edge.end_nm - edge.start_nm
        across_nm = jnp.where(sense == 0, 1.0, start_right - end_right)
        along = unit.dot(start) + start_right * unit.dot(side_nm) / across_nm
        corner_right = jnp.where(side_nm.dot(side_nm) > 0, start_right, jnp.inf)
        return term(Crossing(sense, along, unit.dot(start), corner_right))

    edges = jax.tree.map(lambda leaf: leaf.T[..., None], rings)
    return fold(combine, meet(computed_once(edges)))


def fold(combine: Callable[[Array, Array], Array], terms: Array) -> Array:
    """The sum or the least of the rows. A CPU is far quicker at a few if they are written out."""
    terms = materialised(terms)
    if len(terms) > MOST_FOLDS:
        return (jnp.sum if combine is jnp.add else jnp.min)(terms, 0)
    return materialised(functools.reduce(combine, terms))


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

    def moment(power: int) -> PerRing:
        def term(met: Crossing) -> PerRing:
            return met.sense * clipped(met.along * seconds_per_nm, from_s, until_s) ** power / power

        return over_edges(term, hazards.rings, before.position_nm, unit)

    inside_s = greater(moment(1), 0.0)
    middle_s = moment(2) / greater(inside_s, 1e-3)
    return _length_of_union(middle_s - inside_s / 2, middle_s + inside_s / 2)


def _length_of_union(start: PerRing, end: PerRing) -> PerLine:
    """Each interval adds what those that start before it leave uncovered."""
    index = jnp.arange(len(start))[:, None]
    tied = (start[:, None] == start) & (index[:, None] < index)
    covered = jnp.where((start[:, None] < start) | tied, end[:, None], -jnp.inf).max(0)
    return (end - lesser(greater(start, covered), end)).sum(0)

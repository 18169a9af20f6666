"""Users' sectors and areas to rings of a fixed size: checked, repaired and simplified."""

import dataclasses
import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jaxatc.atc.flight_plans import FAR_NM, is_traced
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

Values = Array | np.ndarray
Ring = Float[Values, "corners 2"]

MAX_AREA_CORNERS, MAX_SECTOR_CORNERS = 32, 512
MAX_CORNERS_IN_ALL = 1024  # every aircraft is tested against every padded edge at each step
FEWEST_SIMPLIFIED_CORNERS = 8  # fewer would no longer be the shape that was given
UNLIMITED_FT = 100_000.0
MAX_DRIFT_KT = 200.0
LEAST_AREA_NM2 = 1e-6
# A ring that is narrower than this, and lies where longitudes and latitudes do, is in degrees.
NARROWEST_AREA_NM, NARROWEST_SECTOR_NM = 0.25, 10.0
DOUBTFUL_AREA_NM = 5.0  # real areas can be this small, so it only earns a warning


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Area:
    """A place to keep out of, for `Scenario.of(avoid=...)`: restricted airspace, or weather.

    Args:
        ring_nm: A row [x, y] for each corner at time 0, closed or not, and either way round.
        floor_ft: Its lowest altitude.
        ceiling_ft: Its highest altitude. By default, it has no top.
        velocity_kt: How fast it drifts east and north.
        name: What messages call it.

    Example:
        >>> import jaxatc
        >>> storm = jaxatc.Area([[0, 10], [20, 10], [10, 30]], velocity_kt=(25, 0))
        >>> jaxatc.Scenario.crossing(avoid=storm).areas.ring_nm.shape
        (1, 3, 2)
    """

    ring_nm: Any
    floor_ft: Any = 0
    ceiling_ft: Any = None
    velocity_kt: Any = (0, 0)
    name: str = dataclasses.field(default="", metadata={"static": True})


class Areas(NamedTuple):
    """Places to keep out of, as they lie at time 0. An area whose ring is one point is padding."""

    ring_nm: Float[Values, "areas corners 2"]  # anticlockwise, padded by repeating the last corner
    floor_ft: Float[Values, " areas"]
    ceiling_ft: Float[Values, " areas"]  # finite
    velocity_kt: Float[Values, "areas 2"]


class _Part(NamedTuple):
    label: str
    ring_nm: Ring
    limits: tuple[Values, Values, Values]  # the other fields of `Areas`


def areas_of(areas: Sequence[Area] | Area | None, projected: bool = False) -> Areas | None:
    """Check areas and pad them to one size. Of traced values, only shapes can be checked.

    Args:
        areas: Any number of them. One that crosses itself may fall into several.
        projected: Whether a projection made them, so that a small one cannot be in degrees.

    Returns:
        Their arrays, or None if there are none.

    Example:
        >>> from jaxatc.atc.polygons import Area, areas_of
        >>> areas_of([Area([[0, 0], [0, 9], [9, 0], [0, 0]])]).ring_nm.tolist()
        [[[9.0, 0.0], [0.0, 9.0], [0.0, 0.0]]]
    """
    parts = []
    for label, area in _labelled(areas):
        limits = _limits(label, area)
        rings = _simple_rings(label, area.ring_nm, 0.0 if projected else NARROWEST_AREA_NM)
        if len(rings) > 1:
            log.warning("%s crosses itself, and is taken as %d areas.", label, len(rings))
        parts += [_Part(label, ring, limits) for ring in rings]
    if not parts:
        return None
    most = min(MAX_AREA_CORNERS, MAX_CORNERS_IN_ALL // len(parts))
    largest = max(parts, key=lambda part: len(part.ring_nm))
    if most < min(len(largest.ring_nm), FEWEST_SIMPLIFIED_CORNERS):
        raise InputError(
            f"{len(parts):,} areas x the {len(largest.ring_nm):,} corners of {largest.label} is "
            f"over {MAX_CORNERS_IN_ALL:,}. Leave out the areas that no flight comes near."
        )
    rings = [_fitted(part.label, part.ring_nm, most) for part in parts]
    corners = max(map(len, rings))
    rows = [(padded_ring(r, corners), *part.limits) for r, part in zip(rings, parts, strict=True)]
    xp: Any = jnp if is_traced(rows) else np
    return Areas(*(xp.stack(column).astype(np.float32) for column in zip(*rows, strict=True)))


def sector_of(ring: Any, name: str = "sector", projected: bool = False) -> Ring:
    """Check the outline of a sector. Of a traced one, only the shape can be checked.

    Args:
        ring: A row [x, y] for each corner in nautical miles, closed or not, and either way round.
        name: What messages call it.
        projected: Whether a projection made it, so that a small one cannot be in degrees.

    Returns:
        Its corners, anticlockwise and not closed.

    Example:
        >>> from jaxatc.atc.polygons import sector_of
        >>> sector_of([[0, 0], [0, 90], [90, 0], [0, 0]]).tolist()
        [[90.0, 0.0], [0.0, 90.0], [0.0, 0.0]]
    """
    rings = _simple_rings(name, ring, 0.0 if projected else NARROWEST_SECTOR_NM)
    if len(rings) > 1:
        raise InputError(
            f"{name} crosses itself, and falls into {len(rings)} parts. "
            "Give the corners of one polygon, in their order along its edge."
        )
    return _fitted(name, rings[0], MAX_SECTOR_CORNERS).astype(np.float32)


def typed_in_areas(avoid: Any) -> Areas | None:
    """`areas_of` for rings that no projection made, so that a small one may be in degrees."""
    labelled = _labelled(avoid)
    areas = areas_of([area for _, area in labelled])
    doubtful = [
        label
        for label, area in labelled
        if not is_traced(area.ring_nm)
        and _could_be_degrees(np.asarray(area.ring_nm, float), DOUBTFUL_AREA_NM)
    ]
    if doubtful:
        log.warning(
            "Under %g NM across: %s. Rings are read as nautical miles, not degrees.",
            DOUBTFUL_AREA_NM,
            ", ".join(doubtful),
        )
    return areas


def padded_ring(ring_nm: Float[Values, "... given 2"], corners: int) -> Float[Values, "... all 2"]:
    return ring_nm[..., np.arange(corners).clip(max=ring_nm.shape[-2] - 1), :]


def _labelled(areas: Any) -> list[tuple[str, Area]]:
    if areas is None:
        return []
    found = list(areas) if isinstance(areas, Iterable) else [areas]
    for other in found:
        if not isinstance(other, Area):
            raise InputError(
                f"avoid holds {' '.join(repr(other).split()):.60}. "
                "Give a list of jaxatc.Area(ring_nm)."
            )
    return [(f"Area {area.name or index}", area) for index, area in enumerate(found)]


def _numbers(label: str, given: Any, shape: tuple[int, ...], wanted: str) -> Any:
    """An array of this shape, in which -1 is any length."""
    try:
        values = jnp.asarray(given, jnp.float32) if is_traced(given) else np.asarray(given, float)
        if any(n not in (-1, size) for n, size in zip(shape, values.shape, strict=True)):
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(f"{label} is {' '.join(repr(given).split()):.60}. {wanted}") from None
    if not is_traced(values) and np.isnan(values).any():
        raise InputError(f"{label} holds NaN. {wanted}")
    return values


def _limits(label: str, area: Area) -> tuple[Values, Values, Values]:
    top_ft = UNLIMITED_FT if area.ceiling_ft is None else area.ceiling_ft
    floor_ft = _numbers(f"{label}: floor_ft", area.floor_ft, (), "Give one number of feet.")
    ceiling_ft = _numbers(f"{label}: ceiling_ft", top_ft, (), "Give one number of feet, or None.")
    velocity_kt = _numbers(
        f"{label}: velocity_kt", area.velocity_kt, (2,), "Give knots as (east, north)."
    )
    if not is_traced([floor_ft, ceiling_ft]) and floor_ft > ceiling_ft:
        raise InputError(
            f"{label} has its floor, {floor_ft:,.0f} ft, above its ceiling, {ceiling_ft:,.0f} ft. "
            "Give both in feet, the lower as floor_ft."
        )
    if not is_traced(velocity_kt) and (speed_kt := np.hypot(*velocity_kt)) > MAX_DRIFT_KT:
        raise InputError(
            f"{label} moves at {speed_kt:,.0f} kt. Give velocity_kt as (east, north), "
            f"of {MAX_DRIFT_KT:g} kt at most."
        )
    finite = (-UNLIMITED_FT, UNLIMITED_FT)
    return floor_ft.clip(*finite), ceiling_ft.clip(*finite), velocity_kt


def _could_be_degrees(ring: np.ndarray, narrowest_nm: float) -> bool:
    span = np.ptp(ring, axis=0).max()
    off_centre = np.abs(ring.mean(0)).max() > 2 * span
    return bool(span < narrowest_nm and off_centre and (np.abs(ring) <= 180).all())


def _simple_rings(label: str, given: Any, narrowest_nm: float) -> list[Ring]:
    """The outline of each part of what the ring encloses."""
    ring = _numbers(f"{label}: the ring", given, (-1, 2), "Give a row [x, y] for each corner.")
    if len(ring) < 3:
        raise InputError(f"{label} has {len(ring)} corners. Give 3 or more.")
    if is_traced(ring):
        return [_traced_anticlockwise(ring)]
    if (furthest := np.abs(ring).max()) > FAR_NM:
        raise InputError(
            f"{label} reaches {furthest:g}. Give up to {FAR_NM:,} nautical miles east and north, "
            "not metres."
        )
    import shapely  # slow to import, and most scenarios have no polygon

    shape = shapely.Polygon(ring.astype(np.float32))  # checked as it will be flown
    whole = shapely.make_valid(shape, method="structure", keep_collapsed=False)
    parts = [shape] if shape.is_valid else shapely.get_parts(whole)
    if not (parts := [part for part in parts if part.area > LEAST_AREA_NM2]):
        raise InputError(f"{label} encloses no area. Give 3 or more corners that are not in line.")
    if _could_be_degrees(ring, narrowest_nm):
        raise InputError(
            f"{label} is only {np.ptp(ring, axis=0).max():.2g} NM across. "
            "Give nautical miles east and north, not degrees."
        )
    if not shape.is_valid and len(parts) == 1:
        log.warning("%s crosses or touches itself, and is taken as its outline.", label)
    return [_corners(part) for part in parts]


def _corners(polygon: Any) -> Float[np.ndarray, "corners 2"]:
    closed = np.asarray(polygon.exterior.coords, np.float32)
    ring = closed[:-1][(closed[:-1] != closed[1:]).any(1)]
    return ring if polygon.exterior.is_ccw else ring[::-1]


def _traced_anticlockwise(ring: Float[Array, "corners 2"]) -> Float[Array, "corners 2"]:
    """Repeated corners, a closing one among them, become padding at the end."""
    x, y = (ring - ring[0]).T  # from a corner, since far from the origin the products would cancel
    ring = jnp.where((x * jnp.roll(y, -1) - y * jnp.roll(x, -1)).sum() < 0, ring[::-1], ring)
    distinct = (ring != jnp.roll(ring, -1, axis=0)).any(1)
    place = jnp.minimum(jnp.arange(len(ring)), jnp.maximum(distinct.sum() - 1, 0))
    return ring[jnp.argsort(~distinct, stable=True)[place]]


def _fitted(label: str, ring: Ring, most: int) -> Ring:
    """A ring of at most so many corners that covers this one."""
    if len(ring) <= most:
        return ring
    if not is_traced(ring):
        import shapely

        shape = shapely.Polygon(ring)
        if len(same := _corners(shape.simplify(0))) <= most:
            return same
        for tolerance_nm in np.ptp(ring, axis=0).max() * np.geomspace(1e-4, 0.25, 60):
            # Simplifying cuts in by up to the tolerance, so grow by a little more than that first.
            grown = shape.buffer(1.05 * tolerance_nm, join_style="mitre", mitre_limit=2)
            corners = _corners(grown.simplify(tolerance_nm))
            if len(corners) <= most and (cover := shapely.Polygon(corners)).covers(shape):
                log.warning(
                    "%s is simplified from %d corners to %d. Its edge moves out by up to %.2g NM.",
                    label,
                    len(ring),
                    len(corners),
                    shapely.hausdorff_distance(cover.exterior, shape.exterior, densify=0.1),
                )
                return corners
    raise InputError(f"{label} has {len(ring):,} corners, and {most} fit. Give a simpler ring.")

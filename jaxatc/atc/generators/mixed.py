"""Every kind of generated traffic in one shape, to train a general controller."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.atc.generators.crossings import crossing_flows, varied_traffic
from jaxatc.atc.generators.drawing import Dice, in_entry_order
from jaxatc.atc.generators.encounters import airways, encounter
from jaxatc.atc.generators.merges import merging_streams
from jaxatc.atc.generators.obstacles import SECTOR_CORNERS, among_obstacles, random_areas
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.scenario import Scenario, rearranged
from jaxatc.atc.units import LEVEL_FT
from jaxatc.core.types import select, take

FLIGHTS = 50
# Small scenarios fill the slots as copies, too far apart to see each other.
COPY_NM, COPY_FT = 500.0, 9_000.0
LEVEL_OF_COPIES_FT = 20_000.0


def mixed_traffic(key: PRNGKeyArray, narrow: bool = False) -> Scenario:
    """If `narrow`, nearly half the episodes have larger areas, and a few flights start in one."""
    keys = iter(jax.random.split(key, 12))
    dice = Dice(next(keys), 1)
    small = functools.partial(_side_by_side, next(keys), dice)
    shares_and_scenarios = [
        (0.15, varied_traffic(next(keys))),
        (0.14, crossing_flows(next(keys))),
        (0.05, _with_storms(next(keys), varied_traffic(next(keys)))),
        (0.09, airways(next(keys), FLIGHTS)),
        (0.65 if narrow else 0.20, _stacked_obstacles(next(keys), narrow)),
        (0.15, small(merging_streams, 10, one_level=0.7)),
        (0.08, small(encounter, 2, one_level=0.2)),
        (0.05, small(encounter, 8, one_level=0.2)),
        (0.09, small(encounter, 24, one_level=0.0)),
    ]
    shares, scenarios = zip(*shares_and_scenarios, strict=True)
    alike = [_in_one_shape(scenario, scenarios[4]) for scenario in scenarios]
    kind = jax.random.choice(next(keys), len(shares), p=jnp.array(shares))
    scenario = in_entry_order(take(jax.tree.map(lambda *leaves: jnp.stack(leaves), *alike), kind))
    named = jax.random.bernoulli(next(keys), 0.1 * (dice.chance(0.2)[0] & (kind < 2)), (FLIGHTS,))
    return scenario._replace(uncontrolled=named)


def _in_one_shape(scenario: Scenario, like: Scenario) -> Scenario:
    """With two waypoints, and a sector and areas that are out of the way if it has none."""
    if scenario.areas is None:
        scenario = scenario._replace(areas=jax.tree.map(lambda leaf: 0 * leaf, like.areas))
    if scenario.sector_nm is None:
        corner_deg = -360 * jnp.arange(SECTOR_CORNERS) / SECTOR_CORNERS
        scenario = scenario._replace(sector_nm=(Vector.towards(corner_deg) * 5_000).to_array())
    return scenario._replace(waypoints_nm=scenario.waypoints_nm[:, jnp.array([0, -1])])


def _with_storms(key: PRNGKeyArray, scenario: Scenario) -> Scenario:
    """Two drifting areas near the middle."""
    area_key, drift_key = jax.random.split(key)
    areas = random_areas(area_key, 30.0)
    areas = areas._replace(velocity_kt=18 * jax.random.normal(drift_key, areas.velocity_kt.shape))
    kept = jnp.arange(len(areas.floor_ft)) < 2
    return scenario._replace(areas=select(kept, areas, jax.tree.map(jnp.zeros_like, areas)))


def _on_levels(scenario: Scenario, level_ft: jax.Array) -> Scenario:
    return scenario._replace(
        altitude_ft=level_ft, cleared_level_ft=level_ft, exit_level_ft=level_ft
    )


def _stacked_obstacles(key: PRNGKeyArray, narrow: bool) -> Scenario:
    """Five times ten flights among the same areas. The band is empty, so each keeps its level."""
    level_ft = LEVEL_OF_COPIES_FT + COPY_FT * (jnp.arange(FLIGHTS) % 5)
    scale = 1 + jax.random.uniform(jax.random.fold_in(key, 9)) if narrow else 1.0
    scenario = _on_levels(among_obstacles(key, FLIGHTS, scale, 0.05 * narrow), level_ft)
    return scenario._replace(floor_ft=level_ft.max(), ceiling_ft=level_ft.min())


def _side_by_side(
    key: PRNGKeyArray,
    dice: Dice,
    generate: Callable[[PRNGKeyArray, int], Scenario],
    flights: int,
    one_level: float,
) -> Scenario:
    """`one_level` is the chance that the band holds no other. The slots left over are padding."""
    copies = FLIGHTS // flights
    keys = jax.random.split(jax.random.fold_in(key, flights), copies)
    drawn = jax.vmap(lambda key: generate(key, flights))(keys)
    centre_nm = COPY_NM * (jnp.stack(jnp.divmod(jnp.arange(copies), 5), axis=-1) - 2)
    drawn = drawn._replace(
        position_nm=drawn.position_nm + centre_nm[:, None],
        waypoints_nm=drawn.waypoints_nm + centre_nm[:, None, None],
    )
    joined = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), drawn)
    index = jnp.arange(FLIGHTS)
    joined = rearranged(joined, index % (copies * flights))
    # Of the others, a third have a level on one side only.
    sides = dice.uniform(0, 1)[0]
    spare_ft = LEVEL_FT * ~dice.chance(one_level)[0]
    return _on_levels(joined, jnp.full(FLIGHTS, LEVEL_OF_COPIES_FT))._replace(
        entry_time_s=jnp.where(index < copies * flights, joined.entry_time_s, jnp.inf),
        floor_ft=LEVEL_OF_COPIES_FT - spare_ft * (sides > 1 / 6),
        ceiling_ft=LEVEL_OF_COPIES_FT + spare_ft * (sides < 5 / 6),
    )

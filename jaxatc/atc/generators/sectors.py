"""A large airspace: many sectors side by side, each with its own draw of traffic."""

import math
from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import PRNGKeyArray

from jaxatc.atc.scenario import Scenario
from jaxatc.core.errors import InputError
from jaxatc.core.types import take

# A square of this side has about the area of a stage-4 sector, so neighbours overlap a little.
SPACING_NM = 160.0
# These belong to one place or to particular levels, so they cannot be moved and lifted.
UNMOVABLE = {
    "sector_nm": "a sector",
    "areas": "areas to avoid",
    "performance": "aircraft types",
    "profile": "speed schedules",
}


def side_by_side(
    generate: Callable[[PRNGKeyArray], Scenario], sectors: int, key: PRNGKeyArray
) -> Scenario:
    """The sectors lie on a square grid, and share the levels of the first."""
    columns = math.ceil(math.sqrt(sectors))
    grid = jnp.stack(jnp.divmod(jnp.arange(sectors), columns), axis=-1)
    centres_nm = SPACING_NM * (grid - grid.mean(0))
    drawn = jax.vmap(generate)(jax.random.split(key, sectors))
    for field, what in UNMOVABLE.items():
        if getattr(drawn, field) is not None:
            raise InputError(f"env.sectors cannot repeat a scenario that has {what}. Set it to 1.")
    lift_ft = (drawn.floor_ft[0] - drawn.floor_ft)[:, None]
    moved = drawn._replace(
        position_nm=drawn.position_nm + centres_nm[:, None],
        waypoints_nm=drawn.waypoints_nm + centres_nm[:, None, None],
        altitude_ft=drawn.altitude_ft + lift_ft,
        exit_level_ft=drawn.exit_level_ft + lift_ft,
        cleared_level_ft=drawn.cleared_level_ft + lift_ft,
        floor_ft=jnp.zeros_like(drawn.altitude_ft),  # set below
        ceiling_ft=jnp.zeros_like(drawn.altitude_ft),
    )
    flights = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[2:]), moved)
    return take(flights, jnp.argsort(flights.entry_time_s))._replace(
        floor_ft=drawn.floor_ft[0], ceiling_ft=(drawn.ceiling_ft + lift_ft[:, 0]).max()
    )

"""Generated instances with constraints, and of many kinds at once."""

import dataclasses
from typing import Any, NamedTuple, get_args

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig, Constraint, Team
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import Constraints, Instance
from jaxatc.allocation.outlook import forecast
from jaxatc.allocation.rules import Schedule
from jaxatc.core.types import take

CONSTRAINTS = get_args(Constraint)
LINKS_PER_TASK = 0.3, 3.0  # an instance draws its mean from this range
# A window reaches this share of the forecast makespan to each side of a task's own moment.
WINDOW = 0.05, 0.5
LATEST_AVAILABLE = 0.3  # as a share of the same


class Kind(NamedTuple):
    weight: float  # large instances take more decisions, so they are drawn less often
    # Stretches time, which the planner cannot see, so that every kind's rewards vary about as much.
    stretch: float
    team: Team
    agents: tuple[int, int]
    tasks: tuple[int, int]
    skills: tuple[int, int] = 4, 5
    species_size: int = 3
    odds: tuple[float, ...] = (0.08, 0.08, 0.1, 0.08, 0.08)  # of each of `CONSTRAINTS`


KINDS = [
    Kind(34, 1.0, "generalists", (10, 15), (8, 14)),
    Kind(22, 1.2, "specialists", (12, 15), (14, 22)),
    Kind(2, 1.0, "generalists", (16, 20), (40, 64)),
    Kind(5, 2.0, "identical", (12, 20), (25, 60)),
    Kind(25, 0.8, "couriers", (2, 8), (30, 64), odds=(0.02, 0.02, 0.03, 0.03, 0.03)),
    Kind(14, 0.5, "crew", (3, 6), (6, 14), (2, 4), 1, (0.7, 0.15, 0.2, 0.15, 0.5)),
    Kind(3, 1.2, "office", (8, 20), (14, 26), (3, 4), 1, (0.9, 0.1, 0.15, 0.1, 0)),
]
DEADLINE_STRETCH = 0.4  # lateness would otherwise drown what the other instances teach


def draw_instance(key: PRNGKeyArray, config: AllocationConfig) -> Instance:
    """As `config` asks, padded to its sizes."""
    if config.mixed:
        return _mixed(key, config)
    instance = generate(key, config)
    if not config.constraints:
        return instance
    has: dict[str, ArrayLike] = {name: name in config.constraints for name in CONSTRAINTS}
    return _constrained(jax.random.fold_in(key, 1), instance, has)


def _mixed(key: PRNGKeyArray, config: AllocationConfig) -> Instance:
    kind_key, instance_key, map_key, has_key, bounds_key = jax.random.split(key, 5)
    drawn = [generate(instance_key, _config_of(kind, config)) for kind in KINDS]
    sizes = jax.eval_shape(lambda: generate(key, config))

    def stacked(size: jax.ShapeDtypeStruct, *leaves: Array) -> Array:
        extra = [[(0, a - b) for a, b in zip(size.shape, x.shape, strict=True)] for x in leaves]
        return jnp.stack(list(map(jnp.pad, leaves, extra)))

    weights = jnp.array([kind.weight for kind in KINDS], jnp.float32)
    kind = jax.random.categorical(kind_key, jnp.log(weights))
    instance = take(jax.tree.map(stacked, sizes, *drawn), kind)
    odds = jnp.array([kind.odds for kind in KINDS], jnp.float32)[kind]
    has: dict[str, ArrayLike] = dict(
        zip(CONSTRAINTS, jax.random.bernoulli(has_key, odds), strict=True)
    )
    stretch = jnp.array([kind.stretch for kind in KINDS], jnp.float32)[kind]
    stretch *= jnp.where(has["deadline"], DEADLINE_STRETCH, 1.0)
    speed = jnp.full_like(instance.speed, instance.speed[0] / stretch)
    instance = instance._replace(speed=speed, duration=stretch * instance.duration)
    return _constrained(bounds_key, _uneven(map_key, instance), has)


def _config_of(kind: Kind, most: AllocationConfig) -> AllocationConfig:
    sizes: dict[str, Any] = {}
    for name in ("agents", "tasks", "skills"):
        low, high = (min(size, getattr(most, name)) for size in getattr(kind, name))
        sizes |= {f"min_{name}": low, name: high}
    return dataclasses.replace(most, teams=(kind.team,), species_size=kind.species_size, **sizes)


def _uneven(key: PRNGKeyArray, instance: Instance) -> Instance:
    """One map in three is oblong, and one in three is crowded in its middle."""
    shape, stretch = jax.random.uniform(key, (2,))
    width = instance.position.max()

    def moved(places: Float[Array, "n 2"]) -> Array:
        offset = places - width / 2
        oblong = offset * jnp.array([1 + stretch / 2, 1 - stretch / 3])
        crowded = offset * (0.4 + 2 * jnp.abs(offset) / jnp.maximum(width, 1))
        return jnp.where(shape < 1 / 3, oblong, jnp.where(shape < 2 / 3, crowded, offset))

    return instance._replace(home=moved(instance.home), position=moved(instance.position))


def _constrained(key: PRNGKeyArray, instance: Instance, has: dict[str, ArrayLike]) -> Instance:
    """Each task has a moment, which orders the links and centres its window.

    So there is no cycle, and windows agree with the order. Not every deadline can be kept.
    """
    keys = iter(jax.random.split(key, 8))

    def uniform(shape: tuple[int, ...], low: ArrayLike = 0.0, high: ArrayLike = 1.0) -> Array:
        return jax.random.uniform(next(keys), shape, minval=low, maxval=high)

    tasks, agents, unit = instance.task_present, instance.agent_present, instance.time_unit()
    length = forecast(instance, Schedule.empty(instance), unit)
    moment = uniform(tasks.shape)
    link_odds = 2 * uniform((), *LINKS_PER_TASK) / tasks.sum()
    linked = (uniform(tasks.shape * 2) < link_odds) & (moment[:, None] > moment)
    before, behind = uniform((2, len(tasks)), *WINDOW)
    has_release, has_deadline = (uniform((2, len(tasks))) < uniform((), 0.3)) & tasks
    latest_end = length * (moment + behind) + instance.duration + unit / 2
    places = instance.position
    corners = places.min(0, where=tasks[:, None], initial=jnp.inf), places.max(0)
    wait = jnp.maximum(uniform(agents.shape, -LATEST_AVAILABLE, LATEST_AVAILABLE), 0)
    bounds = Constraints(
        after=linked & tasks[:, None] & tasks & has["after"],
        release=length * jnp.maximum(moment - before, 0) * (has_release & has["release"]),
        deadline=jnp.where(has_deadline & has["deadline"], latest_end, jnp.inf),
        available_from=length * wait * (agents & has["available_from"]),
        end=jnp.where((agents & has["end"])[:, None], uniform((2,), *corners), instance.home),
    )
    return instance._replace(constraints=bounds)

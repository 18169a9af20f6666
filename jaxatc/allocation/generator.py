"""Random instances in the unit square."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Int, PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.instance import Instance
from jaxatc.core.platforms import repeat_while
from jaxatc.core.types import take

SPEED = 0.2
MAX_DURATION = 5.0
MAX_TEAM_DRAWS = 16
COURIERS_MAP = 5.0  # so wide that a hop takes about as long as the other teams' tasks


class _Team(NamedTuple):
    species: Int[Array, " agents"]  # a species shares a depot
    skill_bits: Int[Array, " agents"]
    skills: Int[Array, ""]
    max_requirement: Int[Array, ""]
    map_width: ArrayLike = 1.0
    max_duration: ArrayLike = MAX_DURATION


def generate(key: PRNGKeyArray, config: AllocationConfig) -> Instance:
    """An instance that its team can cover, padded to the sizes in `config`."""
    size_key, kind_key, team_key, need_key, place_key = jax.random.split(key, 5)
    most = (config.agents, config.tasks, config.skills)
    least = (config.min_agents, config.min_tasks, config.min_skills)
    low = jnp.array([low or high for low, high in zip(least, most, strict=True)])
    agents, tasks, skills = jax.random.randint(size_key, (3,), low, jnp.array(most) + 1)

    present = jnp.arange(config.agents) < agents
    species = jnp.minimum(jnp.arange(config.agents), agents - 1) // config.species_size
    teams = {name: _TEAMS[name](team_key, species, skills, config.skills) for name in config.teams}
    stacked = jax.tree.map(lambda *leaves: jnp.stack(leaves), *map(teams.get, config.teams))
    team = take(stacked, jax.random.randint(kind_key, (), 0, len(config.teams)))
    capabilities = _digits(team.skill_bits, 2, config.skills) * present[:, None]

    # Every requirement vector but zero is equally likely.
    base = team.max_requirement + 1
    codes = jax.random.randint(need_key, (config.tasks,), 1, base**team.skills)
    requirements = jnp.minimum(_digits(codes, base, config.skills), capabilities.sum(0))
    requirements *= (jnp.arange(config.tasks) < tasks)[:, None]

    draws = jax.random.uniform(place_key, (config.tasks + config.agents, 3))
    places = team.map_width * draws[:, :2]
    return Instance(
        home=places[config.tasks + team.species],
        speed=jnp.full(config.agents, SPEED, jnp.float32),
        capabilities=capabilities.astype(jnp.float32),
        position=places[: config.tasks],
        requirements=requirements.astype(jnp.float32),
        duration=team.max_duration * draws[: config.tasks, 2],
    )


def _digits(numbers: Int[Array, " n"], base: Array | int, count: int) -> Int[Array, "n count"]:
    return numbers[:, None] // base ** jnp.arange(count) % base


def _generalists(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """Distinct skill sets (while there are enough) that together hold every skill."""
    every_skill = 2**skills - 1

    def draw(attempt: Array) -> Array:
        draws = jax.random.uniform(jax.random.fold_in(key, attempt), (2**width - 1,))
        shuffled = jnp.argsort(jnp.where(jnp.arange(len(draws)) < every_skill, draws, 2.0))
        return 1 + shuffled[species % every_skill]

    def missing(skill_bits: Array) -> Array:
        return every_skill - jnp.bitwise_or.reduce(skill_bits)

    _, skill_bits = repeat_while(
        lambda carry: missing(carry[1]) > 0,
        lambda carry: (carry[0] + 1, draw(carry[0])),
        (jnp.int32(0), jnp.zeros_like(species)),
        MAX_TEAM_DRAWS,
    )
    # A few species seldom hold many skills by chance, so the first takes on those left over.
    skill_bits += (species == 0) * missing(skill_bits)
    return _Team(species, skill_bits, skills, jnp.int32(2))


def _specialists(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """One skill a species, as in HeteroMRTA."""
    skills = jnp.minimum(skills, species.max() + 1)
    return _Team(species, 2 ** (species % skills), skills, jnp.int32(1))


def _identical(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """One depot, one skill and up to five agents a task, as in DCMRTA."""
    return _Team(jnp.zeros_like(species), jnp.ones_like(species), jnp.int32(1), jnp.int32(5))


def _couriers(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """Routing alone: one depot, one agent a task, and no durations."""
    team = _identical(key, species, skills, width)
    return team._replace(max_requirement=jnp.int32(1), map_width=COURIERS_MAP, max_duration=0.0)


def _crew(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """Generalists at one depot, who are asked for each skill at most once."""
    team = _generalists(key, species, skills, width)
    return team._replace(species=jnp.zeros_like(species), max_requirement=jnp.int32(1))


def _office(key: PRNGKeyArray, species: Array, skills: Array, width: int) -> _Team:
    """Scheduling alone: generalists with no travel, who are asked for more."""
    team = _generalists(key, species, skills, width)
    return team._replace(max_requirement=jnp.int32(4), map_width=0.0)


_TEAMS = {
    "generalists": _generalists,
    "specialists": _specialists,
    "identical": _identical,
    "couriers": _couriers,
    "crew": _crew,
    "office": _office,
}

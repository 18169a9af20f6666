"""A team and its tasks."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

PerAgent = Float[Array, " agents"]
PerTask = Float[Array, " tasks"]
PerPair = Float[Array, "tasks agents"]
Coalitions = Bool[Array, "tasks agents"]

TINY = 1e-9
# A requirement is met when less than this share of it is left, so that ten times 0.1 make 1.
COVER_TOLERANCE = 1e-6
# The most that adding one agent's skill in float32 can be off by, as a share of the requirement.
ROUNDING_PER_AGENT = 2.0**-23


class Constraints(NamedTuple):
    """An instance has all of them or none. One that does not bind is 0, or as noted."""

    after: Bool[Array, "tasks tasks"]  # [task, one that must have ended before it starts]
    release: PerTask  # the earliest start
    deadline: PerTask  # the latest end, or infinity
    available_from: PerAgent
    end: Float[Array, "agents 2"]  # where it finishes, or its home


class Instance(NamedTuple):
    """Padding is zeros: an agent with no skill, a task that needs none, a skill nobody needs."""

    home: Float[Array, "agents 2"]
    speed: PerAgent
    capabilities: Float[Array, "agents skills"]
    position: Float[Array, "tasks 2"]
    requirements: Float[Array, "tasks skills"]
    duration: PerTask
    constraints: Constraints | None = None

    @property
    def end(self) -> Float[Array, "agents 2"]:
        return self.home if self.constraints is None else self.constraints.end

    @property
    def agent_present(self) -> Bool[Array, " agents"]:
        return (self.capabilities > 0).any(-1)

    @property
    def task_present(self) -> Bool[Array, " tasks"]:
        return (self.requirements > 0).any(-1)

    @property
    def tolerance(self) -> Float[Array, "tasks skills"]:
        return COVER_TOLERANCE * self.requirements

    def travel_times(self, location: Float[Array, "agents 2"]) -> PerPair:
        """How long each agent takes from its `location` to each task."""
        return distance(self.position[:, None], location) / self.speed

    def typical_speed(self) -> Float[Array, ""]:
        """A geometric mean, so that one very slow or very fast agent does not set the scale."""
        return jnp.exp(jnp.log(self.speed).mean(where=self.agent_present))

    def time_unit(self) -> Float[Array, ""]:
        """A typical trip plus a typical task. Times divided by it are free of the user's units."""
        pairs = self.task_present[:, None] & self.agent_present
        trips = distance(self.position[:, None], self.home) / self.typical_speed()
        times = trips + self.duration[:, None]
        return jnp.maximum(times.mean(where=pairs), TINY)


def constraints_of(instance: Instance) -> Constraints:
    """Its own, or ones that do not bind. For an instance on the host."""
    tasks, agents = np.zeros(len(instance.duration)), np.zeros(len(instance.speed))
    free: Any = np.zeros(tasks.shape * 2, bool), tasks, tasks + np.inf, agents, instance.home
    return instance.constraints or Constraints(*free)


def binding_constraints(instance: Instance) -> list[str]:
    """The names of those that a plan must heed. For an instance on the host."""
    free = constraints_of(instance._replace(constraints=None))
    pairs = zip(Constraints._fields, constraints_of(instance), free, strict=True)
    return [name for name, own, loose in pairs if not np.array_equal(own, loose)]


def over_skills(a: Float[Array, "m skills"], b: Float[Array, "n skills"]) -> Float[Array, "m n"]:
    """a b^T. Written out for few skills, since a CPU pays dearly for each small product."""
    if a.shape[1] > 8:
        return a @ b.T
    return sum((x[:, None] * y for x, y in zip(a.T[1:], b.T[1:], strict=True)), a[:, :1] * b[:, 0])


def distance(a: Float[Array, "... 2"], b: Float[Array, "... 2"]) -> Float[Array, "..."]:
    # Written out, since reducing an axis of two does not vectorise on a CPU.
    return jnp.sqrt((a[..., 0] - b[..., 0]) ** 2 + (a[..., 1] - b[..., 1]) ** 2)

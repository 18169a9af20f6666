"""Users' instances as the fixed-shape float32 arrays that compiled code takes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jaxatc.allocation.instance import ROUNDING_PER_AGENT, Constraints, Instance

# Up to this many agents or tasks, padding costs less than another program. XLA would also turn a
# loop over a tiny instance into one CPU kernel, which cannot hold a barrier.
SMALL = 8


class Size(NamedTuple):
    agents: int
    tasks: int
    skills: int

    @classmethod
    def of(cls, instance: Instance) -> "Size":
        return cls(len(instance.speed), *instance.requirements.shape)

    def __str__(self) -> str:
        return f"{self.agents} agents, {self.tasks} tasks and {self.skills} skills"


def shared_sizes(instances: Sequence[Instance]) -> list[Size]:
    """Sizes within a factor of two are padded to one, so a mixed file compiles only a few times."""
    sizes = np.array([Size.of(instance) for instance in instances])
    sizes[:, :2] = np.maximum(sizes[:, :2], SMALL)
    _, classes = np.unique(np.ceil(np.log2(sizes[:, :2])), axis=0, return_inverse=True)
    largest = [Size(*sizes[classes == index].max(0)) for index in range(classes.max() + 1)]
    return [largest[index] for index in classes]


def centred(instance: Instance) -> Instance:
    """Float32 would blur a small site that is far from the origin, as on a national grid."""
    centre = np.mean(instance.position, axis=0)
    moved = instance._replace(home=instance.home - centre, position=instance.position - centre)
    if (bounds := instance.constraints) is None:
        return moved
    first = bounds.available_from.min()  # and so would a late start blur its times
    bounds = bounds._replace(
        release=(bounds.release - first).clip(0),
        deadline=bounds.deadline - first,
        available_from=bounds.available_from - first,
        end=bounds.end - centre,
    )
    return moved._replace(constraints=bounds)


def with_rounding_slack(instance: Instance) -> Instance:
    """Ask for a little less of each skill whose sums float32 rounds, so the team can cover it."""
    amounts = np.vstack([instance.capabilities, instance.requirements])
    exact = (amounts % 1 == 0).all(0) & (amounts.sum(0) < 2**24)
    slack = np.where(exact, 0, len(instance.speed) * ROUNDING_PER_AGENT)
    return instance._replace(requirements=instance.requirements * (1 - slack))


def pad(instance: Instance, size: Size) -> Instance:
    agents, tasks, skills = size

    def grown(array: Any, *shape: int, like_the_last: bool = False) -> Any:
        extra = [(0, size - now) for size, now in zip(shape, array.shape, strict=True)]
        padded = np.pad(array, extra, "edge") if like_the_last else np.pad(array, extra)
        return padded.astype(np.float32)

    if bounds := instance.constraints:
        bounds = Constraints(
            after=grown(bounds.after, tasks, tasks) > 0,
            release=grown(bounds.release, tasks),
            deadline=grown(bounds.deadline, tasks, like_the_last=True),
            available_from=grown(bounds.available_from, agents),
            end=grown(bounds.end, agents, 2, like_the_last=True),
        )
    return Instance(
        home=grown(instance.home, agents, 2, like_the_last=True),
        speed=grown(instance.speed, agents, like_the_last=True),
        capabilities=grown(instance.capabilities, agents, skills),
        position=grown(instance.position, tasks, 2, like_the_last=True),
        requirements=grown(instance.requirements, tasks, skills),
        duration=grown(instance.duration, tasks),
        constraints=bounds,
    )

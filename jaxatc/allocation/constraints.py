"""What precedence and time windows ask of a plan that is being made."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.instance import Constraints, Instance, PerTask
from jaxatc.core.platforms import repeat_while

# A deadline begins to count when there are this many time units to spare. From there on a task
# counts as sooner, by this share of the time that passes.
URGENT_WITHIN, URGENCY_RATE = 2.0, 0.5


class Progress(NamedTuple):
    ready: PerTask  # its release, or the end of a planned task that it comes after
    awaited: Int[Array, " tasks"]  # how many of those are not planned yet
    tail: PerTask  # the longest chain of durations after it
    due: PerTask  # the latest start that keeps its own deadline and those after it
    followers: Int[Array, " tasks"]
    used: Bool[Array, " agents"]
    lateness: Float[Array, ""]

    @classmethod
    def begin(cls, instance: Instance, bounds: Constraints) -> "Progress":
        duration, follows = instance.duration, bounds.after

        def one_task_further(carry: tuple[Array, Array, Array]) -> tuple[Array, Array, Array]:
            tail, due, _ = carry
            longer = jnp.where(follows, (tail + duration)[:, None], 0.0).max(0)
            end_by = jnp.where(follows, due[:, None], jnp.inf).min(0)
            sooner = jnp.minimum(bounds.deadline, end_by) - duration
            return longer, sooner, ((longer > tail) | (sooner < due)).any()

        alone = jnp.zeros_like(duration), bounds.deadline - duration, follows.any()
        tail, due, _ = repeat_while(lambda carry: carry[2], one_task_further, alone, len(duration))
        awaited, followers = follows.sum(1, jnp.int32), follows.sum(0, jnp.int32)
        unused = jnp.zeros(len(instance.speed), bool)
        return cls(bounds.release, awaited, tail, due, followers, unused, jnp.float32(0))

    def with_task(self, bounds: Constraints, task: Array, end: Array) -> "Progress":
        follows = bounds.after[:, task]
        return self._replace(
            ready=jnp.where(follows, jnp.maximum(self.ready, end), self.ready),
            awaited=self.awaited - follows,
            lateness=self.lateness + jnp.maximum(end - bounds.deadline[task], 0),
        )

    def divided_by(self, unit: Array) -> "Progress":
        return self._replace(ready=self.ready / unit, tail=self.tail / unit, due=self.due / unit)

    def of_tasks(self, tasks: Int[Array, " listed"]) -> "Progress":
        names = ("ready", "awaited", "tail", "due", "followers")
        return self._replace(**{name: getattr(self, name)[tasks] for name in names})

    def urgency(self, start: PerTask) -> PerTask:
        """In time units. It is 0 without a deadline."""
        return URGENCY_RATE * (URGENT_WITHIN - jnp.clip(self.due - start, 0, URGENT_WITHIN))

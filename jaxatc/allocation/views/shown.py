"""A plan with all that its page and its pictures show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.instance import constraints_of
from jaxatc.allocation.planners.timetable import Timetable


class Change(NamedTuple):
    """A moment when the plan was made again."""

    at: float
    failed: list[int]  # at that moment
    before: Timetable
    after: Timetable

    @property
    def running(self) -> list[int]:
        return np.flatnonzero((self.before.start < self.at) & (self.at < self.before.end)).tolist()

    @property
    def restarted(self) -> list[int]:
        return [task for task in self.running if self.after.start[task] >= self.at]

    @property
    def added(self) -> range:
        return range(len(self.before.start), len(self.after.start))


@dataclass(frozen=True)
class ShownPlan:
    named: NamedInstance
    times: Timetable
    policy: str = ""
    finished_by_greedy: bool = False
    changes: Sequence[Change] = ()

    @property
    def bounds(self) -> Any:
        return constraints_of(self.named.instance)

    @property
    def failed_at(self) -> dict[int, float]:
        return {agent: change.at for change in self.changes for agent in change.failed}

    def earlier(self, task: int) -> list[int]:
        """The tasks that it must follow."""
        return np.flatnonzero(self.bounds.after[task]).tolist()

    def constrained(self) -> list[int]:
        """The tasks with a time window or a place in an order, the first to start first."""
        bounds = self.bounds
        linked = bounds.after.any(0) | bounds.after.any(1)
        bound = linked | (bounds.release > 0) | np.isfinite(bounds.deadline)
        return [task for task in self.by_start() if bound[task]]

    def by_start(self) -> list[int]:
        return np.argsort(self.times.start, kind="stable").tolist()


def crew(times: Timetable, task: int) -> list[int]:
    return np.flatnonzero(~np.isnan(times.arrival[task])).tolist()

"""Planning one site, and planning it again when things change."""

import dataclasses
import itertools
import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from jaxatc.allocation import plans
from jaxatc.allocation.files.entries import AGENT, number, shown
from jaxatc.allocation.files.instances import NamedInstance, assemble
from jaxatc.allocation.files.precedence import Names
from jaxatc.allocation.files.reading import read_instances, read_tasks
from jaxatc.allocation.planners.planner import Planned
from jaxatc.allocation.problem import ALLOCATION
from jaxatc.allocation.sources import InstanceSource
from jaxatc.allocation.views.shown import Change
from jaxatc.allocation.views.stops import stops
from jaxatc.api.arguments import Instances, OnePolicy, named_policies
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, checked
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.core.writing import write_whole
from jaxatc.planning.files import FORMAT_VERSION, Stage, read_plan, timetables
from jaxatc.planning.remainder import Remainder
from jaxatc.problem.metrics import counted
from jaxatc.runs.candidates import candidates

log = logging.getLogger(__name__)

MOST_NAMED = 10


@dataclasses.dataclass(frozen=True, repr=False, eq=False)
class Plan:
    """Who does which task, and when. It comes from `plan`, `replan` or `load_plan`.

    A notebook shows it inline. Agents and tasks are numbered from 0, as they were listed.

    Example:
        >>> import jaxatc
        >>> rover = {"start": [0, 0], "speed": 1, "capabilities": [1]}
        >>> dig = {"position": [3, 4], "duration": 2, "requirements": [1], "deadline": 6}
        >>> jaxatc.plan({"agents": [rover], "tasks": [dig]}, "greedy")
        <Plan: 1 agent, 1 task, makespan 12. Late: 'task 0' by 1>
    """

    _named: NamedInstance
    _planned: Planned
    _stages: list[Stage]
    _policy: Any
    _settings: Settings

    @property
    def makespan(self) -> float:
        """When the last agent that has not failed is at its end."""
        return self._planned.timetable.makespan

    @property
    def routes(self) -> list[list[int]]:
        """Each agent's tasks, in order."""
        return [list(route) for route in self._planned.timetable.routes]

    @property
    def start_times(self) -> list[float]:
        """When each task starts."""
        return self._planned.timetable.start.tolist()

    @property
    def late(self) -> list[int]:
        """The tasks that end after their deadline."""
        return self._planned.timetable.late

    @property
    def failed(self) -> list[int]:
        """The agents that have failed so far."""
        return list(self._stages[-1].failed)

    def to_frame(self) -> pd.DataFrame:
        """The timetable.

        Returns:
            A row for each agent's visit to a task, with the `agent` and `task`, their names, and
            the `arrival`, `start` and `end`. With deadlines, also the `deadline` and `lateness`.
        """
        return stops(self._named, self._planned.timetable)

    @checked
    def replan(
        self,
        at: float,
        failed: Any = (),
        add: Any = (),
        *,
        policy: OnePolicy | None = None,
        samples: int | None = None,
        search: bool | None = None,
        seconds: float | None = None,
        iterations: int | None = None,
    ) -> "Plan":
        """Plan again from a moment, up to which all went as planned.

        Tasks that have ended stay done. A running task goes on if its surviving members cover it,
        and otherwise starts again. Each agent sets off from where it is, once it is free. If the
        routes in force still do every task, they stay unless the new ones are better.

        Args:
            at: That moment. It cannot be before the last time that this plan was made again.
            failed: The agents that stop for good then, by name or index.
            add: New tasks, as dicts, a DataFrame or a path. They may come `after` any task.
            policy: As for `plan`, and so are the rest. Each is by default as it was last time.

        Returns:
            A new plan of all the tasks, the added ones last.
        """
        at, last = number("at is", float(at), 0), self._stages[-1]
        if at < last.at:
            raise InputError(f"This plan was made at {last.at:g}. Give that time or a later one.")
        agents = Names(AGENT.kind, self._named.agents)
        each = [*failed] if isinstance(failed, set) else () if failed is None else failed
        plain = (
            one.item() if isinstance(one, np.generic) else one
            for one in np.array(each, object).flat
        )
        lost = {agents.index("failed has", one, numbers_are_names=True) for one in plain}
        lost_by_now, named = sorted(lost | {*last.failed}), self._with_tasks(add)
        before = self._planned.timetable
        remainder = Remainder.of(named, before, at, lost_by_now, len(named.tasks))

        if not (policy or self._policy):
            log.warning("This plan was made by a function, which is not saved. Using pretrained.")
        policy = policy or self._policy or "pretrained"
        asked = _settings(samples=samples, search=search, seconds=seconds, iterations=iterations)
        settings = _amended(self._settings, asked, policy)
        rest = _rest(remainder, before.routes, policy, settings)
        if not len(remainder.tasks):  # so these were neither used nor checked
            policy, settings = self._policy, self._settings
        times = remainder.joined(rest.timetable)
        stage = Stage(at=at, failed=lost_by_now, tasks=len(named.tasks), routes=times.routes)
        planned = rest._replace(timetable=times)
        return _announced(Plan(named, planned, [*self._stages, stage], policy, settings))

    def _with_tasks(self, add: Any) -> NamedInstance:
        named = self._named
        if add is None or (isinstance(add, list | tuple | pd.DataFrame) and not len(add)):
            return named
        (agents, tasks), given = named.entries(), Path(add) if isinstance(add, str) else add
        source = str(given) if isinstance(given, Path) else "add"
        added = [task._replace(numbers_are_names=True) for task in read_tasks(given, named)]
        return assemble(source, named.name, agents, tasks + added, named.skills)

    def save(self, path: str | Path) -> None:
        """Write it to a file.

        Args:
            path: Its suffix names the form. `load_plan` reads .json back. The others are those of
                a replay: .html, .csv, .gif, .png, .svg and .pdf.
        """
        check_destination(path := Path(path))
        if path.suffix.lower() != ".json":
            return self._view().save(path)
        policy = self._policy and named_policies([self._policy])[0][1]
        stored = {
            "format_version": FORMAT_VERSION,
            "policy": policy if isinstance(policy, str) else None,
            "planning": self._settings,
            "stages": [stage.model_dump() for stage in self._stages],
            "instance": self._named.as_document(),
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, (json.dumps(self.result() | stored) + "\n").encode())

    def result(self) -> dict[str, Any]:
        """What `jaxatc plan --json` prints.

        Returns:
            The keys of a plan in `jaxatc evaluate --json`, and the agents that have `failed`.
        """
        return {"name": self._named.name, **plans.as_result(self._planned), "failed": self.failed}

    def summary(self) -> str:
        """Its size, its makespan and its late tasks.

        Returns:
            A line of text.
        """
        named, lateness = self._named, self._planned.timetable.lateness
        lost = f" ({len(self.failed)} failed)" if self.failed else ""
        sizes = f"{counted(len(named.agents), 'agent')}{lost}, {counted(len(named.tasks), 'task')}"
        late = [f"{shown(named.tasks[task])} by {lateness[task]:.4g}" for task in self.late]
        late[MOST_NAMED:] = [f"{len(late) - MOST_NAMED} more"] * (len(late) > MOST_NAMED)
        return f"{sizes}, makespan {self.makespan:.6g}" + f". Late: {', '.join(late)}" * bool(late)

    def _view(self) -> Any:
        from jaxatc.allocation.views.replay import PlanReplay  # Matplotlib is slow to import

        policy = named_policies([self._policy])[0][0] if self._policy else ""
        own = plans.Plans([self._named], [self._planned])
        return PlanReplay(self._named.name, [(policy, own)], 1, self._changes())

    def _changes(self) -> list[Change]:
        """Only decisions are kept, so the times of the earlier plans are worked out again."""
        timed = zip(self._stages, timetables(self._named, self._stages), strict=True)
        return [
            Change(stage.at, sorted({*stage.failed} - {*last.failed}), before, after)
            for (last, before), (stage, after) in itertools.pairwise(timed)
        ]

    def __repr__(self) -> str:
        return f"<Plan: {self.summary()}>"

    def _repr_html_(self) -> str:
        return self._view()._repr_html_()


@checked
def plan(
    instance: Instances,
    policy: OnePolicy = "pretrained",
    samples: int | None = None,
    search: bool = False,
    *,
    seconds: float | None = None,
    iterations: int | None = None,
    seed: int = 0,
) -> Plan:
    """Plan one site. Of two plans the less late is better, and then the shorter.

    Args:
        instance: Its agents and tasks: a dict as in JSON, a DataFrame or a path.
        policy: "pretrained", "greedy", "cpsat", a run or its directory, or a function.
        samples: Keep the best of this many rollouts. By default, make one pass.
        search: Whether to improve that plan by large-neighbourhood search.
        seconds: The time for the search or for "cpsat". The default is 2.
        iterations: Search for this many iterations instead, so that the result can be repeated.
        seed: For the samples and the search.

    Returns:
        The plan. A late task is also warned of.

    Example:
        >>> import jaxatc
        >>> rovers = [{"start": [x, 0], "speed": 1, "capabilities": [1]} for x in (0, 10)]
        >>> dig = {"name": "dig", "position": [1, 0], "duration": 4, "requirements": [1]}
        >>> first = jaxatc.plan({"agents": rovers, "tasks": [dig]}, "greedy")
        >>> first.routes, first.makespan
        ([[0], []], 6.0)
        >>> second = first.replan(at=2, failed=[0])
        >>> second.routes, second.start_times
        ([[], [0]], [11.0])
    """
    named, *others = read_instances(Path(instance) if isinstance(instance, str) else instance)
    if others:
        raise InputError(f"That holds {1 + len(others)} instances. Give one, or use evaluate.")
    settings = _settings(samples=samples, search=search, seconds=seconds, iterations=iterations)
    settings |= {"evaluation.seed": int(seed)}
    planned = _planned(named, policy, settings)
    stage = Stage(at=0.0, failed=[], tasks=len(named.tasks), routes=planned.timetable.routes)
    return _announced(Plan(named, planned, [stage], policy, settings))


@checked
def load_plan(path: str | Path) -> Plan:
    """Read a plan back.

    Args:
        path: A .json file from `Plan.save`, or from `jaxatc plan --out`.

    Returns:
        The plan, checked against its instance.

    Example:
        >>> import tempfile, jaxatc
        >>> rover = {"start": [0, 0], "speed": 1, "capabilities": [1]}
        >>> dig = {"position": [3, 4], "duration": 2, "requirements": [1]}
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     jaxatc.plan({"agents": [rover], "tasks": [dig]}, "greedy").save(f"{folder}/a.json")
        ...     jaxatc.load_plan(f"{folder}/a.json").start_times
        [5.0]
    """
    return Plan(*read_plan(Path(path)))


def check_destination(path: Path) -> None:
    if path.suffix.lower() != ".json":
        from jaxatc.allocation.views import replay

        replay.check_destination(path, ".json")


def _settings(**given: Any) -> dict[str, Any]:
    given |= {"search": True} if given["iterations"] else {}
    return {f"planning.{k}": np.asarray(v).item() for k, v in given.items() if v is not None}


def _amended(last: Settings, asked: Settings, policy: Any) -> Settings:
    """The last budget stays, unless another is given or nothing could spend it."""
    budgets, solves = {"planning.seconds", "planning.iterations"}, policy == plans.SOLVER
    searches = {**last, **asked}.get("planning.search")
    spendable = {"planning.seconds"} if solves else budgets if searches else set()
    dropped = budgets if budgets & asked.keys() else budgets - spendable
    return {**{key: value for key, value in last.items() if key not in dropped}, **asked}


def _rest(
    remainder: Remainder, routes: list[list[int]], policy: Any, settings: Settings
) -> Planned:
    """The routes in force stay if they still do all that is left, and no new plan is better."""
    if not len(remainder.tasks):
        return Planned(remainder.along(routes), 0.0, False)
    fresh = _planned(remainder.left, policy, settings)
    try:
        kept = remainder.along(routes)
    except ValueError:
        return fresh
    return fresh if fresh.timetable.rank < kept.rank else fresh._replace(timetable=kept)


def _planned(named: NamedInstance, policy: Any, settings: Settings) -> Planned:
    prefer_side_by_side()
    source = InstanceSource.of(ALLOCATION, [named], None)
    (candidate,) = candidates(named_policies([policy]), source, settings, {})
    return plans.plan_instances(candidate).planned[0]


def _announced(found: Plan) -> Plan:
    if found.late:
        log.warning("Not every deadline is kept: %s.", found.summary())
    return found

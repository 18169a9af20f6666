"""A plan as a JSON file that can be planned again.

It keeps each decision, and reading works out every time afresh. So an edited file is still a true
plan, or is refused.
"""

import itertools
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import pydantic

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.files.instances_json import from_document, parse
from jaxatc.allocation.instance import constraints_of
from jaxatc.allocation.planners.planner import Planned
from jaxatc.allocation.planners.timetable import Timetable
from jaxatc.core.errors import InputError
from jaxatc.planning.remainder import Remainder, before_any_plan

FORMAT_VERSION = 1


class Stage(pydantic.BaseModel, frozen=True, strict=True):
    """The first plan, or one that was made again."""

    at: Annotated[float, pydantic.Field(ge=0, allow_inf_nan=False)]
    failed: list[pydantic.NonNegativeInt]  # by then
    tasks: pydantic.PositiveInt  # how many were known
    routes: list[list[pydantic.NonNegativeInt]]


class _Document(pydantic.BaseModel, strict=True):
    format_version: int
    policy: str | None
    planning: dict[str, Any]
    instance: dict[str, Any]
    stages: Annotated[list[Stage], pydantic.Field(min_length=1)]
    routes: list[list[int]]
    finished_by_greedy: bool = False


class StoredPlan(NamedTuple):
    named: NamedInstance
    planned: Planned
    stages: list[Stage]
    policy: str | None
    planning: dict[str, Any]


def read_plan(path: Path) -> StoredPlan:
    content = parse(path)
    version = content.get("format_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(f"{path} has format {version}, which needs a newer jaxatc. Upgrade it.")
    try:
        document = _Document.model_validate(content)
    except pydantic.ValidationError as error:
        place = ".".join(map(str, error.errors()[0]["loc"]))[:60] or "its top level"
        raise InputError(
            f"{path} is not a saved plan: {place} is wrong or missing. "
            "Make one with `jaxatc plan FILE --out plan.json`."
        ) from None
    named = from_document([document.instance], path)[0]
    try:
        _check(named, document.stages, document.routes)
        times = timetables(named, document.stages)[-1]
    except ValueError as error:
        raise InputError(f"{path} is damaged or was edited. {error}") from None
    planned = Planned(times, 0.0, False, document.finished_by_greedy)
    return StoredPlan(named, planned, document.stages, document.policy, document.planning)


def timetables(named: NamedInstance, stages: list[Stage]) -> list[Timetable]:
    """Of each stage. Raises ValueError if one could not be followed."""
    times, found = before_any_plan(named.instance), []
    for index, stage in enumerate(stages):
        remainder = Remainder.of(named, times, stage.at, stage.failed, stage.tasks)
        times = remainder.joined(remainder.along(stage.routes))
        if times.routes != stage.routes:
            raise ValueError(f"Stage {index} changes what was done by then.")
        found.append(times)
    return found


def _check(named: NamedInstance, stages: list[Stage], routes: list[list[int]]) -> None:
    agents, after = len(named.agents), constraints_of(named.instance).after
    if (stages[-1].tasks, stages[-1].routes) != (len(named.tasks), routes):
        raise ValueError("Its last stage does not have its tasks and its routes.")
    for before, stage in itertools.pairwise([stages[0], *stages]):
        in_turn = before.at <= stage.at and before.tasks <= stage.tasks
        fits = len(stage.routes) == agents and max(stage.failed, default=0) < agents
        known = not after[: stage.tasks, stage.tasks :].any()
        if not (in_turn and fits and known and {*before.failed} <= {*stage.failed}):
            raise ValueError("Its stages do not fit its instance, or one another.")

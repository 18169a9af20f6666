"""Settings of the allocation problem: the `env.` keys."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from jaxatc.core.settings import Integer, Names, settings

Order = Literal["task-first", "agent-first", "simultaneous"]
Team = Literal["generalists", "specialists", "identical", "couriers", "crew", "office"]
Constraint = Literal["after", "release", "deadline", "available_from", "end"]
MAX_COUNT = 500
Count = Annotated[Integer, Field(ge=1, le=MAX_COUNT)]


@settings
class AllocationConfig:
    order: Order = "task-first"
    # Task-first: a shortlist of tasks, and features of routes and constraints.
    foresight: bool = False

    agents: Count = 12
    tasks: Count = 10
    skills: Annotated[Integer, Field(ge=1, le=8)] = 4
    # With one of these, each instance draws its own size from there up, and is padded.
    min_agents: Count | None = None
    min_tasks: Count | None = None
    min_skills: Count | None = None

    species_size: Count = 3
    # Each instance draws one entry, so repeating a name gives it more weight.
    teams: Annotated[tuple[Team, ...], Field(min_length=1), Names] = ("generalists",)
    constraints: Annotated[tuple[Constraint, ...], Names] = ()
    # In place of the above, the kinds that `pretrained` learned on, cut to the sizes above.
    mixed: bool = False

    @model_validator(mode="after")
    def _ranges_are_in_order(self) -> Self:
        for name in ("agents", "tasks", "skills"):
            if (getattr(self, f"min_{name}") or 1) > getattr(self, name):
                raise ValueError(f"min_{name} must be at most {name}, {getattr(self, name)}")
        for name in ("foresight", "constraints", "mixed"):
            if getattr(self, name) and self.order != "task-first":
                raise ValueError(f"{name} needs the task-first order, not {self.order}")
        return self

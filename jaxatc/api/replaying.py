"""A replay of either problem as one call, for scripts and notebooks."""

from pathlib import Path

from jaxatc.allocation.views.replay import PlanReplay
from jaxatc.atc.views.replay import MOST_POLICIES, Replay
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, checked
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.runs.flying import fly_policies
from jaxatc.runs.plans import plan_policies
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.sources import Source


@checked
def replay(
    *policies: str | Path,
    env: str | None = None,
    traffic: str | Path | None = None,
    settings: Settings | None = None,
    instances: str | Path | None = None,
) -> Replay | PlanReplay:
    """One scenario under each policy, or one policy's plans. `evaluation.seed` chooses which."""
    prefer_side_by_side()
    source, names = Source.either(env, traffic, instances), list(map(str, policies))
    if source.problem is ALLOCATION:
        return replay_plans(names, source, settings or {})
    if not 1 <= len(names) <= MOST_POLICIES:
        raise InputError(f"Name from 1 to {MOST_POLICIES} policies.")
    return Replay(source.name, fly_policies(names, source, settings or {}))


def replay_plans(names: list[str], source: Source, values: Settings) -> PlanReplay:
    """Of every instance in a file, or of one that is generated."""
    if len(names) != 1:
        raise InputError("A replay of allocation shows one policy. Name only one.")
    usual = {} if source.instances else {"evaluation.scenarios": 1}
    (planned,) = plan_policies(names, source, {**usual, **values})
    return PlanReplay(f"{names[0]} on {source.name}", planned)

"""Plans as files: a web page, a table or a picture."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.allocation.plans import Plans, plan_instances
from jaxatc.allocation.views.plan_figure import write_gif, write_picture
from jaxatc.allocation.views.plan_page import page
from jaxatc.allocation.views.shown import Change, ShownPlan
from jaxatc.allocation.views.stops import stops
from jaxatc.core.errors import InputError
from jaxatc.core.pages import in_a_frame
from jaxatc.core.settings import Settings
from jaxatc.core.writing import draft_of
from jaxatc.problem.metrics import counted
from jaxatc.problem.scoring import Candidate
from jaxatc.tables.cells import as_text

# The others hold every instance.
ONE_INSTANCE_SUFFIXES = (".gif", ".png", ".svg", ".pdf")
SUFFIXES = (".html", ".csv", *ONE_INSTANCE_SUFFIXES)
MOST_POLICIES = 6


@dataclasses.dataclass(frozen=True, repr=False)
class PlanReplay:
    """What `replay` returns for allocation: each policy's plans. A notebook shows them inline."""

    title: str
    policies: Sequence[tuple[str, Plans]]
    instances: int  # in the source, of which these may be the first few
    changes: Sequence[Change] = ()  # of a single plan that was made again

    @property
    def _sites(self) -> list[list[ShownPlan]]:
        """For each instance, the plan of each policy."""
        by_policy = [
            [
                ShownPlan(named, plan.timetable, policy, plan.finished_by_greedy, self.changes)
                for named, plan in zip(plans.instances, plans.planned, strict=True)
            ]
            for policy, plans in self.policies
        ]
        return [list(site) for site in zip(*by_policy, strict=True)]

    def save(self, path: str | Path) -> None:
        """Write them to a file.

        Args:
            path: Its suffix names the form: .html, .csv, .gif, .png, .svg or .pdf.
        """
        path = Path(path)
        check_destination(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft_of(path) as draft:
            match path.suffix.lower():
                case ".html":
                    draft.write_text(page(self.title, self._sites), "utf-8", "replace")
                case ".csv":
                    _write_csv(draft, self._sites)
                case ".gif":
                    write_gif(draft, self._sites[0])
                case _:
                    write_picture(draft, self._sites[0])

    def result(self) -> dict[str, Any]:
        results = [{"policy": policy} | plans.result() for policy, plans in self.policies]
        return (results[0] if len(results) == 1 else {}) | {"results": results}

    def summary(self) -> str:
        planned = [plan for _, plans in self.policies for plan in plans.planned]
        note = f" under {len(self.policies)} policies" if len(self.policies) > 1 else ""
        stalled = sum(plan.finished_by_greedy for plan in planned)
        note += f", {stalled} finished by greedy" if stalled else ""
        late = sum(len(plan.timetable.late) for plan in planned)
        note += f", {counted(late, 'late task')}" if late else ""
        return f"{len(self._sites)} of {counted(self.instances, 'instance')}{note}"

    def _repr_html_(self) -> str:
        return in_a_frame(page(self.title, self._sites))


def replay(candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> PlanReplay:
    """Of every instance in a file, or of one that is generated."""
    if path:
        check_destination(path)
    if not 1 <= len(candidates) <= MOST_POLICIES:
        raise InputError(f"Name from 1 to {MOST_POLICIES} policies.")
    source, count = candidates[0].source, candidates[0].evaluation.scenarios
    listed = source.listed
    holds_one = path and path.suffix.lower() in ONE_INSTANCE_SUFFIXES
    if holds_one or not (listed or "evaluation.scenarios" in chosen):
        count = 1
    policies = []
    for candidate in candidates:
        evaluation = dataclasses.replace(candidate.evaluation, scenarios=count)
        policies.append((candidate.name, plan_instances(candidate._replace(evaluation=evaluation))))
    names = ", ".join(candidate.name for candidate in candidates)
    return PlanReplay(f"{names} on {source.title}", policies, listed or count)


def check_destination(path: Path, *others: str) -> None:
    if path.suffix.lower() not in SUFFIXES:
        known = ", ".join([*others, *SUFFIXES])
        raise InputError(f"Cannot write a plan to {path}. End its name with {known}.")


def _write_csv(path: Path, sites: Sequence[Sequence[ShownPlan]]) -> None:
    tables = [
        stops(plan.named, plan.times).assign(instance=plan.named.name, policy=plan.policy)
        for plans in sites
        for plan in plans
    ]
    table = pd.concat(tables).map(as_text).set_index("instance")
    table = table if len(sites[0]) > 1 else table.drop(columns="policy")
    table.to_csv(path, encoding="utf-8", lineterminator="\r\n")

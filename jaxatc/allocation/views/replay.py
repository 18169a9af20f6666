"""Plans as files: a web page, a table or a picture."""

import dataclasses
import html
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd

from jaxatc.allocation.plans import Plans, plan_instances
from jaxatc.allocation.views.plan_figure import Shown, draw, write_gif
from jaxatc.allocation.views.stops import stops
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings
from jaxatc.core.writing import draft_of
from jaxatc.problem.metrics import counted
from jaxatc.problem.scoring import Candidate
from jaxatc.tables.cells import as_text

# The others hold every instance.
ONE_INSTANCE_SUFFIXES = (".gif", ".png", ".svg", ".pdf")
SUFFIXES = (".html", ".csv", *ONE_INSTANCE_SUFFIXES)
PAGE_STYLE = "body{font-family:sans-serif;margin:2em}td,th{padding:0 .8em;text-align:right}"


@dataclasses.dataclass(frozen=True, repr=False)
class PlanReplay:
    """What `replay` returns for allocation: one policy's plans. A notebook shows them inline."""

    title: str
    plans: Plans
    policy: str
    instances: int  # in the source, of which these may be the first few

    @property
    def _shown(self) -> list[Shown]:
        pairs = zip(self.plans.instances, self.plans.planned, strict=True)
        return [(named, plan.timetable) for named, plan in pairs]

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
                    draft.write_text(self._page(), encoding="utf-8")
                case ".csv":
                    _write_csv(draft, self._shown)
                case ".gif":
                    write_gif(draft, self._shown[0])
                case _:
                    draw(self._shown[0]).savefig(draft)

    def _page(self) -> str:
        title = html.escape(self.title)
        start = f'<!doctype html><meta charset="utf-8"><title>{title}</title>'
        return f"{start}<style>{PAGE_STYLE}</style><h1>{title}</h1>{self._repr_html_()}"

    def result(self) -> dict[str, Any]:
        return {"policy": self.policy} | self.plans.result()

    def summary(self) -> str:
        stalled = sum(plan.finished_by_greedy for plan in self.plans.planned)
        note = f", {stalled} finished by greedy" if stalled else ""
        late = sum(len(plan.timetable.late) for plan in self.plans.planned)
        note += f", {counted(late, 'late task')}" if late else ""
        return f"{len(self.plans.planned)} of {counted(self.instances, 'instance')}{note}"

    def _repr_html_(self) -> str:
        return "\n".join(map(_markup, self._shown))


def replay(candidates: Sequence[Candidate], chosen: Settings, path: Path | None) -> PlanReplay:
    """Of every instance in a file, or of one that is generated."""
    if path:
        check_destination(path)
    if len(candidates) != 1:
        raise InputError("A replay of allocation shows one policy. Name only one.")
    (candidate,) = candidates
    source, count = candidate.source, candidate.evaluation.scenarios
    listed = source.listed
    holds_one = path and path.suffix.lower() in ONE_INSTANCE_SUFFIXES
    if holds_one or not (listed or "evaluation.scenarios" in chosen):
        count = 1
    evaluation = dataclasses.replace(candidate.evaluation, scenarios=count)
    plans = plan_instances(candidate._replace(evaluation=evaluation))
    return PlanReplay(f"{candidate.name} on {source.title}", plans, candidate.name, listed or count)


def check_destination(path: Path, *others: str) -> None:
    if path.suffix.lower() not in SUFFIXES:
        known = ", ".join([*others, *SUFFIXES])
        raise InputError(f"Cannot write a plan to {path}. End its name with {known}.")


def _write_csv(path: Path, plans: Sequence[Shown]) -> None:
    tables = [stops(named, plan).assign(instance=named.name) for named, plan in plans]
    table = pd.concat(tables).map(as_text).set_index("instance")
    table.to_csv(path, encoding="utf-8", lineterminator="\r\n")


def _markup(shown: Shown) -> str:
    """With no script and nothing to fetch."""
    picture = io.StringIO()
    # Text stays text, so the browser's fonts serve any script.
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        draw(shown).savefig(picture, format="svg", metadata={"Date": None})
    table = stops(*shown)
    cells = table.astype(object).where(table.notna(), "").to_numpy().tolist()
    rows = [_row("th", list(table)), *(_row("td", row) for row in cells)]
    return (
        f'<svg style="max-width:100%;height:auto"{picture.getvalue().partition("<svg")[2]}'
        f"<details><summary>Timetable</summary><table>{''.join(rows)}</table></details>"
    )


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = (f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

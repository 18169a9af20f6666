"""Plans as files: a web page, a table or a picture."""

import csv
import html
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib

from jaxatc.formats.cells import as_text
from jaxatc.viewer.plan_figure import Shown, draw, write_gif

# The others hold every instance.
ONE_INSTANCE_SUFFIXES = (".gif", ".png", ".svg", ".pdf")
SUFFIXES = (".html", ".csv", *ONE_INSTANCE_SUFFIXES)
STOP_COLUMNS = ("instance", "agent", "agent_name", "task", "task_name", "arrival", "start", "end")
PAGE_STYLE = (
    "body{font-family:sans-serif;margin:2em}svg{max-width:100%;height:auto}"
    "td,th{padding:0 .8em;text-align:right}"
)


def write_plans(path: Path, title: str, plans: Sequence[Shown]) -> None:
    """In the form that the suffix of `path` names, which is one of `SUFFIXES`."""
    match path.suffix.lower():
        case ".html":
            _write_html(path, title, plans)
        case ".csv":
            _write_csv(path, plans)
        case ".gif":
            write_gif(path, plans[0])
        case _:
            draw(plans[0]).savefig(path)


def _stops(shown: Shown) -> Iterator[tuple]:
    """A row of `STOP_COLUMNS` for each visit."""
    named, plan = shown
    for agent, route in enumerate(plan.routes):
        for task in route:
            times = map(float, (plan.arrival[task, agent], plan.start[task], plan.end[task]))
            yield named.name, agent, named.agents[agent], task, named.tasks[task], *times


def _write_csv(path: Path, plans: Sequence[Shown]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(STOP_COLUMNS)
        writer.writerows(map(as_text, row) for shown in plans for row in _stops(shown))


def _write_html(path: Path, title: str, plans: Sequence[Shown]) -> None:
    """One page with no script and nothing to fetch."""
    parts = [
        f'<!doctype html><meta charset="utf-8"><title>{html.escape(title)}</title>',
        f"<style>{PAGE_STYLE}</style><h1>{html.escape(title)}</h1>",
    ]
    for shown in plans:
        picture = io.StringIO()
        # Text stays text, so the browser's fonts serve any script.
        with matplotlib.rc_context({"svg.fonttype": "none"}):
            draw(shown).savefig(picture, format="svg", metadata={"Date": None})
        rows = [_row("th", STOP_COLUMNS[1:]), *(_row("td", row[1:]) for row in _stops(shown))]
        parts += [
            "<svg" + picture.getvalue().partition("<svg")[2],
            f"<details><summary>Timetable</summary><table>{''.join(rows)}</table></details>",
        ]
    path.write_text("\n".join(parts), encoding="utf-8")


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = (f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

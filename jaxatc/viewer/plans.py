"""A plan as a map of routes beside a Gantt chart, as a web page, or as a table."""

import csv
import html
import io
from collections.abc import Iterator, Sequence
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from jaxatc.formats.instances import NamedInstance
from jaxatc.planning.timetable import Timetable

Shown = tuple[NamedInstance, Timetable]

TRAVEL_COLOUR, WAIT_COLOUR = "0.82", "#f4b183"
LABEL_CHARACTERS = 24
STOP_COLUMNS = ("instance", "agent", "agent_name", "task", "task_name", "arrival", "start", "end")
PAGE_STYLE = (
    "body{font-family:sans-serif;margin:2em}svg{max-width:100%;height:auto}"
    "td,th{padding:0 .8em;text-align:right}"
)


def stops(shown: Shown) -> Iterator[tuple]:
    """A row of `STOP_COLUMNS` for each visit."""
    named, plan = shown
    for agent, route in enumerate(plan.routes):
        for task in route:
            start = float(plan.start[task])
            times = (
                float(plan.arrival[task, agent]),
                start,
                start + float(named.instance.duration[task]),
            )
            yield named.name, agent, named.agents[agent], task, named.tasks[task], *times


def write_csv(path: Path, plans: Sequence[Shown]) -> None:
    def as_text(cell: object) -> object:
        # A spreadsheet would run these as formulas.
        return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell

    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(STOP_COLUMNS)
        writer.writerows(map(as_text, row) for shown in plans for row in stops(shown))


def write_html(path: Path, title: str, plans: Sequence[Shown]) -> None:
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
        rows = [_row("th", STOP_COLUMNS[1:]), *(_row("td", row[1:]) for row in stops(shown))]
        parts += [
            "<svg" + picture.getvalue().partition("<svg")[2],
            f"<details><summary>Timetable</summary><table>{''.join(rows)}</table></details>",
        ]
    path.write_text("\n".join(parts), encoding="utf-8")


def _row(tag: str, cells: Sequence[object]) -> str:
    texts = (f"{cell:.5g}" if isinstance(cell, float) else str(cell) for cell in cells)
    return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"


def draw(shown: Shown) -> Figure:
    named, plan = shown
    figure = Figure(figsize=(14, max(5.5, 1.5 + 0.2 * len(plan.routes))), layout="constrained")
    routes, gantt = figure.subplots(1, 2, width_ratios=(2, 3))
    colours = matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(plan.routes)))
    _draw_routes(routes, shown, colours)
    _draw_gantt(gantt, shown, colours)
    figure.suptitle(f"{_label(named.name, 80)}: makespan {plan.makespan:.5g}", parse_math=False)
    return figure


def _draw_routes(axes: Axes, shown: Shown, colours: np.ndarray) -> None:
    named, plan = shown
    home, position = np.asarray(named.instance.home), np.asarray(named.instance.position)
    # Agents who travel together are drawn a little apart, or only one would show.
    turns = np.linspace(0, 2 * np.pi, len(home), endpoint=False)
    spread = 0.012 * np.ptp(np.vstack([home, position]), axis=0).max()
    offsets = spread * np.column_stack([np.cos(turns), np.sin(turns)])
    for start, route, colour, offset in zip(home, plan.routes, colours, offsets, strict=True):
        path = np.vstack([start, position[route], start]) + offset
        axes.plot(*path[:-1].T, color=colour, linewidth=1.2)
        axes.plot(*path[-2:].T, color=colour, linewidth=1, linestyle=":")
        axes.plot(*path[0], "s", color=colour, markeredgecolor="k", markersize=7, zorder=3)
    disc = {"boxstyle": "circle", "facecolor": "w"}
    for task, (x, y) in enumerate(position):
        axes.text(x, y, str(task), ha="center", va="center", fontsize=8, bbox=disc, zorder=4)
    axes.set(title="Routes (squares: homes; dotted: the way back)", xlabel="x", ylabel="y")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_gantt(axes: Axes, shown: Shown, colours: np.ndarray) -> None:
    named, plan = shown
    duration = np.asarray(named.instance.duration)
    for agent, route in enumerate(plan.routes):
        start, arrival = plan.start[route], plan.arrival[route, agent]
        thin, thick = (agent - 0.15, 0.3), (agent - 0.4, 0.8)
        axes.broken_barh([(0, plan.back_home[agent])], thin, color=TRAVEL_COLOUR)
        axes.broken_barh(
            np.column_stack([arrival, start - arrival]).tolist(), thin, color=WAIT_COLOUR
        )
        work = np.column_stack([start, duration[route]]).tolist()
        axes.broken_barh(
            work, thick, color=colours[agent] / 2 + 0.5, edgecolor="0.2", linewidth=0.6
        )
        for task in route:
            middle = plan.start[task] + duration[task] / 2
            axes.text(middle, agent, str(task), ha="center", va="center", fontsize=8)
    axes.axvline(plan.makespan, color="k", linestyle="--", linewidth=1)
    names = [_label(name, LABEL_CHARACTERS) for name in named.agents]
    axes.set_yticks(range(len(names)), names, parse_math=False, fontsize=8)
    axes.set(xlabel="time", xlim=(0, None), ylim=(len(names) - 0.4, -0.6))
    key = {"travel": TRAVEL_COLOUR, "waiting": WAIT_COLOUR}
    handles = [Patch(color=colour, label=name) for name, colour in key.items()]
    handles.append(Patch(facecolor="w", edgecolor="0.2", label="task, by its number"))
    axes.legend(
        handles=handles, ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False
    )


def _label(name: str, length: int) -> str:
    text = "".join(character if character.isprintable() else "?" for character in name)
    return text if len(text) <= length else f"{text[: length - 3]}..."

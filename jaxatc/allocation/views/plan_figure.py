"""A plan as a map of routes beside a Gantt chart, still or moving."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from PIL import Image

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.planners.timetable import Timetable
from jaxatc.tables.cells import printable

Shown = tuple[NamedInstance, Timetable]

TRAVEL_COLOUR, WAIT_COLOUR, LATE_COLOUR = "0.82", "#f4b183", "#ff7070"
LABEL_CHARACTERS = 24
FRAMES, FRAME_MS = 60, 120


def draw(shown: Shown) -> Figure:
    named, plan = shown
    figure = Figure(figsize=(14, max(5.5, 1.5 + 0.2 * len(plan.routes))), layout="constrained")
    routes, gantt = figure.subplots(1, 2, width_ratios=(2, 3))
    colours = _colours(plan)
    _draw_routes(routes, shown, colours)
    _draw_gantt(gantt, shown, colours)
    late = f", {len(plan.late)} late (in red)" if plan.late else ""
    title = f"{_label(named.name, 80)}: makespan {plan.makespan:.5g}{late}"
    figure.suptitle(title, parse_math=False)
    return figure


def write_gif(path: Path, shown: Shown) -> None:
    """The agents move along their routes while a line crosses the chart."""
    figure = draw(shown)
    figure.set_dpi(70)
    canvas, (routes, gantt) = FigureCanvasAgg(figure), figure.axes
    times = np.linspace(0, shown[1].makespan, FRAMES)
    places = np.stack([shown[1].place(agent, times) for agent in range(len(shown[1].routes))], 1)
    x, y = places[0].T
    dots = routes.scatter(x, y, s=70, c=_colours(shown[1]), edgecolors="k", animated=True)
    cursor = gantt.axvline(0, color="r", animated=True)
    canvas.draw()
    background, frames = canvas.copy_from_bbox(figure.bbox), []
    for time, place in zip(times, places, strict=True):
        canvas.restore_region(background)
        dots.set_offsets(place)
        cursor.set_xdata([time, time])
        routes.draw_artist(dots)
        gantt.draw_artist(cursor)
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=FRAME_MS, loop=0)


def _colours(plan: Timetable) -> np.ndarray:
    return matplotlib.colormaps["turbo"](np.linspace(0.05, 0.95, len(plan.routes)))


def _draw_routes(axes: Axes, shown: Shown, colours: np.ndarray) -> None:
    named, plan = shown
    home, position = np.asarray(named.instance.home), np.asarray(named.instance.position)
    # Agents who travel together are drawn a little apart, or only one would show.
    turns = np.linspace(0, 2 * np.pi, len(home), endpoint=False)
    spread = 0.012 * np.ptp(np.vstack([home, position]), axis=0).max()
    offsets = spread * np.column_stack([np.cos(turns), np.sin(turns)])
    for corners, colour, offset in zip(plan.paths, colours, offsets, strict=True):
        path = corners[:, 1:] + offset
        axes.plot(*path[:-1].T, color=colour, linewidth=1.2)
        axes.plot(*path[-2:].T, color=colour, linewidth=1, linestyle=":")
        axes.plot(*path[0], "s", color=colour, markeredgecolor="k", markersize=7, zorder=3)
    for task, (x, y) in enumerate(position):
        disc = {"boxstyle": "circle", "facecolor": LATE_COLOUR if plan.lateness[task] else "w"}
        axes.text(x, y, str(task), ha="center", va="center", fontsize=8, bbox=disc, zorder=4)
    axes.set(title="Routes (squares: homes; dotted: the way back)", xlabel="x", ylabel="y")
    axes.set_aspect("equal", adjustable="datalim")


def _draw_gantt(axes: Axes, shown: Shown, colours: np.ndarray) -> None:
    named, plan = shown
    duration = plan.end - plan.start
    for agent, route in enumerate(plan.routes):
        start, arrival = plan.start[route], plan.arrival[route, agent]
        thin, thick = (agent - 0.15, 0.3), (agent - 0.4, 0.8)
        times, moves = plan.paths[agent][:, 0], np.diff(plan.paths[agent][:, 1:], axis=0).any(1)
        trips = np.column_stack([times[:-1], np.diff(times)])[moves].tolist()
        axes.broken_barh(trips, thin, color=TRAVEL_COLOUR)
        axes.broken_barh(
            np.column_stack([arrival, start - arrival]).tolist(), thin, color=WAIT_COLOUR
        )
        work = np.column_stack([start, duration[route]]).tolist()
        axes.broken_barh(
            work, thick, color=colours[agent] / 2 + 0.5, edgecolor="0.2", linewidth=0.6
        )
        for task in route:
            middle = plan.start[task] + duration[task] / 2
            box = {"facecolor": LATE_COLOUR, "pad": 1.5} if plan.lateness[task] else None
            axes.text(middle, agent, str(task), ha="center", va="center", fontsize=8, bbox=box)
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
    text = printable(name)
    return text if len(text) <= length else f"{text[: length - 3]}..."

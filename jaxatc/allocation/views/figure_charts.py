"""A picture's charts against time: one row for each agent, and one for each constrained task."""

import collections
import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection

from jaxatc.allocation.views import marks
from jaxatc.allocation.views.account import Account
from jaxatc.allocation.views.figure_parts import (
    BARS,
    FONT_PT,
    INK,
    LINES,
    NAME,
    POINTS,
    draw_key,
    fitted,
)
from jaxatc.allocation.views.marks import COLOURS, Bar

MOST_NAMED_ROWS, NAME_PT = 100, 130
HALF_HEIGHTS = {"wait": 0.09, "window": 0.42}  # in rows
HALF_HEIGHT = 0.19
ARROW: dict[str, Any] = {"angles": "xy", "scale_units": "xy", "scale": 1, "units": "inches"}
ARROW |= {"width": 0.008, "headwidth": 7, "headlength": 9, "headaxislength": 8}


def draw_team(axes: Axes, account: Account) -> None:
    agents = range(len(account.agents))
    colours = [marks.colour(agent) for agent in agents]
    _draw_rows(axes, [marks.bars(account, agent) for agent in agents], colours)
    _frame(axes, account, account.agents, [account.outcome(agent) for agent in agents])
    axes.set_title("Who does what, and when", loc="left", fontsize=11)
    draw_key(axes, marks.team_key(account), columns=4)


def name_tasks(axes: Axes, account: Account) -> None:
    """Call it once the layout is fixed, since a name is cut to the room that it has."""
    if len(account.agents) > MOST_NAMED_ROWS:
        return
    pt_per_time = axes.bbox.width * 72 / axes.figure.dpi / np.ptp(axes.get_xlim())
    for agent in range(len(account.agents)):
        for label in marks.labels(account, agent):
            if text := fitted(label.text, (label.until - label.start) * pt_per_time - 2):
                colour = COLOURS["late"] if label.late else "k"
                axes.text(label.start, agent - HALF_HEIGHT - 0.13, text, color=colour, **NAME)


def draw_order(axes: Axes, account: Account) -> None:
    plan, tasks = account.plan, account.plan.constrained()
    _draw_rows(axes, [marks.task_bars(account, t) for t in tasks], [COLOURS["task"]] * len(tasks))
    row = {task: index for index, task in enumerate(tasks)}
    arrows = [
        (plan.times.end[earlier], row[earlier], plan.times.start[task], row[task] - HALF_HEIGHT)
        for task in tasks
        for earlier in plan.earlier(task)
    ]
    if arrows:
        x, y, to_x, to_y = np.transpose(arrows)
        faint = 0.25 if len(tasks) > MOST_NAMED_ROWS else 0.8
        axes.quiver(x, y, to_x - x, to_y - y, color=INK, alpha=faint, zorder=3, **ARROW)
    names = [account.tasks[task] for task in tasks]
    _frame(axes, account, names, [account.task_outcome(task) for task in tasks])
    axes.set_title("Order of work and time windows", loc="left", fontsize=11)
    draw_key(axes, marks.order_key(account), columns=3)


def _draw_rows(axes: Axes, rows: Sequence[Iterable[Bar]], colours: Sequence[str]) -> None:
    """One artist for each kind of mark, so that a large plan is quick to draw."""
    kinds = collections.defaultdict(list)
    for row, bars in enumerate(rows):
        for bar in bars:
            kinds[bar.kind].append((row, bar))
            if bar.critical and bar.kind == "work":
                kinds["chain"].append((row, bar))
    lines = [[(bar.start, row), (bar.end, row)] for row, bar in kinds["travel"]]
    critical = np.array([bar.critical for _, bar in kinds["travel"]], bool)
    ink = np.where(critical, COLOURS["chain"], COLOURS["travel"]).tolist()
    axes.add_collection(LineCollection(lines, colors=ink, lw=1.5 + critical, label="travel"))
    for kind, look in BARS.items():
        half = HALF_HEIGHTS.get(kind, HALF_HEIGHT)
        boxes = [
            [(b.start, y - half), (b.end, y - half), (b.end, y + half), (b.start, y + half)]
            for y, b in kinds[kind]
        ]
        if kind == "work":  # its edge shows a task that takes no time
            own = [colours[row] for row, _ in kinds[kind]]
            look = look | {"facecolor": own, "edgecolor": "0.25"}
        axes.add_collection(PolyCollection(boxes, label=kind, zorder=2.5, **look))
    for kind in POINTS.keys() & kinds.keys():
        x, y = np.transpose([(bar.start, row) for row, bar in kinds[kind]])
        axes.plot(x, y, label=kind, zorder=3, **POINTS[kind])


def _frame(axes: Axes, account: Account, names: Sequence[str], outcomes: Sequence[str]) -> None:
    for change in account.plan.changes:
        axes.axvline(change.at, zorder=2.6, **LINES["change"])
    axes.set(xlim=(0, 1.02 * account.horizon), ylim=(len(names) - 0.5, -0.9))
    rows = range(0, len(names), math.ceil(len(names) / MOST_NAMED_ROWS))
    axes.set_yticks(rows, [fitted(names[row], NAME_PT) for row in rows], parse_math=False)
    right = axes.secondary_yaxis("right")
    right.set_ticks(rows, [outcomes[row] for row in rows])
    for side in (axes, right):
        side.tick_params(labelsize=FONT_PT, length=0)
    axes.grid(axis="x", color="0.92")
    axes.set_axisbelow(True)

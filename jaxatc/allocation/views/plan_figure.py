"""Plans as a picture, still or moving: the outcome in words, a map, and the charts."""

import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure, SubFigure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from PIL import Image

from jaxatc.allocation.views import figure_charts, figure_map, marks
from jaxatc.allocation.views.account import Account, accounts
from jaxatc.allocation.views.figure_parts import fitted
from jaxatc.allocation.views.shown import ShownPlan
from jaxatc.tables.cells import printable

FRAMES, FRAME_MS = 60, 120
WIDTH_IN, MAP_IN, LINE_IN, FRAME_IN = 15, 6, 0.22, 1.1
AGENT_ROW_IN, TASK_ROW_IN = 0.32, 0.17
LINE_LETTERS = 170


class Panels(NamedTuple):
    account: Account
    routes: Axes
    team: Axes


def draw(plans: Sequence[ShownPlan]) -> tuple[Figure, list[Panels]]:
    """One plan below another, on the same scale of time."""
    told = accounts(plans)
    heights = [sum(_heights(account)) for account in told]
    layout = ConstrainedLayoutEngine()
    figure = Figure(figsize=(WIDTH_IN, sum(heights)), layout=layout)
    FigureCanvasAgg(figure)
    parts = figure.subfigures(len(plans), height_ratios=heights, squeeze=False)[:, 0]
    panels = [_draw_plan(*each) for each in zip(parts, told, strict=True)]
    layout.execute(figure)
    figure.set_layout_engine(None)
    for account, routes, team in panels:
        figure_map.name_places(routes, account)
        figure_charts.name_tasks(team, account)
    return figure, panels


def write_picture(path: Path, plans: Sequence[ShownPlan]) -> None:
    # Text stays text, so it can be searched and the reader's fonts serve any script.
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        draw(plans)[0].savefig(path)


def write_gif(path: Path, plans: Sequence[ShownPlan]) -> None:
    """The agents move along their routes while a line crosses the chart."""
    figure, panels = draw(plans)
    figure.set_dpi(min(80, 1600 / figure.get_figheight()))  # every frame is held in memory
    canvas, moving = FigureCanvasAgg(figure), []
    for account, routes, team in panels:
        colours = [marks.colour(agent) for agent in range(len(account.agents))]
        x, y = np.transpose(account.plan.named.instance.home)
        dots = routes.scatter(x, y, s=70, c=colours, edgecolors="k", animated=True)
        moving.append((account.plan.times, dots, team.axvline(0, color="k", animated=True)))
    canvas.draw()
    background, frames = canvas.copy_from_bbox(figure.bbox), []
    for time in np.linspace(0, panels[0].account.horizon, FRAMES):
        canvas.restore_region(background)
        for times, dots, cursor in moving:
            dots.set_offsets([times.place(agent, time) for agent in range(len(times.routes))])
            cursor.set_xdata([time, time])
            figure.draw_artist(dots)
            figure.draw_artist(cursor)
        frames.append(Image.fromarray(np.array(canvas.buffer_rgba())).convert("RGB"))
    frames[0].save(path, "GIF", save_all=True, append_images=frames[1:], duration=FRAME_MS, loop=0)


def _lines(account: Account) -> list[tuple[str, str]]:
    """The words above the charts, each line with its colour."""
    said = [("", f"{account.headline()} {account.byline()}"), *account.notices()]
    return [
        (line, marks.COLOURS["late"] if kind == "late" else "k")
        for kind, text in said
        for line in textwrap.wrap(printable(text), LINE_LETTERS, max_lines=3)
    ]


def _heights(account: Account) -> tuple[float, float, float]:
    """In inches: of the words, of the agents' chart, and of the tasks' chart if there is one."""
    most = figure_charts.MOST_NAMED_ROWS
    team = FRAME_IN + AGENT_ROW_IN * min(len(account.agents), most)
    tasks = min(len(account.plan.constrained()), most)
    order = FRAME_IN + TASK_ROW_IN * tasks if tasks else 0
    return LINE_IN * (len(_lines(account)) + 2), max(team, 0.8 * MAP_IN - order), order


def _draw_plan(part: SubFigure, account: Account) -> Panels:
    words_in, team_in, order_in = _heights(account)
    rows = part.add_gridspec(2, height_ratios=(words_in, team_in + order_in), hspace=0)
    words, below = part.add_subfigure(rows[0]), part.add_subfigure(rows[1])
    name = fitted(account.plan.named.name, 500)
    words.text(0.01, 1 - 1.4 * LINE_IN / words_in, name, size=15, weight="bold", parse_math=False)
    for index, (line, colour) in enumerate(_lines(account)):
        height = 1 - (index + 2.5) * LINE_IN / words_in
        words.text(0.01, height, line, size=10, color=colour, parse_math=False)

    columns = below.add_gridspec(1, 2, width_ratios=(MAP_IN, WIDTH_IN - MAP_IN + 1), wspace=0)
    left, right = below.add_subfigure(columns[0]), below.add_subfigure(columns[1])
    if (spare_in := team_in + order_in - MAP_IN) > 1:
        left = left.add_subfigure(left.add_gridspec(2, height_ratios=(MAP_IN, spare_in))[0])
    ratios = [height - FRAME_IN for height in (team_in, order_in) if height]
    team, *order = right.subplots(len(ratios), height_ratios=ratios, squeeze=False)[:, 0]
    figure_map.draw_map(routes := left.subplots(), account)
    figure_charts.draw_team(team, account)
    for axes in order:
        figure_charts.draw_order(axes, account)
    return Panels(account, routes, team)

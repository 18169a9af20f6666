"""A picture's map of the routes."""

from typing import Any

import numpy as np
from jaxtyping import Float
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.transforms import Bbox

from jaxatc.allocation.views import marks
from jaxatc.allocation.views.account import Account
from jaxatc.allocation.views.figure_parts import FONT_PT, NAME, POINTS, draw_key, fitted, width_pt

CROWDED_LEGS, LABEL_PT, GAP_PT = 200, 120, 6
ARROW: dict[str, Any] = {"units": "inches", "scale": 11, "width": 0.014, "pivot": "mid"}
ARROW |= {"headwidth": 5, "headlength": 6.5, "headaxislength": 6}
SIDES = ((1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1))


def draw_map(axes: Axes, account: Account) -> None:
    places = marks.places(account.plan)
    size = np.ptp([place.point for place in places], axis=0).max()
    _draw_routes(axes, account, size)
    for place in places:
        look = POINTS["late-task" if place.late else place.kind]
        if place.kind == "start" and len(place.members) == 1:
            look = look | {"markerfacecolor": marks.colour(place.members[0])}
        axes.plot(*place.point, zorder=4, **look)
    axes.margins(0.1)
    axes.set_aspect("equal", adjustable="datalim")
    axes.tick_params(labelsize=FONT_PT)
    axes.set_title("Routes", loc="left", fontsize=11)
    draw_key(axes, marks.map_key(account.plan), columns=4)


def name_places(axes: Axes, account: Account) -> None:
    """Call it once the layout is fixed. A name with no room is left out."""
    axes.apply_aspect()
    places, pt_per_pixel = marks.places(account.plan), 72 / axes.figure.dpi
    points = axes.transData.transform([place.point for place in places]) * pt_per_pixel
    taken = [Bbox([point - GAP_PT + 0.5, point + GAP_PT - 0.5]) for point in points]
    low, high = axes.bbox.get_points() * pt_per_pixel
    for place, point in zip(places, points, strict=True):
        text = fitted(place.label, LABEL_PT)
        half = np.array([width_pt(text), FONT_PT + 1]) / 2
        for offset in np.array(SIDES) * (half + GAP_PT):
            box = Bbox([point + offset - half, point + offset + half])
            if (box.min >= low).all() and (box.max <= high).all() and not box.count_overlaps(taken):
                taken.append(box)
                _write(axes, place, text, offset)
                break


def _write(axes: Axes, place: marks.Place, text: str, offset_pt: Float[np.ndarray, " 2"]) -> None:
    axes.annotate(
        text,
        (place.point[0], place.point[1]),
        tuple(offset_pt),
        textcoords="offset points",
        ha="center",
        va="center",
        style="normal" if place.kind == "task" else "italic",
        color=marks.COLOURS["late"] if place.late or place.kind == "failed" else "k",
        **NAME,
    )


def _draw_routes(axes: Axes, account: Account, size: float) -> None:
    agents = len(account.agents)
    legs = [(agent, leg) for agent in range(agents) for leg in marks.legs(account, agent)]
    if not legs:
        return
    # Agents who travel together are drawn a little apart, or only one would show.
    turns = 2 * np.pi * np.array([agent for agent, _ in legs]) / agents
    shifts = 0.01 * size * np.column_stack([np.cos(turns), np.sin(turns)])
    ends = np.array([leg.points for _, leg in legs]) + shifts[:, None]
    colours = [marks.colour(agent) for agent, _ in legs]
    alpha = 0.25 if len(legs) > CROWDED_LEGS else 1
    styles = [":" if leg.homeward else "-" for _, leg in legs]
    axes.add_collection(LineCollection(list(ends), colors=colours, ls=styles, lw=1.1, alpha=alpha))
    steps = ends[:, 1] - ends[:, 0]
    headings = steps / np.hypot(*steps.T)[:, None]
    axes.quiver(*(ends[:, 0] + 0.6 * steps).T, *headings.T, color=colours, alpha=alpha, **ARROW)

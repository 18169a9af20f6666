"""What the panels of a picture share: users' names as text, and the key."""

from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.textpath import text_to_path

from jaxatc.allocation.views.marks import COLOURS
from jaxatc.tables.cells import printable

FONT_PT, INK = 8, "#44506a"
NAME: dict[str, Any] = {
    "size": FONT_PT,
    "parse_math": False,
    "bbox": {"facecolor": "w", "alpha": 0.8, "linewidth": 0, "pad": 0.3},
    "zorder": 6,
}
BARS: dict[str, dict[str, Any]] = {
    "window": {"facecolor": COLOURS["window"]},
    "wait": {"facecolor": COLOURS["wait"]},
    "work": {"facecolor": COLOURS["task"], "edgecolor": "w", "linewidth": 0.5},
    "broken": {"facecolor": "w", "edgecolor": INK, "hatch": "/////", "linewidth": 0.5},
    "late": {"facecolor": COLOURS["late"], "edgecolor": COLOURS["late"], "linewidth": 0.5},
    "chain": {"facecolor": "none", "edgecolor": COLOURS["chain"], "linewidth": 1.6},
}
LINES: dict[str, dict[str, Any]] = {
    "travel": {"color": COLOURS["travel"], "linewidth": 1.5},
    "change": {"color": INK, "linestyle": "--", "linewidth": 1},
    "homeward": {"color": INK, "linestyle": ":", "linewidth": 1.1},
    "leg": {"color": INK, "linewidth": 1.1, "marker": ">", "markersize": 4},
    "after": {"color": INK, "linewidth": 0.7, "marker": ">", "markersize": 4},
}
POINTS: dict[str, dict[str, Any]] = {
    kind: {"linestyle": "", "marker": marker, "markerfacecolor": face, "markeredgecolor": edge}
    for kind, marker, face, edge in (
        ("home", "p", INK, INK),
        ("failed", "x", COLOURS["late"], COLOURS["late"]),
        ("deadline", "|", COLOURS["late"], COLOURS["late"]),
        ("task", "o", "w", "k"),
        ("late-task", "o", COLOURS["late"], "k"),
        ("start", "s", COLOURS["task"], "k"),
        ("finish", "d", "w", "k"),
    )
}
POINTS["deadline"] |= {"markersize": 11, "markeredgewidth": 1.6}
POINTS["failed"] |= {"markersize": 9, "markeredgewidth": 2}


def width_pt(text: str) -> float:
    font = FontProperties(size=FONT_PT)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0]


def fitted(name: str, room_pt: float) -> str:
    """Shortened to fit. It is empty if too little would be left to read."""
    text = printable(name)
    if (width := width_pt(text)) <= room_pt:
        return text
    letters = int(len(text) * (room_pt - FONT_PT) / width)
    return f"{text[:letters]}…" if letters >= 3 else ""


def draw_key(axes: Axes, meanings: dict[str, str], columns: int) -> None:
    def handle(kind: str) -> Artist:
        return Patch(**BARS[kind]) if kind in BARS else Line2D([], [], **(LINES | POINTS)[kind])

    axes.legend(
        [handle(kind) for kind in meanings],
        meanings.values(),
        ncols=columns,
        loc="upper left",
        bbox_to_anchor=(0, 0),
        borderaxespad=0,
        borderpad=2.2,  # clears the numbers along the axis
        columnspacing=1.2,
        frameon=False,
        fontsize=FONT_PT,
    )

"""The radar view as a picture or a GIF, with policies side by side."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import EllipseCollection, LineCollection, PolyCollection
from matplotlib.figure import Figure
from PIL import Image

from jaxatc.atc.units import SECONDS_PER_HOUR, SEPARATION_NM
from jaxatc.atc.views.flown import Chart, Flown
from jaxatc.atc.views.geography import outlines_nm
from jaxatc.core.types import take
from jaxatc.tables.cells import printable

BACKGROUND, FLYING, LOSS, TEXT = "#111b26", "#6fd3a6", "#ff4d4d", "#8fa1b4"
AREA, GROUND = "#e0a458", {"coasts": "#4c86b3", "borders": "#56687b"}
PANEL_INCHES, GIF_DPI, PICTURE_DPI = 5.5, 90, 130
TRAIL_STEPS, MOST_FRAMES, FRAME_MS, MOST_LABELLED = 10, 60, 150, 60


def write_picture(path: Path, episodes: Sequence[Flown]) -> None:
    """At the closest moment of a loss, when most are under way. Failing that, at the busiest."""
    losses = pd.concat(flown.losses for flown in episodes)
    if len(losses):
        times_s = losses.closest_s.to_numpy()
        begun = np.searchsorted(np.sort(losses.start_s), times_s, side="right")
        time_s = times_s[(begun - np.searchsorted(np.sort(losses.end_s), times_s)).argmax()]
    else:
        time_s = pd.concat(flown.rows.time_s for flown in episodes).mode().iloc[0]
    next(_pictures(episodes, np.array([time_s]), PICTURE_DPI)).save(path)


def write_gif(path: Path, episodes: Sequence[Flown]) -> None:
    times_s = np.unique(np.concatenate([flown.rows.time_s for flown in episodes]))
    first, *rest = _pictures(episodes, times_s[:: -(-len(times_s) // MOST_FRAMES)], GIF_DPI)
    first.save(path, save_all=True, append_images=rest, duration=FRAME_MS, loop=0)


def _pictures(episodes: Sequence[Flown], times_s: np.ndarray, dpi: int) -> Iterator[Image.Image]:
    count = len(episodes)
    figure = Figure((PANEL_INCHES * count, PANEL_INCHES), dpi, facecolor=BACKGROUND)
    canvas = FigureCanvasAgg(figure)
    places_nm = np.concatenate([f.legs.at(t).position_nm for f in episodes for t in times_s])
    low, high = places_nm.min(0), places_nm.max(0)
    (east, north), reach = (low + high) / 2, (high - low).max() * 0.55 + 2 * SEPARATION_NM
    panels = [figure.add_axes((index / count, 0, 1 / count, 1)) for index in range(count)]
    for axes in panels:
        axes.set(xlim=(east - reach, east + reach), ylim=(north - reach, north + reach))
        axes.set_axis_off()
        _draw_ground(axes, episodes[0].chart, np.hypot(east, north) + 2 * reach)
    for time_s in times_s:
        for axes, flown in zip(panels, episodes, strict=True):
            for artist in [*axes.collections, *axes.texts]:
                artist.remove()
            _draw(axes, flown, time_s)
        canvas.draw()
        yield Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")


def _draw_ground(axes: Axes, chart: Chart, radius_nm: float) -> None:
    for kind, colour in GROUND.items() if chart.recorded else ():
        for line_nm in outlines_nm(kind, chart.plane, radius_nm):
            axes.plot(*line_nm.T, color=colour, lw=0.5, zorder=0, scalex=False, scaley=False)


def _draw_terrain(axes: Axes, chart: Chart, time_s: float) -> None:
    rings = [area.ring_nm + area.velocity_kt * time_s / SECONDS_PER_HOUR for area in chart.areas]
    areas = PolyCollection(rings, facecolors=f"{AREA}26", edgecolors=AREA, lw=0.6)
    axes.add_collection(areas, autolim=False)
    if chart.sector_nm is not None:
        edge = PolyCollection([chart.sector_nm], facecolors="none", edgecolors=TEXT, lw=0.6)
        axes.add_collection(edge, autolim=False)


def _draw(axes: Axes, flown: Flown, time_s: float) -> None:
    _draw_terrain(axes, flown.chart, time_s)
    legs, losses, now = flown.legs, flown.losses, flown.legs.at(time_s)
    places_nm = now.position_after_nm(time_s - now.start_s)
    recent = (legs.start_s <= time_s) & (legs.start_s > time_s - TRAIL_STEPS * flown.chart.step_s)
    past = take(legs, recent & np.isin(legs.flight, now.flight))
    ends_nm = past.position_after_nm(np.minimum(time_s - past.start_s, past.duration_s))
    trails = list(np.stack([past.position_nm, ends_nm], axis=1))
    axes.add_collection(LineCollection(trails, color=FLYING, alpha=0.35, lw=0.8), autolim=False)
    under_way = losses[(losses.start_s <= time_s) & (time_s <= losses.end_s)]
    colours = np.where(np.isin(now.flight, under_way[["a", "b"]]), LOSS, FLYING).tolist()
    axes.scatter(places_nm[:, 0], places_nm[:, 1], s=5, c=colours, marker="s", linewidths=0)
    rings = EllipseCollection(
        flown.chart.minima[0],
        flown.chart.minima[0],
        0,
        units="xy",
        offsets=places_nm,
        offset_transform=axes.transData,
        edgecolors=colours,
        facecolors="none",
    )
    axes.add_collection(rings, autolim=False)
    if len(places_nm) <= MOST_LABELLED:
        callsigns, alts_ft = (
            flown.chart.callsigns[now.flight],
            now.alt_after_ft(time_s - now.start_s),
        )
        for callsign, alt_ft, (east, north) in zip(callsigns, alts_ft, places_nm, strict=True):
            label = f"{printable(callsign)[:10]} {alt_ft / 100:03.0f}"
            axes.text(east + 3, north, label, color=TEXT, size=5.5, parse_math=False)
    minutes, seconds = divmod(round(time_s), 60)
    heading = (
        f"{printable(flown.policy)[-45:]}\nLosses of separation in all: "
        f"{flown.metrics['los_events']}    {minutes // 60}:{minutes % 60:02}:{seconds:02}"
    )
    axes.text(0.02, 0.98, heading, transform=axes.transAxes, color="w", va="top", parse_math=False)

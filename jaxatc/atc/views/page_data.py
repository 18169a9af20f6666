"""What the replay's page is told, ready for JSON."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely
from jaxtyping import Int

from jaxatc.atc.scenario import Areas
from jaxatc.atc.views import geography
from jaxatc.atc.views.flown import Chart, Flown
from jaxatc.atc.views.frames import NOBODY
from jaxatc.atc.views.legs import Legs

ABOUT = {
    "direct": "No control: all fly their plans and ignore traffic.",
    "random": "Instructions drawn at random.",
    "mvp": "Modified Voltage Potential: a rule that steers aircraft apart.",
    "lookahead": "A rule that forecasts each instruction and gives the cheapest.",
    "pretrained": "The neural network that ships with jaxatc.",
    "pretrained-v1": "The neural network of jaxatc's first release.",
}
AT_DECISIONS = ("ground_speed_kt", "track_deg", "cleared_level_ft")
# The map reaches this far beyond the traffic and the sector, so that it fills a wide panel.
MAP_RADII, MAP_MARGIN_NM = 3.0, 100.0


def page_data(episodes: Sequence[Flown]) -> dict[str, Any]:
    chart = episodes[0].chart
    framed = [*(flown.legs.position_nm for flown in episodes), chart.sector_nm]
    reach_nm = max(np.linalg.norm(each, axis=1).max() for each in framed if each is not None)
    return {
        "step_s": chart.step_s,
        "leg_s": episodes[0].legs.duration_s[0].item(),
        "start_utc_s": chart.start_utc_s,
        "separation_nm": chart.minima[0],
        "separation_ft": chart.minima[1],
        "wind_kt": _rounded(chart.wind_kt, 1),
        **_ground(chart, MAP_RADII * reach_nm + MAP_MARGIN_NM),
        "sector_nm": None if chart.sector_nm is None else _rounded(chart.sector_nm, 2),
        "areas": [
            {"name": _name_of(area, chart)}
            | {field: _rounded(values, 2) for field, values in area._asdict().items()}
            for area in chart.areas
        ],
        "callsigns": chart.callsigns.tolist(),
        "types": chart.types,
        "waypoints_nm": _rounded(chart.waypoints_nm, 1),
        "episodes": [_episode(flown) for flown in episodes],
    }


def _ground(chart: Chart, radius_nm: float) -> dict[str, Any]:
    plane, real = chart.plane, chart.recorded is not None
    grid = geography.graticule_nm(plane, radius_nm) if real else geography.square_grid_nm(radius_nm)
    return {
        "middle_deg": {"lat": float(plane.lat), "lon": float(plane.lon)} if real else None,
        "grid": [{"name": name, "line_nm": _rounded(line, 2)} for name, line in grid],
    } | {
        f"{kind}_nm": [_rounded(line, 1) for line in geography.outlines_nm(kind, plane, radius_nm)]
        if real
        else []
        for kind in geography.KINDS
    }


def _name_of(area: Areas, chart: Chart) -> str:
    """A scenario keeps no names, and may split or simplify a shape, so take the best match."""
    drawn = shapely.make_valid(shapely.Polygon(area.ring_nm))
    scores = {"": 0.0}
    for shape in chart.recorded.layout.areas if chart.recorded else ():
        ring_nm = chart.plane.position_nm(*np.transpose(shape.ring))
        given = shapely.make_valid(shapely.polygons(ring_nm))
        if np.isclose(shape.floor_ft, area.floor_ft, atol=1):
            overlap = (drawn & given).area / (drawn | given).area
            scores[shape.name] = max(overlap, scores.get(shape.name, 0))
    return max(scores, key=lambda name: scores[name])


def _episode(flown: Flown) -> dict[str, Any]:
    rows = flown.rows
    said = rows.loc[rows.instruction != "", ["time_s", "flight", "instruction"]]
    decisions = np.flatnonzero(~rows.ended)
    of_flight = rows.iloc[decisions].groupby("flight").indices
    return {
        "policy": flown.policy,
        "about": ABOUT.get(flown.policy, "A policy of your own."),
        "metrics": flown.metrics,
        "losses": flown.losses.round({"start_s": 3, "end_s": 3, "closest_s": 3}).to_dict("records"),
        "instructions": said.round(3).to_numpy().tolist(),
        "flights": [
            _flight(flown, legs, decisions[of_flight[legs.flight[0]]])
            for legs in flown.legs.by_flight()
        ],
    }


def _flight(flown: Flown, legs: Legs, decisions: Int[np.ndarray, " decisions"]) -> dict[str, Any]:
    present = flown.neighbours[decisions] != NOBODY

    def of_neighbours(values: np.ndarray) -> list[list[int]]:
        return [list(row) for row in map(itertools.compress, _rounded(values, 0), present.tolist())]

    (east_nm, north_nm), (times_s, alts_ft) = legs.path_nm().T, legs.profile().T
    attention = flown.attention
    return {
        # For each end of a leg.
        "east_nm": _rounded(east_nm, 3),
        "north_nm": _rounded(north_nm, 3),
        # For each corner of the vertical profile, from entry to exit.
        "time_s": _rounded(times_s, 3),
        "alt_ft": _rounded(alts_ft, 0),
        # For each decision.
        **{name: _rounded(flown.rows[name].to_numpy()[decisions], 0) for name in AT_DECISIONS},
        "neighbours": of_neighbours(flown.neighbours[decisions]),
        "attention_percent": None
        if attention is None
        else of_neighbours(100 * attention[decisions]),
    }


def _rounded(values: Any, decimals: int) -> Any:
    rounded = np.asarray(values, float).round(decimals)
    return (rounded if decimals else rounded.astype(int)).tolist()

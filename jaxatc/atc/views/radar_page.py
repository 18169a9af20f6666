"""The replay as one HTML file that fetches nothing. `page/` has its markup, style and script."""

import base64
import hashlib
import json
import string
from collections.abc import Sequence
from importlib import resources
from typing import Any

import numpy as np

from jaxatc.atc.views.flown import Flown

# Columns of `Flown.rows` that the script reads, and their decimals.
COLUMNS = {
    "time_s": 2,
    "flight": 0,
    "east_nm": 2,
    "north_nm": 2,
    "alt_ft": 0,
    "ground_speed_kt": 0,
    "cleared_level_ft": 0,
    "los_s": 2,
}


def page(title: str, episodes: Sequence[Flown]) -> str:
    chart = episodes[0].chart
    data = {
        "title": title,
        "step_s": chart.step_s,
        "separation_nm": chart.minima[0],
        "sector_nm": None if chart.sector_nm is None else _rounded(chart.sector_nm, 2),
        "areas": [
            {"ring_nm": _rounded(area.ring_nm, 2), "velocity_kt": _rounded(area.velocity_kt, 2)}
            for area in chart.areas
        ],
        "callsigns": chart.callsigns.tolist(),
        "waypoints_nm": _rounded(chart.waypoints_nm, 1),
        "episodes": [_episode(flown) for flown in episodes],
    }
    folder = resources.files(__package__) / "page"
    markup, style, script = (
        (folder / f"replay.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    return string.Template(markup).substitute(
        style=style,
        script=script,
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        # With no "<" left in it, no callsign can close the element.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _episode(flown: Flown) -> dict[str, Any]:
    rows = flown.rows
    return {
        "policy": flown.policy,
        "metrics": flown.metrics,
        **{name: _rounded(rows[name], decimals) for name, decimals in COLUMNS.items()},
        "instructions": list(rows.instruction[rows.instruction != ""].items()),
        "neighbours": flown.neighbours.tolist(),
        "attention_percent": None
        if flown.attention is None
        else _rounded(100 * flown.attention, 0),
    }


def _rounded(values: Any, decimals: int) -> list[Any]:
    rounded = np.asarray(values, float).round(decimals)
    return (rounded if decimals else rounded.astype(int)).tolist()

"""The shapes that a scenario draws. One may be the sector, and the rest are to be avoided."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from jaxatc.atc.files.globe import SPHERE
from jaxatc.atc.files.properties import UNLIMITED_FT
from jaxatc.atc.files.scn import syntax
from jaxatc.atc.files.scn.navdata import Point
from jaxatc.atc.files.scn.syntax import Command, Unreadable, Words
from jaxatc.atc.files.shapes import flaw_of, holds, lon_lat, polygon_of
from jaxatc.atc.files.traffic import Flight, Layout, Points, Shape, Skipped
from jaxatc.atc.units import METRES_PER_NM

COMMANDS = ("AREA", "BOX", "CIRCLE", "EXP", "POLY", "POLYALT")
CIRCLE_ERROR_NM, CIRCLE_CORNERS = 0.1, (12, 32)
WIDEST_DEG, LARGEST_RADIUS_NM = 120.0, 3000.0
EDGE_DEG = 0.02  # about a mile, since aircraft are often created on the boundary


class Drawing:
    """`position` takes a place from the front of a command's words."""

    def __init__(self, file: str, position: Callable[[Words], Point]) -> None:
        self.file, self.position = file, position
        self.shapes: dict[str, Shape] = {}
        self.drawn_by: dict[str, Command] = {}
        self.boundaries: set[str] = set()  # all that AREA or EXP has named
        self.sector: str | None = None

    def obey(self, kind: str, words: Words, command: Command) -> None:
        if kind in ("AREA", "EXP"):
            self._bound(kind, words, command)
        else:
            self._draw(kind, words.need("name"), words, command)

    def delete(self, name: str, command: Command) -> None:
        if command.time_s > self.drawn_by[name].time_s:
            raise Unreadable("a shape stays for the whole scenario")
        del self.shapes[name], self.drawn_by[name]

    def _bound(self, kind: str, words: Words, command: Command) -> None:
        name = words[0] if words else ""
        if name not in self.shapes and syntax.is_angle(name):
            name = "DELAREA" if kind == "AREA" else "EXPAREA"  # as BlueSky calls them
            self._draw("BOX", name, words, command)
        if name in self.shapes:
            self.boundaries.add(name)
            self.sector = name if kind == "AREA" else self.sector
        elif name.startswith("OF"):
            if self.sector in self.shapes and kind == "AREA":
                self.delete(self.sector, command)
        elif name not in ("", "ON"):
            raise Unreadable(f"there is no shape {name[:20]!r} at that time")

    def _draw(self, kind: str, name: str, words: Words, command: Command) -> None:
        limits = [words.need("top"), words.need("bottom")] if kind == "POLYALT" else []
        corners = []
        if kind == "BOX":
            (lat, lon), (far_lat, far_lon) = self.position(words), self.position(words)
            _refuse_wide(abs(far_lon - lon))  # BlueSky's box never spans the 180th meridian
            corners = [(lat, lon), (lat, far_lon), (far_lat, far_lon), (far_lat, lon)]
        elif kind == "CIRCLE":
            centre = self.position(words)
            radius_nm = syntax.number(words.need("radius"), "radius", 1e-3, LARGEST_RADIUS_NM)
            corners = list(_circle(centre, radius_nm))
        while kind.startswith("POLY") and any(words):
            corners.append(self.position(words))
        top, bottom = limits or (words.take(), words.take())
        words.finish()
        shape = Shape(name, self.file, tuple(corners), *_limits_ft(top, bottom))
        if flaw := flaw_of(shape):
            raise Unreadable(flaw)
        _refuse_wide(np.ptp(lon_lat(shape), axis=0).max())
        replaced = self.shapes.get(name, shape) != shape
        self.shapes[name], self.drawn_by[name] = shape, command
        if replaced:
            raise Unreadable("it replaces the earlier shape of that name, from the start")

    def layout(self, flights: Sequence[Flight], skipped: list[Skipped]) -> Layout:
        """What was taken otherwise than as drawn is added to `skipped`."""

        def report(name: str, reason: str) -> None:
            skipped.append(Skipped(self.drawn_by[name].line, f"{name[:20]}: {reason}"))

        lat, lon, alt_ft = (
            np.array([(f.lat, f.lon, f.alt_ft) for f in flights], float).reshape(-1, 3).T
        )
        held = {name: holds(s, lat, lon, alt_ft, EDGE_DEG).sum() for name, s in self.shapes.items()}
        # Many files draw a shape round all their traffic, only to show or log it.
        around = [n for n in self.shapes if n in self.boundaries or 2 * held[n] > len(flights)]
        sector = self.sector if self.sector in self.shapes else None
        if around and not sector:
            sector = max(around, key=lambda name: (held[name], polygon_of(self.shapes[name]).area))
            why = (
                "it bounds the traffic"
                if sector in self.boundaries
                else "most aircraft start in it"
            )
            report(sector, f"taken as the sector, not as an area to avoid, since {why}")
        areas = []
        for name, shape in self.shapes.items():
            if name in around and name != sector:
                report(name, f"left out: it bounds the traffic, and the sector is {sector!s:.20}")
            elif (
                name != sector
                and shape.ceiling_ft is not None
                and shape.ceiling_ft <= shape.floor_ft
            ):
                report(name, "left out: it has no height")
            else:
                areas += [shape] * (name != sector)
                if self.drawn_by[name].time_s > min((f.time_s for f in flights), default=math.inf):
                    report(name, "taken as there from the start, not from its time")
        return Layout(self.shapes[sector] if sector else None, tuple(areas))


def _refuse_wide(span_deg: float) -> None:
    if span_deg > WIDEST_DEG:
        raise Unreadable(f"a shape over {WIDEST_DEG:g} degrees across is too large for a flat map")


def _limits_ft(top: str, bottom: str) -> tuple[float, float | None]:
    """BlueSky takes the two in either order."""
    low_ft, high_ft = sorted((_limit_ft(top or "1E9"), _limit_ft(bottom or "-1E9")))
    return min(max(low_ft, 0.0), UNLIMITED_FT), None if high_ft > UNLIMITED_FT else high_ft


def _limit_ft(word: str) -> float:
    """It may be far beyond any altitude, to say that there is none."""
    if word.startswith("FL"):
        return syntax.altitude_ft(word)
    return syntax.number(word, "altitude", -math.inf, math.inf)


def _circle(centre: Point, radius_nm: float) -> Points:
    """A polygon whose edges touch the circle from outside."""
    needed = math.pi / math.acos(radius_nm / (radius_nm + CIRCLE_ERROR_NM))
    corners = int(np.clip(math.ceil(needed), *CIRCLE_CORNERS))
    reach_m = METRES_PER_NM * radius_nm / math.cos(math.pi / corners)
    return tuple(
        SPHERE.fwd(*centre[::-1], 360 * corner / corners, reach_m)[1::-1]
        for corner in range(corners)
    )

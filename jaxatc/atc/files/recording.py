"""Files or a DataFrame of traffic, read once, from which sectors can be cut."""

import dataclasses
import difflib
import functools
import logging
import statistics
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from jaxatc.atc.files import adsb
from jaxatc.atc.files.config import CLOCK, SECONDS, TrafficConfig
from jaxatc.atc.files.cutting import in_sector, inside
from jaxatc.atc.files.formats.opening import Data
from jaxatc.atc.files.geojson import LON_FIRST, read_layout
from jaxatc.atc.files.places import Places
from jaxatc.atc.files.reports import Reports, read_reports
from jaxatc.atc.files.scn.reader import read_scn
from jaxatc.atc.files.scn.syntax import looks_like_scn
from jaxatc.atc.files.shapes import swapped
from jaxatc.atc.files.tracks import tracks_of
from jaxatc.atc.files.traffic import Layout, Shape, Skipped, Traffic, listed
from jaxatc.core.errors import InputError
from jaxatc.tables.opening import FRAME
from jaxatc.tables.parquet import is_parquet

log = logging.getLogger(__name__)

WHOLE = TrafficConfig(shapes=True)
CUTS = ("start", "end", "area", "floor_ft", "ceiling_ft")


class Recording:
    def __init__(self, data: Data) -> None:
        self.path = path = _name_of(data)
        cut: Callable[[TrafficConfig, Shape | None], Traffic]
        if (
            isinstance(data, Path)
            and not (path.is_dir() or is_parquet(path))
            and looks_like_scn(path)
        ):
            cut, self._dated = functools.partial(_entering, read_scn(path)), False
            self._advice = "A scenario needs a line such as 0:00:00>CRE A1 B744 52 4 90 FL300 280."
        else:
            reports = read_reports(data, places := Places(path))
            rows, skipped = tracks_of(reports.rows)
            reports = reports._replace(rows=rows, skipped=reports.skipped + skipped)
            cut, self._dated = functools.partial(_reported, reports, places), reports.dated
            self._advice = "A flight needs airborne reports at two times, a few NM apart."
        self._cut = functools.cache(cut)

    def traffic(self, config: TrafficConfig = WHOLE, layout: Layout | None = None) -> Traffic:
        """The flights within the cut, of which there is at least one, and what was left out.

        `layout` is what the GeoJSON files of `config` hold, if they have been read already.
        """
        layout = layout or read_layout(config)
        cuts = TrafficConfig(**{name: getattr(config, name) for name in CUTS})
        for moment in filter(None, (config.start, config.end)):
            if not (self._dated or CLOCK.fullmatch(moment) or SECONDS.fullmatch(moment)):
                raise InputError(f"{self.path} has no sure date. Write {moment} as HH:MM alone.")
        traffic = self._cut(cuts, layout.sector)
        if not traffic.flights:
            raise self._nothing_left(cuts, layout.sector)
        self._check_callsigns(config.uncontrolled, traffic)
        drawn = traffic.layout if config.shapes else Layout()
        return dataclasses.replace(traffic, layout=drawn.overlaid(layout))

    def _nothing_left(self, cuts: TrafficConfig, sector: Shape | None) -> InputError:
        if sector and self._cut(cuts, None).flights:
            advice = "Check where it lies, and its floor and ceiling."
            if (meant := swapped(sector)) and self._cut(cuts, meant).flights:
                advice = f"Its latitudes and longitudes seem to be swapped. {LON_FIRST}"
            return InputError(f"{self.path}: no flight is in the sector {sector.file}. {advice}")
        if (traffic := self._cut(WHOLE, None)).flights:
            return InputError(
                f"{self.path}: no flight is left within traffic.start, end, area, floor_ft and "
                "ceiling_ft. Widen them; `jaxatc inspect` without them lists every flight."
            )
        return InputError(f"{self.path}: no usable flight ({traffic.cause}). {self._advice}")

    def _check_callsigns(self, wanted: tuple[str, ...], traffic: Traffic) -> None:
        if not (absent := sorted(set(wanted) - {f.callsign.upper() for f in traffic.flights})):
            return
        known = {flight.callsign.upper() for flight in self._cut(WHOLE, None).flights}
        for callsign in (name for name in absent if name not in known):
            near = " or ".join(difflib.get_close_matches(callsign, known))
            advice = f"Did you mean {near}?" if near else "`jaxatc inspect` lists the callsigns."
            raise InputError(
                f"traffic.uncontrolled: {self.path} has no flight {callsign!r:.40}. {advice}"
            )
        _warn_of_absent(listed(absent))


@functools.cache
def _warn_of_absent(callsigns: str) -> None:
    log.warning("traffic.uncontrolled: the cut leaves out %s.", callsigns)


def _name_of(data: Data) -> Path:
    if isinstance(data, Path | pd.DataFrame):
        return data if isinstance(data, Path) else FRAME
    return Path(f"{data[0]} and {len(data) - 1} more")


def _reported(
    reports: Reports, places: Places, config: TrafficConfig, sector: Shape | None
) -> Traffic:
    rows = reports.rows[inside(reports.rows, config, reports.first_s)]
    rows = rows.assign(in_sector=in_sector(rows, sector))
    flights, unflown = adsb.flights_of(rows)
    cause = reports.cause or _commonest(unflown or reports.skipped, places)
    traffic = Traffic.of(flights, places.told(reports.skipped + unflown), cause)
    start_utc_s = float(rows.time_s[rows.in_sector].min()) if reports.dated else None
    return dataclasses.replace(traffic, start_utc_s=start_utc_s)


def _commonest(skipped: list[Skipped], places: Places) -> str:
    kinds = [entry.reason.partition(": ")[2] for entry in skipped]
    return places.quoted(skipped[kinds.index(statistics.mode(kinds))]) if skipped else ""


def _entering(traffic: Traffic, config: TrafficConfig, sector: Shape | None) -> Traffic:
    """The aircraft that are created within the cut, with their whole routes."""
    entries = [(f.time_s, f.lat, f.lon, f.alt_ft) for f in traffic.flights]
    points = pd.DataFrame(entries, columns=["time_s", "lat", "lon", "alt_ft"])
    kept = inside(points, config, 0) & in_sector(points, sector)
    return dataclasses.replace(traffic, flights=tuple(traffic.flights[i] for i in kept.index[kept]))

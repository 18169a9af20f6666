"""A file or DataFrame of traffic, read once, from which sectors can be cut."""

import dataclasses
import functools
from collections.abc import Callable
from pathlib import Path

import pandas as pd

from jaxatc.atc.files import adsb
from jaxatc.atc.files.columns import KNOWN_NAMES
from jaxatc.atc.files.config import CLOCK, SECONDS, TrafficConfig
from jaxatc.atc.files.cutting import inside
from jaxatc.atc.files.reports import Reports, read_reports
from jaxatc.atc.files.scn.reader import read_scn
from jaxatc.atc.files.scn.syntax import looks_like_scn
from jaxatc.atc.files.traffic import Traffic
from jaxatc.core.errors import InputError
from jaxatc.tables.opening import FRAME, open_table
from jaxatc.tables.parquet import is_parquet

WHOLE = TrafficConfig()


class Recording:
    def __init__(self, data: Path | pd.DataFrame) -> None:
        self.path = path = data if isinstance(data, Path) else FRAME
        cut: Callable[[TrafficConfig], Traffic]
        if isinstance(data, Path) and not is_parquet(path) and looks_like_scn(path):
            cut, self._dated = functools.partial(_entering, read_scn(path)), False
            self._advice = "A scenario needs a line such as 0:00:00>CRE A1 B744 52 4 90 FL300 280."
        else:
            reports = read_reports(open_table(data, KNOWN_NAMES))
            cut, self._dated = functools.partial(_reported, reports), reports.dated
            self._advice = "A flight needs airborne reports at two times, a few NM apart."
        self._cut = functools.cache(cut)

    def traffic(self, config: TrafficConfig = WHOLE) -> Traffic:
        """The flights within the cut, of which there is at least one, and what was left out."""
        config = dataclasses.replace(config, density=1.0, window_s=0.0)
        for moment in filter(None, (config.start, config.end)):
            if not (self._dated or CLOCK.fullmatch(moment) or SECONDS.fullmatch(moment)):
                raise InputError(f"{self.path} has no sure date. Write {moment} as HH:MM alone.")
        traffic = self._cut(config)
        if traffic.flights:
            return traffic
        if config != WHOLE and self._cut(WHOLE).flights:
            raise InputError(
                f"{self.path}: no flight is left within traffic.start, end, area, floor_ft and "
                "ceiling_ft. Widen them; `jaxatc inspect` without them lists every flight."
            )
        why = "".join(f" (line {first.line}: {first.reason})" for first in traffic.skipped[:1])
        raise InputError(f"{self.path}: no usable flight{why}. {self._advice}")


def _reported(reports: Reports, config: TrafficConfig) -> Traffic:
    rows = reports.rows
    flights, skipped = adsb.flights_of(rows[inside(rows, config, rows.time_s.min())])
    return Traffic.of(flights, reports.skipped + skipped)


def _entering(traffic: Traffic, config: TrafficConfig) -> Traffic:
    """The aircraft that are created within the cut, with their whole routes."""
    entries = [(f.time_s, f.lat, f.lon, f.alt_ft) for f in traffic.flights]
    kept = inside(pd.DataFrame(entries, columns=["time_s", "lat", "lon", "alt_ft"]), config, 0)
    return Traffic.of((traffic.flights[index] for index in kept.index[kept]), traffic.skipped)

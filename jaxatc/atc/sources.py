"""Air traffic's sources: an environment, or a recording with its `traffic.` settings."""

import dataclasses
import functools
import hashlib
import itertools
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from jaxatc.atc import aircraft_types
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.files.config import FOR_FILES, TrafficConfig
from jaxatc.atc.files.traffic import Flight, Layout, Shape, Traffic
from jaxatc.atc.generators.listed import Listed, Windows, slots_for
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, amend
from jaxatc.core.types import take
from jaxatc.problem.problem import Problem
from jaxatc.problem.sources import Source, stem_of

if TYPE_CHECKING:
    from jaxatc.atc.files.recording import Recording

log = logging.getLogger(__name__)


@dataclasses.dataclass(frozen=True, kw_only=True)
class AtcSource(Source):
    traffic: TrafficConfig = dataclasses.field(default_factory=TrafficConfig)

    def groups(self) -> dict[str, Any]:
        return super().groups() | {"traffic": self.traffic}

    def configured(self, chosen: Mapping[str, Settings]) -> Self:
        traffic = amend(self.traffic, chosen.get("traffic", {}), "traffic.")
        if traffic != self.traffic and not isinstance(self, RecordedSource):
            raise InputError(f"The traffic settings apply to --traffic FILE, not to {self.name}.")
        return dataclasses.replace(super().configured(chosen), traffic=traffic)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RecordedSource(AtcSource):
    recording: "Recording" = dataclasses.field(compare=False, repr=False)
    # What the GeoJSON files held when `sha256` was taken.
    layout: Layout = dataclasses.field(default=Layout(), compare=False, repr=False)

    @classmethod
    def read(cls, problem: Problem, data: Any) -> "RecordedSource":
        from jaxatc.atc.files.recording import Recording  # pandas and pyproj are slow to import

        recording = Recording(data)
        traffic = recording.traffic()
        if traffic.skipped:
            first = traffic.skipped[0]
            why = f"the first, on line {first.line}: {first.reason}"
            log.warning(
                "%s: skipped %d rows, commands or flights; %s.",
                recording.path,
                len(traffic.skipped),
                "`jaxatc inspect` says why" if isinstance(data, Path | tuple) else why,
            )
        return cls(
            name=f"{problem.data_kind}-{stem_of(data)}",
            problem=problem,
            make=AtcEnv,
            config=AtcConfig(),
            sha256=_sha256(recording, Layout(), *_switches(FOR_FILES)),
            path=data if isinstance(data, Path) else None,
            traffic=FOR_FILES,
            recording=recording,
        )

    def configured(self, chosen: Mapping[str, Settings]) -> Self:
        from jaxatc.atc.files.geojson import read_layout

        source = super().configured(chosen)
        if not chosen.get("traffic"):
            return source
        config, layout = source.traffic, read_layout(source.traffic)
        sha256 = _sha256(self.recording, layout, *_switches(config))
        return dataclasses.replace(source, layout=layout, sha256=sha256)

    @property
    def title(self) -> str:
        return self.name

    @property
    def flights(self) -> Traffic:
        return self.recording.traffic(self.traffic, self.layout)

    def build(self) -> AtcEnv:
        # The flights are one object under all `env.` settings, so that programs can be shared.
        return AtcEnv(*_scheduled(dataclasses.replace(self, config=AtcConfig())), self.config)

    @property
    def training_env(self) -> AtcEnv:
        window_s = self.traffic.window_s / self.traffic.density
        return _in_windows(self.env, window_s) if window_s else self.env


@functools.lru_cache(maxsize=32)
def _scheduled(source: RecordedSource) -> tuple[Listed, int]:
    from jaxatc.atc.files.scenarios import to_scenario

    flights = source.flights
    try:
        scenario = to_scenario(flights, source.traffic)
    except InputError as error:
        raise InputError(f"{source.recording.path}: {error}") from None
    return Listed.of([scenario]), slots_for(scenario)


@functools.lru_cache(maxsize=32)
def _windows(whole: Listed, window_s: float) -> Windows:
    return Windows.of(take(whole.stacked, 0), window_s)


@functools.lru_cache(maxsize=32)
def _in_windows(env: Any, window_s: float) -> AtcEnv:
    windows = _windows(env.generate, window_s)
    return AtcEnv(windows, min(env.slots, windows.flights), env.config)


def _switches(config: TrafficConfig) -> tuple[bool, bool, bool]:
    return config.types, config.schedules, config.shapes


@functools.lru_cache(maxsize=32)
def _sha256(
    recording: "Recording", added: Layout, types: bool, schedules: bool, shapes: bool
) -> str:
    """Of what is flown, not of the bytes, so that saving a file another way changes nothing."""
    traffic = recording.traffic()
    flights, layout = traffic.flights, traffic.layout.overlaid(added) if shapes else added
    parts: list[Any] = list(map(_essence, flights))
    # Each is added only if it applies, so that the runs of earlier releases resume.
    if types and any(f.typecode for f in flights) and aircraft_types.is_installed():
        parts.append(("types", [f.typecode for f in flights]))
    if schedules and any(f.schedule_kt for f in flights):
        parts.append(("schedules", [_rounded(*f.schedule_kt, f.cruise_alt_ft) for f in flights]))
    if layout.sector:
        parts.append(("sector", _outline(layout.sector)))
    if layout.areas:
        parts.append(("areas", list(map(_outline, layout.areas))))
    return hashlib.sha256(repr(parts).encode()).hexdigest()


def _outline(shape: Shape) -> tuple:
    corners = itertools.chain(*shape.ring)
    return _rounded(shape.floor_ft, shape.ceiling_ft, *shape.velocity_kt, *corners)


def _essence(f: Flight) -> tuple:
    values = (f.time_s, f.lat, f.lon, f.alt_ft, f.hdg_deg, f.tas_kt, f.exit_alt_ft)
    return f.callsign, *_rounded(*values, *sum(f.path, ()))


def _rounded(*values: float | None) -> tuple:
    """The last bits of what was worked out may differ between machines."""
    return tuple(None if value is None else round(1e4 * value) for value in values)

"""A flown episode, back on the globe."""

import dataclasses
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jaxtyping import Float, Int

from jaxatc.atc.aircraft_types import type_names
from jaxatc.atc.files.globe import Plane, Values
from jaxatc.atc.files.scenarios import plane_of
from jaxatc.atc.files.traffic import Traffic
from jaxatc.atc.flight_plans import FAR_NM
from jaxatc.atc.rules.clearances import SPEED_NOTCH, TURN_STEP_DEG
from jaxatc.atc.rules.fleet import Airspace
from jaxatc.atc.scenario import Areas, Scenario
from jaxatc.atc.sources import RecordedSource
from jaxatc.atc.views.frames import NOBODY, Frame
from jaxatc.atc.views.legs import Legs
from jaxatc.atc.views.losses import find_losses
from jaxatc.core.types import take
from jaxatc.problem.sources import Source
from jaxatc.tables.cells import as_text

# With the names and units of the `traffic` library, so that the file reads as a recording.
CSV_COLUMNS = {
    "policy": "policy",
    "time_s": "timestamp",
    "callsign": "callsign",
    "lat": "latitude",
    "lon": "longitude",
    "alt_ft": "altitude",
    "ground_speed_kt": "groundspeed",
    "track_deg": "track",
    "cleared_hdg_deg": "cleared_heading_deg",
    "cleared_speed_share": "cleared_speed_share",
    "cleared_level_ft": "cleared_level_ft",
    "instruction": "instruction",
    "los_s": "los_seconds",
    "flight_id": "flight_id",  # since a callsign may be shared, by aircraft or by policies
}
TRACK_COLUMNS = (
    *("scenario", "flight", "time_s", "x_nm", "y_nm", "alt_ft", "callsign", "lat", "lon"),
    *("hdg_deg", "tas_kt", "track_deg", "ground_speed_kt", "cleared_hdg_deg"),
    *("cleared_speed_share", "cleared_level_ft", "instruction", "los_s", "ended"),
)


@dataclasses.dataclass(frozen=True)
class Chart:
    """What stays the same throughout an episode. Flights are indexed in order of entry."""

    plane: Plane
    callsigns: np.ndarray
    waypoints_nm: Float[np.ndarray, "flights waypoints 2"]
    exit_level_ft: Float[np.ndarray, " flights"]
    wind_kt: Float[np.ndarray, " 2"]
    step_s: float
    listed_as: Int[np.ndarray, " flights"]  # each flight's place in the user's scenario
    minima: tuple[float, float]  # in NM and feet
    sector_nm: Float[np.ndarray, "corners 2"] | None
    areas: list[Areas]  # one to each entry, without padding
    types: list[str] | None
    recorded: Traffic | None = None  # what lies on the globe
    start_utc_s: float | None = None

    @classmethod
    def of(cls, state: Airspace, scenario: Scenario, source: Source) -> "Chart":
        """Only a recording has a plane and callsigns. Others are laid about 0 N, 0 E."""
        entry_s = np.asarray(scenario.entry_time_s)
        listed_as = np.argsort(entry_s, kind="stable")[: np.isfinite(entry_s).sum()]
        schedule = take(state.schedule, slice(len(listed_as)))
        plane, callsigns = Plane(np.zeros(1), np.zeros(1)), [f"AC{i + 1:02}" for i in listed_as]
        traffic, start_utc_s = None, None
        if isinstance(source, RecordedSource):
            traffic = source.flights
            plane, callsigns = plane_of(traffic), [flight.callsign for flight in traffic.flown()]
            # At another density, flights no longer enter when they did.
            start_utc_s = traffic.start_utc_s if source.traffic.density == 1 else None
        return cls(
            plane,
            np.array(callsigns, object),
            np.asarray(schedule.route.waypoints_nm.to_array()),
            np.asarray(schedule.exit_level_ft),
            np.asarray(state.wind_kt.to_array()),
            source.config.step_s,
            listed_as,
            (source.config.los_radius_nm, source.config.los_height_ft),
            _sector_nm(scenario),
            _areas(scenario),
            _types(state, len(listed_as)),
            traffic,
            start_utc_s,
        )

    def rows(self, frame: Frame) -> pd.DataFrame:
        """A row for each entry of a frame of NumPy arrays."""
        body, ground_kt = frame.body, frame.ground_velocity_kt
        position_nm = np.stack([body.position_nm.east, body.position_nm.north], axis=-1)
        lat, lon = self.plane.lat_lon(position_nm)

        def true_deg(heading_deg: Any) -> Values:
            return self.plane.true_deg(position_nm, heading_deg)

        columns: dict[str, Any] = {
            "time_s": frame.step_count * self.step_s,
            "flight": frame.flight,
            "callsign": self.callsigns[frame.flight],
            "east_nm": position_nm[:, 0],
            "north_nm": position_nm[:, 1],
            "lat": lat,
            "lon": lon,
            "alt_ft": body.altitude_ft,
            "hdg_deg": true_deg(body.heading_deg),
            "tas_kt": body.speed_kt,
            "track_deg": true_deg(np.degrees(np.arctan2(ground_kt.east, ground_kt.north))),
            "ground_speed_kt": np.hypot(ground_kt.east, ground_kt.north),
            "cleared_hdg_deg": true_deg(frame.cleared_heading_deg),
            "cleared_speed_share": 1 + SPEED_NOTCH * frame.cleared.speed_notches,
            "cleared_level_ft": frame.cleared.level_ft,
            "own_navigation": frame.own_navigation,
            "target_hdg_deg": true_deg(frame.targets.heading_deg),
            "target_kt": frame.targets.speed_kt,
            "target_ft": frame.targets.altitude_ft,
        }
        return pd.DataFrame(columns)


def _corners(ring_nm: Any) -> Float[np.ndarray, "corners 2"]:
    ring_nm = np.asarray(ring_nm, float)
    return ring_nm[(ring_nm != np.roll(ring_nm, -1, 0)).any(1)]


def _sector_nm(scenario: Scenario) -> Float[np.ndarray, "corners 2"] | None:
    """One that only pads a list lies further off than any flight may."""
    ring_nm = scenario.sector_nm
    return None if ring_nm is None or np.abs(ring_nm).max() > FAR_NM else _corners(ring_nm)


def _areas(scenario: Scenario) -> list[Areas]:
    each = (Areas(*one) for one in zip(*map(np.asarray, scenario.areas or ()), strict=True))
    trimmed = (area._replace(ring_nm=_corners(area.ring_nm)) for area in each)
    return [area for area in trimmed if len(area.ring_nm)]


def _types(state: Airspace, flights: int) -> list[str] | None:
    if state.performance is None or state.schedule.limits is None:
        return None
    return np.array(type_names(state.performance))[state.schedule.limits.kind[:flights]].tolist()


@dataclasses.dataclass(frozen=True)
class Flown:
    policy: str
    chart: Chart
    # `Chart.rows` in time order, with the `instruction` given, the `los_s` of the step that
    # follows, and whether the flight has `ended` there.
    rows: pd.DataFrame
    neighbours: Int[np.ndarray, "rows k"]  # flights
    attention: Float[np.ndarray, "rows k"] | None
    metrics: dict[str, float]
    legs: Legs

    @functools.cached_property
    def losses(self) -> pd.DataFrame:
        return find_losses(self.legs, *self.chart.minima)


def _vector(was_turn_deg: float, turn_deg: float, heading_deg: float) -> str:
    heading = f"heading {(round(heading_deg) - 1) % 360 + 1:03}"
    if turn_deg % TURN_STEP_DEG or was_turn_deg % TURN_STEP_DEG:  # `mvp` gives any heading
        return f"{heading} ({abs(turn_deg):.0f} deg {_side(turn_deg)} of course)"
    change_deg = turn_deg - was_turn_deg
    return f"turn {_side(change_deg)} {abs(change_deg):.0f} deg to {heading}"


def _side(turn_deg: float) -> str:
    return "right" if turn_deg > 0 else "left"


def instructions(frame: Frame, cleared_hdg_deg: Values) -> list[str]:
    """Each change of clearance in a controller's words."""

    def phrase(*values: float) -> str:
        was_turn, was_speed, was_ft, turn, speed, level_ft, heading_deg, sent_round = values
        said = []
        if abs(turn - was_turn) >= 1 or (was_turn and not turn):
            said.append(_vector(was_turn, turn, heading_deg) if turn else "resume own navigation")
        elif sent_round:
            said.append("route round the areas")
        if abs(speed - was_speed) >= 0.1:
            said.append(f"speed {100 * SPEED_NOTCH * speed:+.0f}%" if speed else "planned speed")
        if level_ft != was_ft:
            said.append(f"{'climb' if level_ft > was_ft else 'descend'} FL{level_ft / 100:03.0f}")
        return ", ".join(said)

    columns: list[Any] = [*frame.was_cleared, *frame.cleared, cleared_hdg_deg, frame.sent_round]
    return [phrase(*row) for row in np.column_stack(columns).tolist()]


def tracks(episodes: Sequence[Flown], neighbours: bool) -> pd.DataFrame:
    """A row for each flight at its entry, after each step and at its end, by scenario."""
    parts = (
        flown.rows.assign(scenario=index, flight=flown.chart.listed_as[flown.rows.flight]).assign(
            **_observed(flown) if neighbours else {}
        )
        for index, flown in enumerate(episodes)
    )
    table = pd.concat(parts).rename(columns={"east_nm": "x_nm", "north_nm": "y_nm"})
    columns = [*TRACK_COLUMNS, *table.columns.intersection(["neighbours", "attention"])]
    return table.sort_values(list(TRACK_COLUMNS[:3]), ignore_index=True)[columns]


def _observed(flown: Flown) -> dict[str, Any]:
    """For each row, an array with an entry for each neighbour that is present."""
    present = flown.neighbours != NOBODY
    padded = {"neighbours": flown.chart.listed_as[flown.neighbours], "attention": flown.attention}
    return {
        name: [row[real] for row, real in zip(rows, present, strict=True)]
        for name, rows in padded.items()
        if rows is not None
    }


def write_csv(path: Path, episodes: Sequence[Flown]) -> None:
    table = pd.concat(flown.rows.assign(policy=flown.policy) for flown in episodes)
    table = table.assign(policy=table.policy.map(as_text), callsign=table.callsign.map(as_text))
    table["flight_id"] = table.groupby(["policy", "flight"], sort=False).ngroup() + 1
    decimals = dict.fromkeys(CSV_COLUMNS, 2) | {"lat": 6, "lon": 6}
    table[list(CSV_COLUMNS)].round(decimals).rename(columns=CSV_COLUMNS).to_csv(path, index=False)

"""ADS-B reports to flights: each enters as first seen, bound for where it was last seen."""

import numpy as np
import pandas as pd

from jaxatc.atc.files.glitches import first_sound, possible
from jaxatc.atc.files.globe import course_and_distance
from jaxatc.atc.files.schedules import LEAST_SPAN_FT, TAKE_OFF_KT, with_recorded_speeds
from jaxatc.atc.files.tracks import stretches
from jaxatc.atc.files.traffic import MIN_FLYING_KT, Flight, Skipped
from jaxatc.atc.units import SECONDS_PER_HOUR, WAYPOINT_REACH_NM

VELOCITY_WITHIN_S = 60.0  # a later speed or track says little about the entry
BASELINE_NM = 4.0  # long enough to measure a velocity through the jitter of positions
# With too few reports to tell which position is wrong, a jump this far condemns the flight.
WILD_JUMP_NM = 300.0


def flights_of(reports: pd.DataFrame) -> tuple[list[Flight], list[Skipped]]:
    """From `tracks_of`, once cut. Each is flown from its first report `in_sector` to its last."""
    if not reports.in_sector.any():
        return [], []
    reports = reports.assign(time_s=(reports.time_s - reports.time_s.min()).round(3))
    reports = _within_sector(reports.assign(flight=stretches(reports, ["flight"])))
    plans = _plans(reports)
    problems = _problems(plans)
    reasons = (plans.callsign + ": " + problems)[problems != ""]
    skipped = map(Skipped, plans.line[reasons.index].tolist(), reasons)
    return _flights(plans[problems == ""], reports), list(skipped)


def _within_sector(reports: pd.DataFrame) -> pd.DataFrame:
    """What a flight does between leaving and coming back is kept, so that it stays one flight."""
    if reports.in_sector.all():
        return reports
    inside_s = reports.time_s.where(reports.in_sector).groupby(reports.flight)
    reports = reports[reports.time_s.between(inside_s.transform("min"), inside_s.transform("max"))]
    return reports.assign(time_s=(reports.time_s - reports.time_s.min()).round(3))


def _plans(reports: pd.DataFrame) -> pd.DataFrame:
    """One row a flight: its entry and its exit."""
    first = first_sound(reports, "position")
    plans = first[["line", "callsign", "typecode", "time_s", "lat", "lon"]]
    last = first_sound(reports[::-1], "position")
    plans = plans.assign(exit_time_s=last.time_s, exit_lat=last.lat, exit_lon=last.lon)

    entry = plans.loc[reports.flight]
    course_deg, distance_nm = course_and_distance(
        entry.lat.to_numpy(), entry.lon.to_numpy(), reports.lat.to_numpy(), reports.lon.to_numpy()
    )
    reports = reports.assign(
        course_deg=course_deg,
        distance_nm=distance_nm,
        elapsed_s=reports.time_s - entry.time_s.to_numpy(),
    )[reports.time_s.between(entry.time_s.to_numpy(), entry.exit_time_s.to_numpy())]
    early = reports[reports.elapsed_s <= VELOCITY_WITHIN_S]
    exit_course_deg, exit_nm = course_and_distance(
        *plans[["lat", "lon", "exit_lat", "exit_lon"]].to_numpy().T
    )
    plans = plans.assign(
        distance_nm=exit_nm,
        duration_s=plans.exit_time_s - plans.time_s,
        alt_ft=first_sound(reports, "alt_ft").alt_ft,
        exit_alt_ft=first_sound(reports[::-1], "alt_ft").alt_ft,
        hdg_deg=first_sound(early, "track_deg").track_deg % 360,
        tas_kt=first_sound(early[early.speed_kt >= MIN_FLYING_KT], "speed_kt").speed_kt,
    )
    # What was not reported is measured over the first few miles, or else the whole flight.
    measured = _measured_velocity(reports)
    mean_kt = SECONDS_PER_HOUR * plans.distance_nm / plans.duration_s
    return plans.assign(
        hdg_deg=plans.hdg_deg.fillna(measured.course_deg).fillna(
            pd.Series(exit_course_deg, plans.index)
        ),
        tas_kt=plans.tas_kt.fillna(measured.speed_kt).fillna(mean_kt),
    )


def _measured_velocity(reports: pd.DataFrame) -> pd.DataFrame:
    speed_kt = SECONDS_PER_HOUR * reports.distance_nm / reports.elapsed_s
    sound = possible("position", reports.distance_nm.to_numpy(), reports.elapsed_s.to_numpy())
    far = sound & (reports.distance_nm >= BASELINE_NM) & (speed_kt >= MIN_FLYING_KT)
    return reports.assign(speed_kt=speed_kt)[far].drop_duplicates("flight").set_index("flight")


def _problems(plans: pd.DataFrame) -> pd.Series:
    """Why each flight cannot be flown; empty if it can."""
    beyond_nm = np.maximum(plans.distance_nm.to_numpy() - WILD_JUMP_NM, 0)
    checks = {
        "too short to fly, seen at one time only": plans.duration_s <= 0,
        f"too short to fly, last seen within {WAYPOINT_REACH_NM:g} NM of where first seen": (
            plans.distance_nm <= WAYPOINT_REACH_NM
        ),
        "no altitude in any report": plans.alt_ft.isna(),
        f"too slow to fly, under {MIN_FLYING_KT:g} kt": plans.tas_kt < MIN_FLYING_KT,
        "its positions are impossibly far apart": (
            ~possible("position", beyond_nm, plans.duration_s.to_numpy())
        ),
    }
    failed = pd.DataFrame(checks)
    return failed.idxmax(axis=1).where(failed.any(axis=1), "")


def _flights(plans: pd.DataFrame, reports: pd.DataFrame) -> list[Flight]:
    flights = {
        number: Flight(
            callsign=plan["callsign"],
            time_s=plan["time_s"],
            lat=plan["lat"],
            lon=plan["lon"],
            alt_ft=plan["alt_ft"],
            hdg_deg=plan["hdg_deg"],
            tas_kt=plan["tas_kt"],
            route=((plan["exit_lat"], plan["exit_lon"]),),
            exit_alt_ft=plan["exit_alt_ft"],
            path=((plan["exit_lat"], plan["exit_lon"]),),
            typecode=plan["typecode"] if isinstance(plan["typecode"], str) else "",
        )
        for number, plan in plans.to_dict("index").items()
    }
    altitudes = reports.alt_ft.groupby(reports.flight)
    tall = altitudes.transform("max") - altitudes.transform("min") > LEAST_SPAN_FT
    slow = reports.flight.isin(plans.index[plans.tas_kt <= TAKE_OFF_KT])
    for number, own in reports[slow | (tall & reports.flight.isin(plans.index))].groupby("flight"):
        flights[number] = with_recorded_speeds(flights[number], own)
    return list(flights.values())

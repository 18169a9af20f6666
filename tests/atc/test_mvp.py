import json

import jax
import numpy as np
import pytest

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.controllers import mvp
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.rules.flight import when_heard
from jaxatc.atc.rules.geometry import Vector
from jaxatc.atc.rules.separation import Intent
from tests.atc.flying import eastbound, fly, scenario_of, westbound
from tests.atc.reference import Plan
from tests.compiling import quick_jit


def test_tracks_and_speeds_are_blueskys(shared_data):
    reference = json.loads((shared_data / "bluesky" / "mvp.json").read_text())
    as_bluesky = mvp.Mvp(lookahead_s=300.0, radius_nm=5.0, margin=1.05)
    survey = quick_jit(lambda now, present: mvp.survey(now, now, present, as_bluesky))
    assert len(reference["encounters"]) == 30
    for case in reference["encounters"]:
        count = len(case["x_nm"])
        x, y, altitude, track, speed = (
            np.resize(np.float32(case[name]), 3)
            for name in ("x_nm", "y_nm", "alt_ft", "trk_deg", "gs_kt")
        )
        velocity = Vector(speed * np.sin(np.radians(track)), speed * np.cos(np.radians(track)))
        now = Intent(Vector(x, y), velocity, altitude, altitude, np.full(3, 1e4, np.float32))
        found = jax.device_get(survey(now, np.arange(3) < count))
        east, north = (velocity + found.avoidance_kt).to_array()[:count].T
        error_deg = np.degrees(np.arctan2(east, north)) - np.array(case["resolved_trk_deg"])
        assert np.abs((error_deg + 180) % 360 - 180).max() < 0.02
        np.testing.assert_allclose(np.hypot(east, north), case["resolved_gs_kt"], atol=0.1)
        assert found.conflicts.sum() == 2 * len(case["conflicts"])


@pytest.mark.parametrize("abeam_nm", [0.0, 2.0])
def test_a_head_on_pair_passes_clear_and_returns_to_its_route(abeam_nm):
    plans = [eastbound(121.0), westbound(121.0, y=abeam_nm)]
    assert fly(plans).totals["los_events"] == 1
    flown = fly(plans, mvp.Mvp())
    assert (flown.totals["los_events"], flown.totals["arrived"]) == (0, 2)
    assert 0 < flown.totals["extra_nm"] < 0.02 * 2 * 121
    turns_deg = np.unique(flown.track()[:, 3].round(3)) - 90
    assert (np.abs(turns_deg) % 15 > 0.1).any()  # continuous, not in steps of 15 degrees


def test_a_pilots_delay_is_allowed_for_and_causes_no_dithering():
    plans = [eastbound(121.0), westbound(121.0, y=2.0)]
    prompt, late = (fly(plans, mvp.Mvp(), **delay).totals for delay in ({}, {"pilot_delay_s": 30}))
    assert late["los_events"] == 0
    assert late["instructions"] <= 1.25 * prompt["instructions"]


def test_the_look_ahead_passes_a_waypoint_as_the_aircraft_will():
    config = AtcConfig(pilot_delay_s=30)
    env = AtcEnv(lambda _: scenario_of([Plan((0.0, 0.0), ((3.0, 0.0), (60.0, 0.0)))]), 1, config)
    fleet = quick_jit(lambda key: when_heard(env.reset(key)[0], 15.0).fleet)(jax.random.key(0))
    assert fleet.body.position_nm.east == pytest.approx(4.0, abs=1e-3)  # 30 s at 480 kt
    assert fleet.route.next_waypoint_nm().east == 60.0


def test_with_no_conflict_it_flies_as_direct_does():
    plans = [eastbound(exit_ft=36_000.0), westbound(y=20.0)]
    assert fly(plans, mvp.Mvp()).totals == fly(plans).totals

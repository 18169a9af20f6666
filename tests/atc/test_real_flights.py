"""Types, speed schedules and uncontrolled flights, as they are flown."""

import itertools
import json

import jax.numpy as jnp
import numpy as np
import openap
import pytest

import jaxatc
from jaxatc import Scenario
from jaxatc.atc.scenario import SCHEDULE_FT, Profile


@pytest.fixture(scope="module")
def reference(shared_data):
    return json.loads((shared_data / "openap/performance.json").read_text())["types"]


def lone(kind, speed_kt, level_ft, **more):
    return Scenario.of([[0, 0]], [[[100, 0]]], speed_kt, level_ft, types=kind, **more)


def test_level_flight_burns_what_openap_says(reference):
    points = [
        (kind, point)
        for kind, facts in reference.items()
        for point in facts["fuel"][:: len(facts["fuel"]) // 5]
        if point["within_speed_limits"] and point["altitude_ft"] <= facts["ceiling_ft"]
    ]
    env = jaxatc.airspace([lone(kind, p["tas_kt"], p["altitude_ft"]) for kind, p in points])
    flown = jaxatc.evaluate("direct", env=env, per_scenario=True)
    assert len(points) > 40 and not any(p["vertical_fpm"] for _, p in points)
    expected = [p["fuel_kg_h"] for _, p in points]
    np.testing.assert_allclose(flown.fuel_kg / flown.flight_hours, expected, rtol=0.01)


def test_a_type_climbs_at_its_rate_up_to_its_ceiling_and_no_faster_than_its_limit(reference):
    def higher_and_faster(key, step):
        return jnp.array([[0, 2, 1]])

    env = jaxatc.airspace(lone("A320", 450, 37_000, band_ft=(30_000, 50_000)))
    track, facts = jaxatc.fly(higher_and_faster, env), reference["A320"]
    assert track.alt_ft.max() == facts["ceiling_ft"] // 1000 * 1000
    assert track.alt_ft.diff().max() * 4 == pytest.approx(facts["profile"][-1]["climb_fpm"], abs=2)
    assert track.tas_kt.max() == pytest.approx(facts["mmo"] * 573.6, abs=1)  # in the stratosphere


def test_a_flight_climbs_out_cruises_and_descends_on_its_schedule():
    speeds_kt = np.interp(SCHEDULE_FT, [0, 30_000], [150, 450])[None]
    plans = Scenario.of([[0, 0], [0, 50]], [[[400, 0]], [[400, 50]]], 160, 1_000, uncontrolled=[1])
    profile = Profile(speeds_kt.repeat(2, 0), np.full(2, 30_000.0))
    env = jaxatc.airspace(plans._replace(profile=profile, ceiling_ft=np.float32(31_000)))
    tracks = jaxatc.fly("direct", env)
    for _, track in tracks.groupby("flight"):
        assert (track.alt_ft.max(), track.alt_ft.iloc[-1]) == (30_000, 1_000)
        assert track.x_nm.iloc[-1] > 397 and (track.alt_ft == 1_000).sum() < 40
        np.testing.assert_allclose(track.tas_kt, 150 + track.alt_ft / 100, atol=5)


def test_climbs_and_descents_burn_what_openap_says_along_their_tracks(reference):
    legs = list(itertools.product(["A320", "B77W"], [(15_000, 33_000), (33_000, 15_000)]))
    env = jaxatc.airspace([lone(kind, 380, ft[0], exit_level_ft=ft[1]) for kind, ft in legs])
    tracks, flown = jaxatc.fly("direct", env), jaxatc.evaluate("direct", env=env, per_scenario=True)
    expected_kg_per_s = []
    for (kind, _), (_, track) in zip(legs, tracks.groupby("scenario"), strict=True):
        middle = track[["tas_kt", "alt_ft"]].rolling(2).mean()[1:]
        vertical_fpm = 4 * track.alt_ft.diff()[1:]
        assert (vertical_fpm.abs() > 500).mean() > 0.4
        flow = openap.FuelFlow(kind).enroute
        kg_per_s = flow(reference[kind]["mass_kg"], middle.tas_kt, middle.alt_ft, vertical_fpm)
        expected_kg_per_s.append(np.mean(kg_per_s))
    kg_per_s = flown.fuel_kg / flown.flight_hours / 3600
    np.testing.assert_allclose(kg_per_s, expected_kg_per_s, rtol=0.02)


def test_a_recorded_flight_may_go_back_to_a_level_above_its_types_ceiling(tmp_path):
    def down_and_up(key, step):
        return jnp.array([[0, 0, 2]]) - step.action_mask[:, 2:, 1] * jnp.array([0, 0, 1])

    (path := tmp_path / "high.scn").write_text("00:00:00.00>CRE A1 A320 52 4 90 FL430 M0.78\n")
    said = jaxatc.fly(down_and_up, traffic=path).instruction.fillna("")
    assert said.str.contains("climb").any() and said.str.contains("descend").any()

"""Each setting does what it says, and a bad one is refused."""

import math

import numpy as np
import pytest

import jaxatc
from jaxatc.core.errors import InputError
from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import FASTER, LEFT, RESUME, UP, towards


@pytest.mark.parametrize(
    "settings",
    [
        {"step_s": 0},
        {"step_s": math.nan},
        {"step_s": "fast"},
        {"neighbours": 0},
        {"neighbours": 2.5},
        {"neighbours": True},
        {"neighbours": "many"},
        {"ranking": "nearest"},
        {"features": "raw", "foresight": True},
        {"wind_kt": -1},
        {"position_noise_nm": math.inf},
        {"pilot_delay_s": 10},
        {"ignoring_share": 1.5},
        {"los_event_cost": -1},
    ],
    ids=str,
)
def test_a_bad_setting_is_refused_by_name(settings):
    with pytest.raises(InputError, match=next(iter(settings))):
        jaxatc.make("atc-stage2", **settings)


def test_an_unknown_setting_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'neighbours'"):
        jaxatc.make("atc-stage2", neighbors=5)


def test_wind_has_its_speed_and_a_new_direction_each_episode_and_the_track_allows_for_it():
    winds = []
    for seed in range(4):
        flown = fly([eastbound(101.0)], seed=seed, wind_kt=80)
        track = flown.track()
        ground_kt = (track[21, :2] - track[20, :2]) * 3600 / 15
        winds.append(ground_kt - 480 * towards(track[21, 3]))
        assert np.abs(track[:, 1]).max() < 0.3
        assert flown.totals["arrived"] == 1
        assert flown.return_of() == pytest.approx(500, abs=0.5)
    np.testing.assert_allclose(np.linalg.norm(winds, axis=1), 80, atol=0.5)
    assert np.std(winds, axis=0).max() > 10


def test_position_noise_blurs_what_is_seen_but_not_what_happens():
    plans = [eastbound(401.0), eastbound(401.0, y=20.0), westbound()]
    exact, noisy = fly(plans), fly(plans, position_noise_nm=0.5)
    for flight in range(3):
        np.testing.assert_allclose(noisy.track(flight), exact.track(flight), atol=1e-3)
        assert noisy.return_of(flight) == pytest.approx(exact.return_of(flight), abs=0.01)
    assert noisy.totals["los_seconds"] == pytest.approx(exact.totals["los_seconds"])

    # Once the third has gone, the neighbour is truly abeam at 20 NM. Both positions are noisy.
    steps = range(40, 190)
    ahead_nm = [
        20 * noisy.neighbours("ahead", s)[0] / noisy.neighbours("right", s)[0] for s in steps
    ]
    assert np.std(ahead_nm) == pytest.approx(0.5 * math.sqrt(2), rel=0.2)


def test_a_delayed_pilot_flies_the_same_clearances_later():
    script = {2: (LEFT, FASTER, UP), 3: (LEFT, 0, 0), 9: (RESUME, 0, 0)}
    delayed = fly([eastbound()], {(s, 0): a for s, a in script.items()}, pilot_delay_s=30)
    told_later = fly([eastbound()], {(s + 2, 0): a for s, a in script.items()})
    np.testing.assert_allclose(delayed.track(), told_later.track(), atol=1e-3)
    assert delayed.own("cleared_turn", step=3) < 0


def test_the_ignoring_share_fly_their_plans_whatever_they_are_told():
    plans = [eastbound(41.0, y=30.0 * n, exit_ft=32_000.0) for n in range(12)]
    told = {(0, n): (LEFT, FASTER, UP) for n in range(12)}
    obeying, planned = fly(plans, told), fly(plans)
    ignoring = []
    for seed in range(10):
        flown = fly(plans, told, seed=seed, ignoring_share=0.25)
        ignoring.append([flown.track(n)[-1, 2] < 33_000 for n in range(12)])
        for n, ignores in enumerate(ignoring[-1]):
            expected = (planned if ignores else obeying).track(n)
            np.testing.assert_allclose(flown.track(n), expected, atol=1e-3)
    assert np.mean(ignoring) == pytest.approx(0.25, abs=0.12)
    assert len({tuple(row) for row in ignoring}) > 5


@pytest.mark.parametrize("step_s", [5.0, 40.0])
def test_losses_arrivals_and_costs_do_not_depend_on_the_step(step_s):
    plans = [eastbound(), westbound(y=3.0), eastbound(y=40.0)]
    flown, usual = fly(plans, step_s=step_s), fly(plans)
    assert flown.track()[1, 0] == pytest.approx(480 * step_s / 3600)
    assert (flown.totals["los_events"], flown.totals["arrived"]) == (1, 3)
    assert flown.totals["los_seconds"] == pytest.approx(3600 * 8 / 960, abs=0.01)
    assert flown.term("los") == pytest.approx(usual.term("los"), abs=0.02)
    assert flown.term("conflict") == pytest.approx(usual.term("conflict"), rel=0.25)
    assert flown.return_of(2) == pytest.approx(500, abs=0.02)

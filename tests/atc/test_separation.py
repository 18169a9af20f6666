import json
import math

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxatc.envs.atc import predict_conflicts
from tests.atc import reference
from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import DOWN, UP, Plan
from tests.compiling import quick_jit

NM_PER_DEGREE = 60.0405
predict = quick_jit(predict_conflicts)


@pytest.fixture(scope="module")
def bluesky_pairs(shared_data):
    """Every firm pair, on the plane that BlueSky uses for it: (BlueSky's conflict, loss, ours)."""
    snapshots = json.loads((shared_data / "bluesky" / "conflicts.json").read_text())["snapshots"]
    inputs, conflicts, losses = [], [], []
    for shot in snapshots:
        listed = {(pair["i"], pair["j"]): pair for pair in shot["conflicts"]}
        tracks = zip(shot["trk_deg"], shot["gs_kt"], strict=True)
        velocity = [reference.towards(track) * speed for track, speed in tracks]
        for i, j in np.transpose(np.triu_indices(len(velocity), 1)).tolist():
            if [i, j] in shot["fragile"]:
                continue
            lat, lon = shot["lat"], shot["lon"]
            scale = math.cos(math.radians((lat[i] + lat[j]) / 2))
            offset = np.array([reference.signed_deg(lon[j] - lon[i]) * scale, lat[j] - lat[i]])
            columns = (shot["alt_ft"], velocity, shot["vs_fpm"])
            inputs.append(([[0, 0], offset * NM_PER_DEGREE], *([c[i], c[j]] for c in columns)))
            conflicts.append(listed.get((i, j)))
            losses.append([i, j] in shot["los"])
    arrays = [np.array(column, np.float32) for column in zip(*inputs, strict=True)]
    ours = jax.device_get(quick_jit(jax.vmap(predict_conflicts))(*arrays))
    return conflicts, np.array(losses), jax.tree.map(lambda leaf: leaf[:, 0, 1], ours)


def test_predicted_conflicts_and_losses_are_blueskys(bluesky_pairs):
    conflicts, losses, ours = bluesky_pairs
    np.testing.assert_array_equal(ours.conflict, [pair is not None for pair in conflicts])
    np.testing.assert_array_equal(ours.conflict & (ours.tlos_s < 0), losses)
    assert ours.conflict.sum() == 383


@pytest.mark.parametrize(
    ("name", "tolerance"), [("tcpa_s", 0.5), ("dcpa_nm", 0.005), ("tlos_s", 0.5)]
)
def test_predicted_times_and_distances_are_blueskys(bluesky_pairs, name, tolerance):
    conflicts, _, ours = bluesky_pairs
    firm = np.array([pair is not None for pair in conflicts])
    expected = [pair[name] for pair in conflicts if pair]
    np.testing.assert_allclose(getattr(ours, name)[firm], expected, atol=tolerance, rtol=0)


def head_on(above_ft=0.0, **limits):
    """45 NM apart and closing at 900 kt: 5 NM apart in 160 s, and abeam in 180 s."""
    velocity = np.array([[450.0, 0], [-450, 0]])
    position, altitude = np.array([[0.0, 0], [45, 0]]), np.array([33_000, 33_000 + above_ft])
    return predict(position, altitude, velocity, np.zeros(2), **limits)


def test_prediction_is_symmetric_and_spares_the_diagonal():
    result = head_on()
    np.testing.assert_array_equal(result.conflict, [[False, True], [True, False]])
    for pair in [(0, 1), (1, 0)]:
        values = [np.asarray(leaf)[pair] for leaf in (result.tlos_s, result.tcpa_s, result.dcpa_nm)]
        assert values == pytest.approx([160, 180, 0], abs=1e-2)


@pytest.mark.parametrize(
    ("above_ft", "limits", "conflict"),
    [
        (1000, {}, False),
        (999, {}, True),
        (-999, {}, True),
        (950, {"height_ft": 900}, False),
        (0, {"lookahead_s": 159}, False),
        (0, {"lookahead_s": 161}, True),
        (0, {"lookahead_s": 150, "radius_nm": 8}, True),
    ],
)
def test_prediction_takes_its_limits_literally(above_ft, limits, conflict):
    assert np.asarray(head_on(above_ft, **limits).conflict)[0, 1] == conflict


@pytest.mark.parametrize(("apart_nm", "conflict"), [(4.0, True), (6.0, False)])
def test_a_formation_is_in_conflict_only_if_it_is_already_too_close(apart_nm, conflict):
    position, velocity = np.array([[0, 0], [apart_nm, 0]]), np.full((2, 2), 300.0)
    result = jax.device_get(predict(position, np.full(2, 33e3), velocity, np.zeros(2)))
    assert result.conflict[0, 1] == conflict
    assert result.dcpa_nm[0, 1] == pytest.approx(apart_nm)
    assert not np.isnan(result[1:]).any()


def pairs_of(limit):
    return st.tuples(st.integers(-limit, limit), st.integers(-limit, limit))


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(pairs_of(15), pairs_of(400), st.integers(-2000, 2000), st.integers(-1500, 1500))
def test_prediction_agrees_with_looking_along_the_tracks(offset, velocity, above_ft, climb_fpm):
    times_s = np.arange(0, 300, 0.05)
    apart_nm = np.hypot(*(offset + np.outer(times_s, velocity) / 3600).T)
    apart_ft = np.abs(above_ft + climb_fpm * times_s / 60)
    surely, maybe = ((apart_nm < 5 * s) & (apart_ft < 1000 * s) for s in (0.995, 1.005))
    arrays = ([(0, 0), offset], [33_000, 33_000 + above_ft], [(0, 0), velocity], [0, climb_fpm])
    result = jax.device_get(predict(*(np.array(array, float) for array in arrays)))
    assert surely.any() <= result.conflict[0, 1] <= maybe.any()
    if surely.any():
        first_s = max(result.tlos_s[0, 1], 0)
        assert times_s[maybe][0] - 0.06 <= first_s <= times_s[surely][0] + 0.01


def test_a_head_on_pass_is_one_event_however_many_steps_it_lasts():
    totals = fly([eastbound(), westbound()]).totals
    assert (totals["los_events"], totals["flights_with_los"], totals["arrived"]) == (1, 2, 2)
    assert totals["los_seconds"] == pytest.approx(3600 * 10 / 960, abs=0.01)


@pytest.mark.parametrize("from_nm", [61.0, 65.0, 60.0])
def test_a_loss_that_begins_or_peaks_exactly_on_a_step_counts_once(from_nm):
    totals = fly([eastbound(), westbound(from_nm, y=3.0), eastbound(y=50.0)]).totals
    assert (totals["los_events"], totals["flights_with_los"]) == (1, 2)
    assert totals["los_seconds"] == pytest.approx(3600 * 8 / 960, abs=0.01)


def test_a_loss_wholly_between_two_steps_is_found():
    flown = fly([eastbound(), westbound(62.0, y=4.9)])
    first, second = flown.track(0)[:25, :2], flown.track(1)[:25, :2]
    assert np.linalg.norm(first - second, axis=1).min() > 5.2
    assert flown.totals["los_events"] == 1
    chord_nm = 2 * math.sqrt(5**2 - 4.9**2)
    assert flown.totals["los_seconds"] == pytest.approx(3600 * chord_nm / 960, abs=0.02)


def test_a_wider_radius_counts_a_pass_for_as_long_as_its_chord():
    totals = fly([eastbound(), westbound(y=5.5)], los_radius_nm=6.0).totals
    chord_nm = 2 * (6.0**2 - 5.5**2) ** 0.5
    assert totals["los_events"] == 1
    assert totals["los_seconds"] == pytest.approx(3600 * chord_nm / 960, abs=0.05)


def test_passing_just_outside_five_miles_is_no_loss():
    assert fly([eastbound(), westbound(y=5.01)]).totals["los_events"] == 0


@pytest.mark.parametrize(("above_ft", "events"), [(1000, 0), (900, 0), (-900, 0), (899, 1)])
def test_a_loss_needs_under_900_feet(above_ft, events):
    totals = fly([eastbound(), westbound(altitude_ft=33_000.0 + above_ft)]).totals
    assert totals["los_events"] == events
    assert (totals["los_seconds"] > 0) == bool(events)


def test_three_aircraft_at_one_point_are_three_events():
    northbound = Plan((30.5, -30.5), ((30.5, 30.5),))
    totals = fly([eastbound(), westbound(), northbound]).totals
    assert (totals["los_events"], totals["flights_with_los"]) == (3, 3)


STACKED = [eastbound(), eastbound(y=1.0, altitude_ft=34_000.0)]


def test_two_separate_losses_by_one_pair_are_two_events():
    dips = {(2, 1): (0, 0, DOWN), (6, 1): (0, 0, UP), (12, 1): (0, 0, DOWN), (16, 1): (0, 0, UP)}
    totals = fly(STACKED, dips).totals
    assert (totals["los_events"], totals["flights_with_los"]) == (2, 2)


def test_a_loss_ends_when_the_climb_passes_900_feet():
    # At 25 ft/s it begins 4 s after the descent does, and ends 36 s after the climb begins.
    totals = fly(STACKED, {(2, 1): (0, 0, DOWN), (6, 1): (0, 0, UP)}).totals
    assert totals["los_seconds"] == pytest.approx(60 - 4 + 36, abs=0.1)


def test_a_climb_that_is_clear_just_in_time_is_no_loss():
    # The climb passes 900 ft 36 s after step 4, and they come within 5 NM 1.5 s later.
    plans = [eastbound(), westbound(5 + 960 * (60 + 37.5) / 3600)]
    assert fly(plans, {(4, 0): (0, 0, UP)}).totals["los_events"] == 0


def test_a_flight_that_has_left_or_not_yet_entered_is_no_obstacle():
    short = Plan((20.0, 0.0), ((31.0, 0.0),))
    late = Plan((40.0, 0.0), ((40.0, 30.0),), time_s=600.0)
    totals = fly([eastbound(), short, late]).totals
    assert (totals["los_events"], totals["entry_delay_s"]) == (0, 0)

import dataclasses
import math

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc.atc.observing.observation import NEIGHBOUR_FEATURES
from tests.atc import reference
from tests.atc.flying import eastbound, fly, westbound
from tests.atc.reference import CEILING_FT, FLOOR_FT, LEFT, RIGHT, UP, Plan

PLANS = reference.busy_sector(1)
FEW = {"neighbours": 3}
NEAREST_FEW = {"neighbours": 3, "ranking": "distance"}


@pytest.fixture(scope="module")
def record():
    return reference.simulate(PLANS, reference.at_random(1))


@pytest.fixture(scope="module")
def flown(record):
    return fly(PLANS, record.actions)


def assert_same_experience(first, second):
    assert first.seen.keys() == second.seen.keys()
    assert first.legal == second.legal
    seen = [jax.tree.map(lambda *x: np.array(x), *one.seen.values()) for one in (first, second)]
    np.testing.assert_array_equal(seen[0].present, seen[1].present)
    np.testing.assert_allclose(seen[0].own, seen[1].own, atol=2e-3)
    # Rounding may swap two neighbours of equal rank, so compare each feature as a set.
    rows = [np.sort(one.neighbours, axis=1) for one in seen]
    np.testing.assert_allclose(*rows, atol=1e-2)
    earned = [[list(terms.values()) for terms in one.earned.values()] for one in (first, second)]
    np.testing.assert_allclose(*earned, atol=0.05)


@pytest.mark.parametrize(
    ("angle_deg", "shift_nm"), [(0, (150, -80)), (137, (0, 0)), (270, (9, 60))]
)
def test_turning_and_shifting_the_scene_changes_nothing(record, flown, angle_deg, shift_nm):
    def moved(point):
        bearing = reference.bearing_deg((0, 0), point) + angle_deg
        return tuple(math.hypot(*point) * reference.towards(bearing) + shift_nm)

    plans = [
        dataclasses.replace(
            plan, start=moved(plan.start), route=tuple(map(moved, plan.route)), heading_deg=None
        )
        for plan in PLANS
    ]
    assert_same_experience(flown, fly(plans, record.actions))


def test_shifting_all_levels_changes_nothing(record, flown):
    plans = [
        dataclasses.replace(plan, altitude_ft=plan.altitude_ft - 9000, exit_ft=plan.exit_ft - 9000)
        for plan in PLANS
    ]
    lower = fly(plans, record.actions, band=(FLOOR_FT - 9000, CEILING_FT - 9000))
    assert_same_experience(flown, lower)


def bearings_seen(flown, step, flight):
    ahead, right = (flown.neighbours(name, step, flight) for name in ("ahead", "right"))
    return np.degrees(np.arctan2(right, ahead))


def others_by_distance(bodies, step, flight):
    """(distance, bearing from the nose) of every other aircraft, nearest first."""
    *here, _, heading, _ = bodies[step, flight]
    others = [body[:2] for (at, who), body in bodies.items() if at == step and who != flight]
    return sorted((math.dist(here, xy), reference.bearing_deg(here, xy) - heading) for xy in others)


def test_distance_ranking_gives_the_first_k_of_a_full_sort(record):
    flown = fly(PLANS, record.actions, **NEAREST_FEW)
    for when in flown.seen:
        expected = [bearing for _, bearing in others_by_distance(flown.bodies, *when)[:3]]
        seen = bearings_seen(flown, *when)
        assert len(seen) == len(expected)
        assert (np.abs(reference.signed_deg(seen - expected)) < 0.1).all(), when


def test_threat_ranking_gives_k_different_airborne_aircraft(flown):
    crowded = 0
    for when in flown.seen:
        others = [bearing for _, bearing in others_by_distance(flown.bodies, *when)]
        seen = bearings_seen(flown, *when)
        assert len(seen) == min(len(others), 10)
        crowded += len(others) > 10
        for bearing in seen:
            errors = np.abs(reference.signed_deg(np.array(others) - bearing))
            assert errors.min() < 0.1, when
            others.pop(errors.argmin())
    assert crowded


def test_a_smaller_k_sees_the_top_of_the_same_threat_ranking(record, flown):
    few = fly(PLANS, record.actions, **FEW)
    for when in flown.seen:
        expected = bearings_seen(flown, *when)[:3]
        np.testing.assert_allclose(bearings_seen(few, *when), expected, atol=0.1)


def test_with_all_in_sight_the_raw_rows_are_everyones_position(record):
    flown = fly(PLANS, record.actions, neighbours="all", ranking="distance", features="raw")
    for when, seen in flown.seen.items():
        distance_nm, bearing_deg = np.reshape(others_by_distance(flown.bodies, *when), (-1, 2)).T
        ahead, right, nearness = seen.neighbours[seen.present].T[:3]
        assert seen.neighbours.shape[1] == 8
        np.testing.assert_allclose(10 / nearness - 5, distance_nm, atol=0.01)
        off_deg = reference.signed_deg(np.degrees(np.arctan2(right, ahead)) - bearing_deg)
        assert (np.abs(off_deg) < 0.1).all(), when
    assert max(seen.present.sum() for seen in flown.seen.values()) > 10


def test_all_in_sight_is_refused_in_an_airspace_that_is_too_large():
    env = jaxatc.make("atc-stage4", neighbours="all", sectors=11)
    with pytest.raises(jaxatc.InputError, match="up to 512 aircraft at once"):
        jax.eval_shape(env.reset, jax.random.key(0))


def test_a_policy_is_refused_on_other_features_than_it_learned():
    with pytest.raises(jaxatc.InputError, match="made with features='engineered'"):
        jaxatc.load_policy("pretrained-v1", jaxatc.make("atc-stage2", features="raw"))


ESCORTED = [
    eastbound(),
    eastbound(y=1.0, altitude_ft=35_000.0),
    eastbound(y=-2.0, altitude_ft=31_000.0),
    eastbound(y=8.0),
    Plan((30.0, 0.0), ((-30.0, 0.0),)),
]


def test_threat_ranking_puts_a_far_intruder_before_harmless_company():
    flown = fly(ESCORTED, **FEW)
    assert bearings_seen(flown, 0, 0)[0] == pytest.approx(0, abs=0.1)
    assert (flown.neighbours("threat") > 0).tolist() == [True, False, False]
    assert flown.totals["threats_observed"] == flown.totals["threats"] > 0


def test_distance_ranking_misses_that_intruder_and_reports_it():
    flown = fly(ESCORTED, **NEAREST_FEW)
    assert bearings_seen(flown, 0, 0) == pytest.approx([-90, 90, -90], abs=0.1)
    assert 0 < flown.totals["threats_observed"] < flown.totals["threats"]


def test_rows_of_absent_neighbours_are_zero(flown):
    absent = np.concatenate([seen.neighbours[~seen.present] for seen in flown.seen.values()])
    assert len(absent)
    assert not absent.any()


def test_features_are_of_order_one(flown):
    assert max(np.abs(leaf).max() for leaf in jax.tree.leaves(list(flown.seen.values()))) < 5


def test_a_neighbour_is_described_in_the_aircrafts_own_frame():
    # Seen from an eastbound aircraft: ahead, to the right, above, and crossing to the left.
    other = Plan((20.0, -10.0), ((20.0, 50.0),), altitude_ft=34_000.0)
    flown = fly([eastbound(), other])
    signs = {"ahead": 1, "right": 1, "above": 1, "velocity_ahead": -1, "velocity_right": -1}
    assert {name: np.sign(flown.neighbours(name)[0]) for name in signs} == signs


@pytest.mark.parametrize(
    ("above_ft", "flagged"), [(0, "threat"), (1000, "threat_if_up"), (-1000, "threat_if_down")]
)
def test_a_threat_is_flagged_at_the_level_where_it_lies(above_ft, flagged):
    flown = fly([eastbound(), westbound(35.0, altitude_ft=33_000.0 + above_ft)])
    names = ["threat", "threat_if_up", "threat_if_down"]
    assert [name for name in names if flown.neighbours(name)[0] > 0] == [flagged]


def test_a_turn_clears_the_threat_that_resuming_would_bring_back():
    flown = fly([eastbound(), westbound(45.0)], {(0, 0): (RIGHT, 0, 0), (1, 0): (RIGHT, 0, 0)})
    assert flown.neighbours("threat", step=2)[0] == 0
    assert flown.neighbours("threat_if_resumed", step=2)[0] > 0


def test_a_clearance_shows_to_the_aircraft_and_to_its_neighbour():
    flown = fly([eastbound(), eastbound(y=20.0)], {(0, 0): (LEFT, 0, UP)})
    assert flown.own("cleared_turn", step=0) == flown.own("exit_level_above", step=0) == 0
    assert flown.own("cleared_turn", step=1) < 0
    assert flown.own("exit_level_above", step=1) < 0
    above, cleared = (flown.neighbours(name, 1, 1)[0] for name in ("above", "cleared_above"))
    assert 0 < above < cleared


def test_resuming_is_foreseen_for_the_neighbour_too():
    flown = fly([eastbound(), westbound(45.0)], {(0, 1): (RIGHT, 0, 0), (1, 1): (RIGHT, 0, 0)})
    assert flown.neighbours("threat", step=2)[0] == 0
    assert flown.neighbours("threat_if_resumed", step=2)[0] > 0


def test_a_second_hop_relays_what_the_neighbour_sees():
    plans = [eastbound(), eastbound(y=8.0), westbound(y=40.0)]
    flown = fly(plans, {(0, 1): (LEFT, 0, UP)}, hops=2, **NEAREST_FEW)
    ours, theirs = flown.seen[1, 0], flown.seen[1, 1]
    their_rows = theirs.neighbours[:2, : len(NEIGHBOUR_FEATURES)]
    relayed = ours.neighbours[0, len(NEIGHBOUR_FEATURES) :]
    np.testing.assert_allclose(relayed, [*theirs.own, *their_rows.mean(0)], atol=1e-6)
    assert not ours.neighbours[2].any()

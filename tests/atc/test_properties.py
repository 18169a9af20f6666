"""Any traffic, however degenerate, under any instructions."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from jaxatc.atc.controllers.mvp import Mvp
from tests.atc import reference
from tests.atc.flying import fly
from tests.atc.test_env import assert_same_tracks

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=15)

# Coarse values, so that aircraft often share a point, a track, a speed or a level.
points = st.tuples(*2 * [st.sampled_from([0.0, 5.0, 20.0])])
levels = st.sampled_from([30_000.0, 31_000.0, 36_000.0])
plans = st.builds(
    reference.Plan,
    start=points,
    route=st.tuples(points, points),
    speed_kt=st.sampled_from([120.0, 480.0, 900.0]),
    altitude_ft=levels,
    exit_ft=levels,
    time_s=st.sampled_from([0.0, 7.0, 60.0]),
)
traffic = st.lists(plans, min_size=1, max_size=6).map(lambda p: sorted(p, key=lambda x: x.time_s))
instructions = st.dictionaries(
    st.tuples(st.integers(0, 10), st.integers(0, 5)), st.tuples(*3 * [st.integers(0, 3)])
)


@seeded
@given(traffic, instructions | st.just(Mvp()))
def test_everything_stays_finite_and_every_flight_can_act_and_ends(plans, actions):
    flown = fly(plans, actions)
    for when, seen in flown.seen.items():
        numbers = [*seen.own, *seen.neighbours.flat, *flown.bodies[when], flown.learned[when]]
        assert np.isfinite(numbers).all()
        assert all(map(any, flown.legal[when]))
    assert np.isfinite(list(flown.totals.values())).all()
    assert flown.totals["flights"] == len(plans)


@pytest.mark.parametrize("seed", range(3, 8))
def test_random_sectors_under_random_instructions_match_the_reference(seed):
    plans = reference.busy_sector(seed)
    # A turn is checked along its chord, so a pass within 0.1 NM of the limit may count either way.
    expected = [reference.simulate(plans, reference.at_random(seed), 15, r) for r in (4.9, 5, 5.1)]
    flown = fly(plans, expected[0].actions)
    assert_same_tracks(flown, expected[0])
    for name in expected[0].totals.keys() - {"extra_nm", "planned_nm"}:
        totals = [record.totals[name] for record in expected]
        assert min(totals) <= flown.totals[name] <= max(totals), name

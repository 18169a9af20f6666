"""The tiled search gives what comparing all pairs does, however the traffic lies."""

import functools
from unittest import mock

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.neighbours import survey
from jaxatc.atc.rules import near_pairs, pairs
from jaxatc.atc.rules.geometry import Vector, offset_after
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.rules.separation import Intent, losses_between
from tests.compiling import play_episode, quick_jit

SLOTS = 1010  # not a whole number of tiles
SKIES = {
    "even": lambda draw: (draw.uniform(0, 700, (2, SLOTS)), 0.9),
    "crowded": lambda draw: (draw.uniform(0, 120, (2, SLOTS)), 1.0),
    "thin": lambda draw: (draw.uniform(-1500, 1500, (2, SLOTS)), 0.5),
    "hubs": lambda draw: (
        draw.choice([0, 300, 1400], (2, SLOTS)) + draw.normal(0, 30, (2, SLOTS)),
        0.8,
    ),
    "one airway": lambda draw: (draw.uniform(0, 2000, (2, SLOTS)) * [[0], [1]], 0.8),
    "across the line": lambda draw: (draw.uniform(0, 900, SLOTS) * np.c_[[-0.28, 0.96]], 1.0),
    "one point": lambda draw: (np.zeros((2, SLOTS)), 0.3),
    "fewer than k": lambda draw: (draw.uniform(0, 2000, (2, SLOTS)), 0.006),
    "empty": lambda draw: (draw.uniform(0, 700, (2, SLOTS)), 0.0),
}


def sky(name):
    draw = np.random.default_rng(0)
    position_nm, share = SKIES[name](draw)
    track, speed_kt = draw.uniform(0, 2 * np.pi, SLOTS), draw.uniform(150, 600, SLOTS)
    level_ft = 1000.0 * draw.integers(30, 33, SLOTS)
    intent = Intent(
        Vector(*position_nm),
        Vector(speed_kt * np.sin(track), speed_kt * np.cos(track)),
        level_ft + draw.choice([0, 0, 600], SLOTS),
        level_ft,
        draw.uniform(60, 900, SLOTS),
    )
    return intent, Vector(*draw.normal(0, 3, (2, SLOTS))), draw.random(SLOTS) < share


@functools.cache
def searches(most_untiled):
    def search(intent, error_nm, airborne):
        measured = intent._replace(position_nm=intent.position_nm + error_nm)
        before = Body(intent.position_nm, intent.altitude_ft, None, None)
        moved_nm = offset_after(intent.position_nm, intent.velocity_kt, 15.0)
        after = Body(moved_nm, intent.altitude_after_ft(15.0), None, None)
        with mock.patch.object(pairs, "MOST_SLOTS_UNTILED", most_untiled):
            return (
                survey(intent, intent, airborne, AtcConfig(ranking="distance")),
                survey(intent, measured, airborne, AtcConfig(position_noise_nm=3)),
                losses_between(before, after, airborne, 15.0),
            )

    return quick_jit(search)


@pytest.mark.parametrize("name", SKIES)
def test_tiles_find_the_neighbours_threats_and_losses_of_all_pairs(name):
    tiled, whole = (searches(most)(*sky(name)) for most in (0, SLOTS))
    chex.assert_trees_all_close(tiled, whole, rtol=1e-5, atol=1e-3)
    assert name in ("fewer than k", "empty") or whole[0].threats.sum() > 0


def test_the_pairs_compared_grow_linearly_at_equal_density():
    def compared(position_nm):
        def count(own, other, paired):
            return paired.sum(0)

        everyone = jnp.ones(len(position_nm.east), bool)
        return pairs.reduce_pairs(count, (), position_nm, everyone, lambda _: 100.0).sum()

    draw = np.random.default_rng(0)
    small, large = (
        quick_jit(compared)(Vector(*draw.uniform(0, 22.6 * count**0.5, (2, count))))
        for count in (2000, 20_000)
    )
    assert 9 < large / small < 13


def test_near_pairs_are_each_worked_out_once_and_far_ones_never():
    def compared(position_nm):
        def count(own, other, paired):
            near = paired * ((other - own).length() < 9)
            return (paired, near), (0 * paired, near)

        everyone = jnp.ones(len(position_nm.east), bool)
        return near_pairs.sum_near_pairs(count, position_nm, position_nm, everyone, 9.0)

    points_nm = np.random.default_rng(0).uniform(0, 700, (SLOTS, 2))
    worked_out, near = quick_jit(compared)(Vector(*points_nm.T))
    within = np.linalg.norm(points_nm[:, None] - points_nm, axis=-1) < 9
    np.testing.assert_array_equal(near, within.sum(0) - 1)
    assert worked_out.sum() < 0.1 * SLOTS * (SLOTS - 1) / 2


def test_sectors_share_a_band_and_enter_in_order():
    env = jaxatc.make("atc-stage4", sectors=7)
    scenario = jax.device_get(quick_jit(env.scenario)(jax.random.key(0)))
    assert env.num_actors == len(scenario.entry_time_s) == 350
    assert (np.diff(scenario.entry_time_s) >= 0).all()
    assert set(scenario.altitude_ft - scenario.floor_ft) == {1000, 2000, 3000}
    assert scenario.ceiling_ft - scenario.floor_ft == 4000
    assert 2 * 160 + 100 < np.ptp(scenario.position_nm, axis=0).max() < 2 * 160 + 240


@pytest.mark.slow
def test_a_tiled_episode_of_500_aircraft_counts_what_all_pairs_count(monkeypatch):
    def flown(most_untiled):
        monkeypatch.setattr(pairs, "MOST_SLOTS_UNTILED", most_untiled)
        env = jaxatc.make("atc-stage4", sectors=10)
        policy, key = jaxatc.load_policy("direct", env), jax.random.key(0)
        return jax.jit(lambda key: play_episode(env, policy, key, key))(key)

    tiled, whole = flown(0), flown(500)
    assert whole["entry_delay_s"] > 0 < whole["los_events"]
    chex.assert_trees_all_close(tiled, whole, rtol=1e-4)


@pytest.mark.parametrize("aircraft", [10, 16])
def test_one_small_scenario_compiles_outside_a_batch(aircraft):
    env = jaxatc.airspace(jaxatc.Scenario.circle(aircraft))
    _, step = jaxatc.compiling.jit(env.reset)(jax.random.key(0))
    assert step.observation.present.sum() == aircraft * min(aircraft - 1, 10)

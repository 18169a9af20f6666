"""Hardness is part of each stage's definition."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely

import jaxatc
from jaxatc.atc.controllers import baselines
from jaxatc.atc.network import AtcNetwork, AtcNetworkConfig
from jaxatc.atc.problem import ATC
from jaxatc.core.types import take
from jaxatc.networks.registry import BUILT_IN
from tests.atc.reference import signed_deg
from tests.compiling import play_episode, quick_jit

AIRCRAFT = {1: 1, 2: 2, 3: 8, 4: 50}
EPISODES = {1: 128, 2: 256, 3: 32, 4: 8}


def keys(stage):
    return jax.random.split(jax.random.key(stage), EPISODES[stage])


@functools.cache
def scenarios(stage):
    generate = jaxatc.make(f"atc-stage{stage}").generate
    many = jax.random.split(jax.random.key(stage), 512)
    return jax.device_get(quick_jit(jax.vmap(generate))(many))


@functools.cache
def under_direct(stage):
    """Each episode's totals, and the most aircraft that were airborne at once."""
    env = jaxatc.make(f"atc-stage{stage}")

    def episode(key):
        def advance(carry):
            state, step, peak = carry
            return *env.step(state, baselines.direct(key, step)), jnp.maximum(
                peak, step.active.sum()
            )

        start = (*env.reset(key), 0)
        state, _, peak = jax.lax.while_loop(lambda carry: ~carry[1].done, advance, start)
        return env.totals(state) | {"peak": peak}

    # Only fifty aircraft run long enough to repay the optimiser.
    jit = jaxatc.core.compiling.jit if stage == 4 else quick_jit
    return jax.device_get(jit(jax.vmap(episode))(keys(stage)))


@pytest.mark.parametrize("stage", AIRCRAFT)
def test_under_direct_every_flight_enters_and_arrives(stage):
    totals = under_direct(stage)
    assert (totals["flights"] == AIRCRAFT[stage]).all()
    assert (totals["arrived"] == AIRCRAFT[stage]).all()
    assert not totals["steps_short_of_slots"].any()


@pytest.mark.parametrize(("stage", "low", "high"), [(1, 0, 0), (2, 1, 1), (3, 0.7, 1), (4, 0.7, 1)])
def test_the_share_of_flights_with_a_loss_under_direct(stage, low, high):
    assert low <= under_direct(stage)["flights_with_los"].mean() / AIRCRAFT[stage] <= high


def test_stage_4_always_has_40_airborne_at_its_peak():
    assert under_direct(4)["peak"].min() >= 40


@pytest.mark.parametrize("stage", AIRCRAFT)
def test_geometry_speeds_and_levels_are_drawn_anew(stage):
    drawn = scenarios(stage)
    for values in (drawn.position_nm[:, 0, 0], drawn.heading_deg[:, 0], drawn.speed_kt[:, 0]):
        assert len(np.unique(values)) > 0.95 * len(values)
    assert len(np.unique(drawn.altitude_ft[:, 0])) > 3


@pytest.mark.parametrize("stage", AIRCRAFT)
def test_flights_come_in_order_on_whole_levels_within_the_band(stage):
    drawn = scenarios(stage)
    assert (np.diff(drawn.entry_time_s) >= 0).all()
    for levels in (drawn.altitude_ft, drawn.exit_level_ft, drawn.cleared_level_ft):
        assert (levels % 1000 == 0).all()
        assert (drawn.floor_ft[:, None] <= levels).all()
        assert (levels <= drawn.ceiling_ft[:, None]).all()


def test_stage_1_starts_under_a_wrong_lateral_and_level_clearance():
    drawn = scenarios(1)
    assert set(np.sign(drawn.cleared_turn_deg).ravel()) == {-1, 1}
    assert set(np.sign(drawn.cleared_level_ft - drawn.exit_level_ft).ravel()) == {-1, 1}


def test_stage_2_meets_on_one_level_at_every_angle():
    drawn = scenarios(2)
    assert (np.ptp(np.hstack([drawn.altitude_ft, drawn.exit_level_ft]), axis=1) == 0).all()
    angles_deg = signed_deg(np.diff(drawn.heading_deg))
    assert np.histogram(angles_deg, bins=24, range=(-180, 180))[0].min() > 0


@pytest.mark.parametrize(("stage", "levels"), [(3, 2), (4, 3)])
def test_busy_stages_use_few_levels_and_some_flights_change_level(stage, levels):
    drawn = scenarios(stage)
    used = [len(set(row)) for row in np.hstack([drawn.altitude_ft, drawn.exit_level_ft])]
    assert max(used) == levels
    assert 0.1 < (drawn.altitude_ft != drawn.exit_level_ft).mean() < 0.5


def test_stage_4_flies_on_three_levels_in_a_band_of_five():
    drawn = scenarios(4)
    assert {len(set(row)) for row in drawn.altitude_ft} == {3}
    assert (drawn.ceiling_ft - drawn.floor_ft == 4000).all()


@pytest.fixture(scope="module")
def stage_1_returns():
    env, network = jaxatc.make("atc-stage1"), AtcNetwork(BUILT_IN["gat"], AtcNetworkConfig())

    def mean_return(choice):
        blank = jax.eval_shape(env.reset, keys(1)[0])[1].observation
        weights = network.init(jax.random.key(0), jax.tree.map(jnp.zeros_like, blank))

        def policy(key, step):
            logits = jnp.where(step.action_mask, network.apply(weights, step.observation)[0], -1e9)
            sampled, likeliest = jax.random.categorical(key, logits), logits.argmax(-1)
            others = [env.sample_action(key, step), baselines.direct(key, step)]
            return jnp.stack([sampled, likeliest, *others])[choice]

        totals = jax.vmap(lambda key: play_episode(env, policy, *jax.random.split(key)))(keys(1))
        return totals["return"].mean()

    compiled = quick_jit(mean_return)
    names = ["sampled", "likeliest", "random", "direct"]
    return {name: float(compiled(choice)) for choice, name in enumerate(names)}


@pytest.mark.parametrize("policy", ["sampled", "likeliest", "random"])
def test_an_untrained_policy_scores_under_400_on_stage_1(stage_1_returns, policy):
    assert stage_1_returns[policy] < 400


def test_direct_scores_near_500_on_stage_1(stage_1_returns):
    assert 475 < stage_1_returns["direct"] < 500


def drawn(name, count):
    keys = jax.random.split(jax.random.key(0), count)
    many = jax.device_get(quick_jit(jax.vmap(jaxatc.make(name).generate))(keys))
    return [take(many, index) for index in range(count)]


def test_flights_among_obstacles_start_and_end_in_the_open_and_many_are_blocked():
    in_the_open, blocked = [], []
    for scenario in drawn("atc-obstacles", 50):
        rings = shapely.polygons([*scenario.areas.ring_nm])
        assert (
            shapely.is_valid(rings).all() and shapely.is_ccw(shapely.get_exterior_ring(rings)).all()
        )
        ends_nm = np.stack([scenario.position_nm, scenario.waypoints_nm[:, 0]], axis=1)
        assert shapely.contains_xy(shapely.Polygon(scenario.sector_nm), *ends_nm.T).all()
        areas = shapely.union_all(rings)
        in_the_open += [~shapely.contains_xy(areas, *ends_nm.T).any(0)]
        blocked += [shapely.intersects(areas, shapely.linestrings(ends_nm))]
    assert np.mean(in_the_open) > 0.99 and np.mean(blocked) > 0.4


def test_merging_flights_keep_one_level_and_most_are_due_at_the_fix_too_close():
    close = []
    for scenario in drawn("atc-merge", 50):
        assert scenario.floor_ft == scenario.ceiling_ft
        assert np.ptp(scenario.waypoints_nm, axis=0).max() < 1e-3
        due_h = scenario.entry_time_s / 3600 + np.hypot(*scenario.position_nm.T) / scenario.speed_kt
        gaps_nm = np.diff(np.sort(due_h)) * scenario.speed_kt.mean()
        close += [(np.append(gaps_nm, 9) < 5) | (np.append(9, gaps_nm) < 5)]
    assert np.mean(close) > 0.7


@pytest.mark.parametrize("arch", ATC.architectures())
def test_every_architecture_reads_the_areas_and_the_foresight(arch, extended):
    network = AtcNetwork(ATC.architectures()[arch], AtcNetworkConfig())
    params = jax.eval_shape(network.init, jax.random.key(0), extended)["params"]
    assert {"areas_beside", "foresight_beside"} < params["own_encoder"]["Dense_0"].keys()
    assert ("foresight_beside" in params["neighbour_encoder"]["Dense_0"]) == (arch != "flatten")


@pytest.fixture(scope="module")
def extended():
    return jaxatc.make("atc-obstacles", foresight=True).observation_spec()

"""Forecasts against what is then flown, and the controllers that use them."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc import Scenario
from jaxatc.atc.observing import paths
from jaxatc.atc.observing.observation import Observation
from jaxatc.core.actor_critic import as_policy
from jaxatc.envs.atc import FORESIGHT_FEATURES, NEIGHBOUR_FORESIGHT_FEATURES
from jaxatc.problem.registry import source_of
from jaxatc.runs.config import resolve
from jaxatc.runs.policies import read_policy, starting_policy
from tests.compiling import quick_jit

KEY = jax.random.key(0)


def test_a_forecast_follows_turns_speeds_and_corners_as_they_are_flown():
    start_nm = [[-70, 200 * i] for i in range(4)]
    routes = [[[0, y], [60, y + 60]] for _, y in start_nm]
    env = jaxatc.airspace(Scenario.of(start_nm, routes, [450, 450, 300, 400]), step_s=5)
    first = jnp.array([[0, 0, 0], [1, 0, 0], [2, 2, 0], [0, 1, 0]])
    actions = jnp.zeros((int(paths.ENDS_S[-1]) // 5, 4, 3), int).at[0].set(first)

    @quick_jit
    def forecast_and_flown():
        def advance(state, action):
            state, _ = env.step(state, action)
            return state, state.fleet.body.position_nm.to_array()

        state, step = env.reset(KEY)
        turns, notches = jnp.array([[0.0, -15, 15, 0]]), jnp.array([[0.0, 0, 1, -1]])
        path = paths.paths(step.situation, turns, notches, env.config)
        return (path.start_nm + path.moved_nm).to_array()[:, 0], jax.lax.scan(
            advance, state, actions
        )[1]

    forecast_nm, flown_nm = forecast_and_flown()
    error_nm = np.linalg.norm(forecast_nm - flown_nm[(paths.ENDS_S // 5 - 1).astype(int)], axis=-1)
    assert error_nm[paths.ENDS_S < 300].max() < 0.15 and error_nm.max() < 1.5


@pytest.fixture(scope="module")
def head_on():
    """They meet after 160 s. A third flies 1,000 ft above the first."""
    starts, ends = [[-20, 0], [20, 0], [-20, 1]], [[[90, 0]], [[-90, 0]], [[90, 1]]]
    return Scenario.of(starts, ends, level_ft=[35_000, 35_000, 36_000])


@pytest.fixture(scope="module")
def foreseeing(head_on):
    return quick_jit(jaxatc.airspace(head_on, foresight=True).reset)(KEY)[1]


def test_each_risk_says_what_that_instruction_would_lead_to(foreseeing):
    extra = foreseeing.observation.extra
    own = dict(zip(FORESIGHT_FEATURES, extra["foresight"][0], strict=True))
    # A collision counts 2, in the piece that starts at 155 s. That before is 1.25 NM off.
    assert own["risk_if_kept"] == pytest.approx(max(2 * 200 / 355, 1.75 * 200 / 310), abs=0.01)
    assert own["risk_if_far_left"] == own["risk_if_far_right"] == own["risk_if_down"] == 0
    assert 0 < own["risk_if_left"] < own["risk_if_kept"] < own["risk_if_up"]
    earlier = extra["neighbour_foresight"][
        :2, 0, NEIGHBOUR_FORESIGHT_FEATURES.index("entered_earlier")
    ]
    assert earlier.tolist() == [-1, 1]


def test_pretrained_works_out_its_foresight_on_a_plain_stage(head_on, foreseeing, caplog):
    plain = jaxatc.airspace(head_on)
    step = quick_jit(plain.reset)(KEY)[1]
    assert type(step.observation) is Observation
    for ours, theirs in zip(step.observation, foreseeing.observation[:3], strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)
    policy = quick_jit(jaxatc.load_policy("pretrained", plain))
    assert policy(KEY, step).any()
    np.testing.assert_array_equal(policy(KEY, step), policy(KEY, foreseeing))
    assert not caplog.text

    by_hand = jaxatc.TimeStep(*step[:8])
    earlier = quick_jit(jaxatc.load_policy("pretrained-v1", plain))
    np.testing.assert_array_equal(policy(KEY, by_hand), earlier(KEY, by_hand))
    assert "pretrained-v1 plays in its place" in caplog.text


def test_lookahead_parts_what_would_meet_and_leaves_the_rest_alone():
    one_level = {"band_ft": (35_000, 35_000)}
    merge = Scenario.of([[-60, -30], [-60, 30]], [[[0, 0], [50, 0]]] * 2, **one_level)
    abreast = Scenario.of([[0, 0], [0, 7]], [[[90, 0]], [[90, 7]]])
    blind = Scenario.crossing(180, uncontrolled=[0], **one_level)
    scenarios = [Scenario.circle(8), Scenario.crossing(90, **one_level), merge, blind, abreast]
    scores = jaxatc.evaluate("lookahead", env=jaxatc.airspace(scenarios), per_scenario=True)
    assert not scores.los_events.any() and (scores.arrived == scores.flights).all()
    assert (scores.instructions_per_flight > 0).tolist() == [True] * 4 + [False]


def test_a_new_episode_comes_with_its_own_situation():
    env = jaxatc.adapters.AutoReset(jaxatc.make("atc-stage1"))
    state, _ = quick_jit(env.reset)(KEY)
    advance, step = quick_jit(env.step), None
    while step is None or not step.done:
        state, step, _ = advance(state, jnp.zeros((1, 3), int))
    assert step.situation.body.position_nm == state.env_state.fleet.body.position_nm


def test_parameters_with_foresight_refuse_a_step_without_it():
    source = source_of(jaxatc.make("atc-stage2"))
    stored, (_, step) = read_policy("pretrained", source, {}), jax.eval_shape(source.env.reset, KEY)
    with pytest.raises(jaxatc.InputError, match="foresight=True"):
        jax.eval_shape(as_policy(stored.network, stored.params), KEY, step)


def test_a_run_without_foresight_starts_from_the_pretrained_of_its_time():
    source = source_of(jaxatc.make("atc-stage2"))
    settings = {"network.width": 48, "network.neighbour_layers": 2, "network.trunk_width": 96}
    config = resolve(source, "gat", 0, settings | {"curriculum.start_from": "pretrained"})
    released = read_policy("pretrained-v1", source, {})
    assert starting_policy(config).params_sha256 == released.params_sha256

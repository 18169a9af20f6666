"""Specs and world states."""

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.observing.world import WORLD_FEATURES, world_state
from jaxatc.core.types import take
from tests.adapters.toys import Corridor
from tests.allocation.examples import arrays, document
from tests.atc.flying import scenario_of
from tests.atc.reference import CEILING_FT, FLOOR_FT, Plan
from tests.compiling import quick_jit


def test_specs_need_no_work_from_the_author():
    env = Corridor()
    assert env.observation_spec() == jax.ShapeDtypeStruct((3, 2), np.float32)
    assert env.action_spec() == ((3, 1), np.int32, 3, ("action",))


def test_specs_follow_the_settings():
    env = jaxatc.make("atc-stage3", neighbours=4)
    assert env.observation_spec().present == jax.ShapeDtypeStruct((8, 4), bool)
    assert env.action_spec() == ((8, 3), np.int32, 4, ("lateral", "speed", "level"))


@pytest.mark.parametrize("slots", [3, 12])
def test_the_airspaces_world_state_counts_flights_whatever_slots_they_have(slots):
    # Two fly, a third is held behind the first, and nine are to come, the next in 8 steps.
    rows, times_s = (0.0, 50.0, 0.0, 100.0), (0, 0, 0, 120)
    plans = [Plan((0.0, y), ((80.0, y),), time_s=t) for y, t in zip(rows, times_s, strict=True)]
    env = AtcEnv(lambda _: scenario_of(plans), slots, AtcConfig(wind_kt=50))
    state = quick_jit(lambda key: env.reset(key)[0])(jax.random.key(0))
    to_go_s, levels = 3600 * 80 / plans[0].speed_kt, (CEILING_FT - FLOOR_FT) / 1000 + 1
    expected = dict.fromkeys(WORLD_FEATURES, 0) | {
        "airborne": 2 / 27,
        "held": 1 / 3,
        "still_to_enter": 9 / 34,
        "nearness_of_next_entry": 0.5,
        "mean_time_to_go": to_go_s / (to_go_s + 600),
        "levels": levels / (levels + 5),
        "wind": 0.5,
    }
    fields = {name: getattr(state, name) for name in ("fleet", "waiting", "airborne")}
    mirrored = state._replace(**take(jax.device_get(fields), np.s_[::-1]))
    for each in (state, mirrored):
        np.testing.assert_allclose(quick_jit(world_state)(each), list(expected.values()), atol=1e-5)


def test_allocations_world_state_ignores_units_padding_and_the_order_of_tasks():
    env = jaxatc.make("allocation", order="agent-first")

    def after_one_choice(agents, tasks, choice):
        play = quick_jit(lambda i: env.world_state(env.step(env.start(i)[0], choice)[0]))
        return play(arrays(document(agents, tasks)))

    def team(scale):
        agents = [([0, 0], [1, 0], 1 / scale), ([0, 0], [0, 1], 1 / scale)]
        return agents, [([3, 4], [1, 1], 5 * scale), ([0, 5], [0, 1], 5 * scale)]

    plain = after_one_choice(*team(1), np.array([[0]]))
    # One of two agents waits at time 5 and could be home at 10, which is the unit of time.
    expected = [1, 2 / 3, 1 / 2, 2 / 22, 2 / 22, 1 / 3, 0.75 / 2.75]
    np.testing.assert_allclose(plain[:-1], expected, rtol=1e-5)
    assert 0 < plain[-1] < 1
    agents, tasks = team(1000)
    padded = [*agents, ([9, 9], [0, 0], 1)], [([7, 7], [0, 0], 0), *tasks[::-1]]
    np.testing.assert_allclose(after_one_choice(*padded, np.array([[2]])), plain, rtol=1e-5)

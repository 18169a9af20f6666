import collections
import subprocess
import sys

import jax
import numpy as np
import pytest
import supersuit
from pettingzoo.test import parallel_api_test, parallel_seed_test

import jaxatc
from jaxatc.adapters.pettingzoo import parallel_env
from jaxatc.atc.config import AtcConfig
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.generators.crossings import converging_eight
from tests.adapters.toys import Corridor
from tests.compiling import quick_jit


def airspace():
    return jaxatc.adapters.pettingzoo.parallel_env("atc-stage3")


def test_pettingzoos_own_checks_pass():
    parallel_api_test(airspace(), num_cycles=200)
    parallel_seed_test(airspace, num_cycles=50)


def test_every_flight_ends_once_and_is_paid_its_award():
    env, earned, ends = airspace(), {}, []
    observations, infos = env.reset(seed=3)
    while env.agents:
        assert all(seen in env.observation_space(agent) for agent, seen in observations.items())
        masks = {agent: infos[agent]["action_mask"] for agent in env.agents}
        assert all(mask[0][0] and not mask[0][3] for mask in masks.values())  # nothing to resume
        observations, rewards, ended, _, infos = env.step({})
        earned = earned | {agent: max(earned.get(agent, 0), r) for agent, r in rewards.items()}
        ends += filter(ended.get, ended)
    assert sorted(ends) == env.possible_agents
    assert max(earned.values()) == pytest.approx(500, abs=0.1)


def test_seeds_differ_and_a_malformed_action_is_refused():
    env = airspace()
    first, second = (env.reset(seed=seed)[0]["aircraft_0"]["own"] for seed in (0, 1))
    assert not np.array_equal(first, second)
    with pytest.raises(jaxatc.InputError, match="aircraft_0"):
        env.step({"aircraft_0": [0, 0, 9]})


def test_the_adapters_import_without_pettingzoo():
    code = (
        "import sys, jaxatc.adapters; sys.exit(bool({'pettingzoo', 'gymnasium'} & {*sys.modules}))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("flat", [False, True])
def test_any_env_passes_pettingzoos_own_checks(flat):
    parallel_api_test(parallel_env(Corridor(), flat=flat))
    parallel_api_test(parallel_env("allocation", flat=flat, order="agent-first", tasks=3))


def test_every_robot_is_an_agent_with_the_notes_dictionary():
    env = parallel_env("allocation", order="simultaneous")
    parallel_api_test(env)
    seen = env.reset(seed=0)[0]
    assert len(seen) == 12 and seen["actor_11"] in env.observation_space("actor_11")
    shapes = {name: part.shape for name, part in seen["actor_11"].items()}
    assert shapes == {"ego": (11,), "tasks": (10, 8), "others": (12, 11)}


def test_every_leaf_of_an_observation_lies_in_its_space():
    env = parallel_env("allocation", order="agent-first", tasks=3)
    assert env.reset(seed=0)[0]["actor_0"] in env.observation_space("actor_0")


def test_truncation_reaches_the_agent_with_its_true_last_observation():
    env = parallel_env(Corridor(limit=4))
    start = env.reset(seed=0)[0]["actor_0"]
    for _ in range(4):
        seen, rewards, ended, truncated, _ = env.step({agent: [1] for agent in env.agents})
    assert (ended, truncated) == (
        {"actor_0": False, "actor_2": True},
        {"actor_0": True, "actor_2": False},
    )
    assert not env.agents and rewards["actor_0"] == 1
    np.testing.assert_array_equal(seen["actor_0"], start + 4)


def test_a_reused_slot_needs_flat_unless_its_actors_have_names():
    plain, flat = (parallel_env(Corridor(reuse=True), flat=flat) for flat in (False, True))
    for env in (plain, flat):
        env.reset(seed=0)
        env.step({})
    with pytest.raises(jaxatc.InputError, match="Pass flat=True"):
        plain.step({})
    _, _, ended, _, infos = flat.step({})
    assert infos["actor_1"]["terminated"] and infos["actor_1"]["active"] and not ended["actor_1"]


def test_settings_with_an_env_are_refused():
    with pytest.raises(jaxatc.InputError, match="drop wind_kt"):
        parallel_env(Corridor(), wind_kt=30)


def test_flights_that_share_slots_are_agents_of_their_own():
    env = parallel_env(AtcEnv(converging_eight, 3, AtcConfig()))
    env.reset(seed=0)
    awarded, handovers = collections.Counter(), 0
    while env.agents:
        before = set(env.agents)
        seen, rewards, ended, _, _ = env.step({})
        leaving, entering = set(filter(ended.get, ended)), set(env.agents) - before
        assert leaving == before - set(env.agents)
        assert not any(seen[agent]["own"].any() for agent in leaving)
        assert all(rewards[agent] == 0 and seen[agent]["own"].any() for agent in entering)
        awarded.update(agent for agent, reward in rewards.items() if reward > 300)
        handovers += len(before) == 3 and bool(entering)
    assert awarded == {f"aircraft_{flight}": 1 for flight in range(8)}
    assert handovers


def plain_episode(reset, step_once, seed, actions):
    """Each slot's return, and how many slots start empty."""
    state, step = reset(jax.random.key(seed))
    earned, late = 0, int((~step.active).sum())
    for action in actions:
        state, step = step_once(state, action)
        earned += np.asarray(step.reward, float)
        if step.done:
            return earned, late


@pytest.fixture(scope="module")
def stage_4():
    env = jaxatc.make("atc-stage4")
    actions = np.random.default_rng(0).integers(3, size=(400, 50, 3), dtype=np.int32)
    reset, step_once = quick_jit(env.reset), quick_jit(env.step)
    return actions, [plain_episode(reset, step_once, seed, actions) for seed in (5, 6)]


def vectorised(env, copies, black_death=True):
    env = supersuit.black_death_v3(env) if black_death else env
    return supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), copies)


@pytest.mark.parametrize("black_death", [True, False])
def test_supersuit_pays_what_the_plain_environment_does(stage_4, black_death):
    actions, episodes = stage_4
    env = vectorised(parallel_env("atc-stage4", flat=True), 2, black_death)
    seen, _ = env.reset(seed=5)
    assert (~seen.any(-1)).sum() == sum(late for _, late in episodes) > 50
    earned, over = np.zeros(100), np.zeros(100, bool)
    for action in actions:
        seen, rewards, ended, truncated, _ = env.step(np.tile(action, (2, 1)))
        assert np.abs(seen).max() <= env.observation_space.high.min()
        earned += rewards * ~over
        over |= (ended | truncated) > 0
        if over.all():
            break
    assert over.all() and seen[ended > 0, -1].any()  # and the next episode has begun
    expected = np.concatenate([returns for returns, _ in episodes])
    np.testing.assert_allclose(earned, expected, rtol=1e-4, atol=0.05)


def test_unseeded_copies_play_different_episodes():
    first, second = np.split(vectorised(parallel_env(Corridor(), flat=True), 2).reset()[0], 2)
    assert not np.array_equal(first, second)

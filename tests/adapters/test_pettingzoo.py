import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import jaxatc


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

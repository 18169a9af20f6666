"""Users' instances as objects, to plan and to train on."""

from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.allocation.files.reading import read_instances

SITE = Path(__file__).parents[2] / "examples/site.csv"


def errand(far, minutes=1.0):
    agent = {"start": (0, 0), "capabilities": np.ones(1), "speed": 1 / minutes}
    task = {"position": [far, 0], "requirements": [1], "duration": minutes}
    return {"agents": [agent], "tasks": [task] * far}


def test_a_table_its_file_and_its_dicts_give_one_plan():
    documents = [named.as_document() for named in read_instances(SITE)]
    forms = [SITE, pd.read_csv(SITE), documents, documents[0]]
    plans = [jaxatc.evaluate("greedy", instances=form)["plans"].item()[0] for form in forms]
    assert len({str((plan["makespan"], plan["routes"])) for plan in plans}) == 1


def test_a_function_plans_as_its_name_does():
    env, errands = jaxatc.make("allocation"), [errand(1), errand(3)]
    mine = {"mine": jaxatc.load_policy("greedy", env)}
    scores = jaxatc.evaluate(mine, "greedy", instances=errands, per_scenario=True)
    assert scores["makespan"].tolist() == [3, 9, 3, 9]


def test_training_draws_every_instance_and_its_reward_ignores_the_unit_of_time():
    def first_rewards(minutes):
        env = jaxatc.learner(instances=[errand(far, minutes) for far in (1, 2, 3)]).env

        def two_steps(key):
            state, step = env.reset(key)
            for _ in range(2):
                state, step = env.step(state, env.sample_action(key, step))
            return -step.reward[0] / minutes, env.learning_reward(step)

        return jax.jit(jax.vmap(two_steps))(jax.random.split(jax.random.key(0), 32))

    (trips, learned), (_, in_seconds) = first_rewards(1), first_rewards(60)
    assert set(np.round(trips).tolist()) == {3, 5, 7}
    np.testing.assert_allclose(in_seconds, learned, atol=1e-4)
    assert np.abs(learned).max() > 0.01


@pytest.mark.slow
def test_a_sweep_trains_on_a_file_and_is_verified(tmp_path, capsys):
    from jaxatc.cli import main

    words = [
        "--arch",
        "gat",
        "--seeds",
        "0",
        "--set",
        "ppo.total_steps=8000",
        "--out",
        str(tmp_path),
    ]
    assert main(["sweep", "--instances", str(SITE), *words]) == 0
    assert "tested on the scenarios that they trained on" in capsys.readouterr().out
    run = str(tmp_path / "instances-site/gat/seed-0")
    assert main(["verify", run]) == 2
    assert main(["verify", run, "--instances", str(SITE)]) == 0
    assert jaxatc.report(tmp_path).runs["instances"].tolist() == [1]

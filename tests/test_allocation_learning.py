"""Default settings learn to allocate. docs/allocation.md has the full table."""

import numpy as np
import pytest

import jaxatc

pytestmark = pytest.mark.slow


def mean_makespan(policy):
    return jaxatc.evaluate(policy, env="allocation")["mean_makespan"].item()


def trained(directory, steps, **settings):
    short = {"ppo.total_steps": steps, "evaluation.points": 1}
    run = jaxatc.train("allocation", "gat", settings=short | settings, directory=directory)
    return run.evaluation["mean_makespan"]


def test_the_pointer_beats_its_prior_and_greedy(tmp_path):
    assert trained(tmp_path, 300_000) < 0.96 * min(map(mean_makespan, ["untrained", "greedy"]))


@pytest.mark.parametrize("readout", ["pooled", "cat", "gated"])
def test_legacy_readouts_beat_random(readout, tmp_path):
    assert trained(tmp_path, 80_000, **{"network.readout": readout}) < 0.7 * mean_makespan("random")


@pytest.mark.parametrize("readout", ["pooled", "gat", "cat", "gated"])
def test_jraph_trains_each_readout_as_the_dense_back_end_does(readout, tmp_path):
    settings = {
        "network.readout": readout,
        "ppo.total_steps": 1024,
        "ppo.num_envs": 8,
        "ppo.minibatch_size": 128,
        "evaluation.points": 1,
        "evaluation.scenarios": 2,
    }
    dense, jraph = (
        jaxatc.train(
            "allocation", "gat", 0, settings | {"network.backend": b}, tmp_path / b
        ).metrics
        for b in ("dense", "jraph")
    )
    assert (jraph["approx_kl"] > 1e-6).all()  # the policy moved
    columns = ["approx_kl", "policy_loss", "value_loss"]
    np.testing.assert_allclose(jraph[columns][:1], dense[columns][:1], rtol=0.02, atol=1e-5)


@pytest.mark.parametrize("readout", ["pooled", "cat", "gated"])
def test_simultaneous_readouts_beat_a_fixed_order_of_the_tasks(readout, tmp_path):
    def first_open_task(key, step):
        return step.action_mask.argmax(-1)

    env = jaxatc.make("allocation", order="simultaneous")
    fixed = jaxatc.evaluate(first_open_task, env=env)["mean_makespan"].item()
    settings = {"network.readout": readout, "evaluation.points": 1}
    scores = jaxatc.train(env, "gat", settings=settings, directory=tmp_path).evaluation
    # A policy that always stalls would have greedy's makespan.
    assert scores["mean_makespan"] < 0.93 * fixed and scores["finished_by_greedy"] <= 5

"""Default settings learn to allocate. docs/allocation.md has the full table."""

import pytest

import jaxatc

pytestmark = pytest.mark.slow


def mean_makespan(policy):
    return jaxatc.evaluate(policy, env="allocation")["mean_makespan"].item()


def trained(directory, **settings):
    run = jaxatc.train("allocation", "gat", settings=settings, directory=directory)
    return run.evaluation["mean_makespan"]


def test_the_pointer_beats_its_prior_and_greedy(tmp_path):
    assert trained(tmp_path) < 0.96 * min(map(mean_makespan, ["untrained", "greedy"]))


@pytest.mark.parametrize("readout", ["pooled", "cat", "gated"])
def test_legacy_readouts_beat_random(readout, tmp_path):
    assert trained(tmp_path, **{"network.readout": readout}) < 0.9 * mean_makespan("random")

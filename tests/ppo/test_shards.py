"""JAX's number of devices is fixed when it starts, so this runs in a process of its own."""

import dataclasses
import os
import subprocess
import sys
from pathlib import Path

import chex
import jax
import numpy as np
import pytest
from jax.sharding import Mesh, PartitionSpec

from jaxatc.networks.memory import Recurrent
from jaxatc.ppo import Ppo, PpoConfig
from jaxatc.ppo.shards import AXIS, Shards
from tests.ppo.probes import Mlp, Scripted, SplitMlp

# Sizes that do not divide, resets within a rollout, and NaN in the empty slots.
CONFIG = PpoConfig(num_envs=6, rollout_steps=7, epochs=2, minibatch_size=25, block_size=10)
CENTRAL = dataclasses.replace(CONFIG, critic="central")
LEARNERS = {
    "actors": (Mlp(), CONFIG),
    "scenarios": (SplitMlp(), CENTRAL),
    "sequences": (Recurrent(SplitMlp()), dataclasses.replace(CENTRAL, minibatch_size=70)),
}


@pytest.mark.slow
@pytest.mark.parametrize("rows", LEARNERS)
def test_a_sharded_update_matches_the_unsharded_one(rows):
    command = [sys.executable, "-m", "tests.ppo.test_shards", rows]
    three = os.environ | {"JAX_NUM_CPU_DEVICES": "3", "JAX_PLATFORMS": "cpu"}
    done = subprocess.run(command, env=three, cwd=Path(__file__).parents[2], capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"equal\n"), done.stderr.decode()


def compare(network, config):
    alone, spread = (Ppo(Scripted(np.nan), network, config, Shards(count)) for count in (1, 3))
    start, whole = jax.jit(alone.init)(0), PartitionSpec()
    sharded = jax.shard_map(
        lambda state: spread.run(state, 10**6, 3),
        mesh=Mesh(np.array(jax.devices()), (AXIS,)),
        in_specs=whole,
        out_specs=whole,
        check_vma=False,
    )
    expected = jax.jit(lambda state: alone.run(state, 10**6, 3))(start)
    assert (expected[1]["approx_kl"] > 1e-6).all()
    chex.assert_trees_all_close(jax.jit(sharded)(start), expected, rtol=1e-3, atol=1e-5)
    print("equal")


if __name__ == "__main__":
    compare(*LEARNERS[sys.argv[1]])

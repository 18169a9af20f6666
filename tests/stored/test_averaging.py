from pathlib import Path

import jax
import numpy as np
import safetensors.numpy

from jaxatc.problem import registry
from jaxatc.runs import averaging
from jaxatc.runs.policies import read_policy

STORED = Path(__file__).parent / "format-2/atc/policy.safetensors"


def test_the_mean_of_a_policy_and_zeros_opens_as_half_of_it(tmp_path):
    zeros, out = tmp_path / "zeros.safetensors", tmp_path / "mean.safetensors"
    arrays = safetensors.numpy.load_file(STORED)
    safetensors.numpy.save_file({name: 0 * array for name, array in arrays.items()}, zeros)
    averaging.main(str(out), str(zeros), str(STORED))
    whole, half = (read_policy(p, registry.named("atc-stage2"), {}).params for p in (STORED, out))
    jax.tree.map(lambda a, b: np.testing.assert_array_equal(a / 2, b), whole, half)

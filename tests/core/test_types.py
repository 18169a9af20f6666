import numpy as np
import pytest

from jaxatc.core.types import pick


@pytest.mark.parametrize("repeats", [1, 3], ids=["written out", "cumulative"])
def test_pick_follows_the_weights_and_never_takes_a_zero(repeats):
    weights = np.tile(np.float32([0, 1, 0, 3, 0]), repeats)
    draws = np.float32([0, 1 - 2**-24, *(np.arange(1200) + 0.5) / 1200])
    picked = np.asarray(pick(np.tile(weights, (len(draws), 1)), draws))
    assert weights[picked].all()
    counts = np.bincount(picked[2:], minlength=len(weights))
    np.testing.assert_array_equal(counts, 1200 * weights / weights.sum())

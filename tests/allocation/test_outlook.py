import numpy as np
import pytest

from jaxatc.allocation import outlook
from tests.allocation.examples import arrays, document
from tests.compiling import quick_jit


@pytest.mark.parametrize("recruit", [outlook.recruit_by_comparing, outlook.recruit_by_sorting])
def test_agents_are_recruited_in_order_of_arrival_while_they_add_something(recruit):
    rng = np.random.default_rng(0)
    offered = rng.integers(0, 3, (9, 3)).astype(np.float32)
    needed = rng.integers(0, 6, (20, 3)).astype(np.float32)
    arrival = rng.integers(0, 4, (20, 9)).astype(np.float32)  # with ties
    expected = np.zeros(arrival.shape, bool)
    for task, lacking in enumerate(needed):
        for agent in sorted(range(9), key=arrival[task].__getitem__):
            expected[task, agent] = ((lacking > 0) & (offered[agent] > 0)).any()
            lacking = lacking - offered[agent]
    np.testing.assert_array_equal(quick_jit(recruit)(offered, needed, arrival), expected)


def test_one_very_slow_agent_does_not_set_the_unit_of_time():
    agents = [([0, 0], [1], speed) for speed in [1] * 9 + [1 / 1024]]
    instance = arrays(document(agents, [([3, 4], [1], 7)]))
    assert instance.time_unit() == pytest.approx(5 / 0.5 + 7)

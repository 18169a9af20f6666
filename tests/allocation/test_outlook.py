import numpy as np
import pytest
from scipy.sparse.csgraph import minimum_spanning_tree
from scipy.spatial.distance import cdist

import jaxatc
from jaxatc.allocation import outlook
from jaxatc.allocation.orders.survey import survey
from jaxatc.allocation.rules import Schedule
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


@pytest.mark.parametrize("count", [20, 64])
def test_the_survey_lists_the_soonest_tasks_and_finds_the_shortest_tree(count):
    rng = np.random.default_rng(0)
    agents = [(rng.random(2), [1, 0] if a % 2 else [0, 1], 1) for a in range(6)]
    tasks = [(rng.random(2), [rng.integers(3), 1], 1) for _ in range(count)]
    instance = arrays(document(agents, tasks))
    found = jaxatc.compiling.jit(lambda given: survey(given, Schedule.empty(given)))(instance)

    trips = cdist(instance.position, instance.home)
    queues = np.sort(trips[:, 1::2]), np.sort(trips[:, ::2])
    starts = [
        max(queue[task, int(need) - 1] for queue, need in zip(queues, needs, strict=True) if need)
        for task, needs in enumerate(instance.requirements)
    ]
    assert sorted(found.listed) == sorted(np.argsort(starts)[:16])
    lengths = np.zeros((count + 1, count + 1))  # the last node stands for every home
    lengths[:-1, :-1], lengths[:-1, -1] = cdist(instance.position, instance.position), trips.min(1)
    assert found.tree.edge.sum() == pytest.approx(minimum_spanning_tree(lengths).sum())


@pytest.mark.parametrize(("agents", "shown"), [(5, 5), (60, 20)])
def test_a_large_team_is_priced_as_one_of_the_size_that_was_learned_on(agents, shown):
    instance = arrays(document([([0, 0], [1], 1)] * agents, [([3, 4], [2], 1)] * 2))

    def seen(given):
        return outlook.look_ahead(given, Schedule.empty(given)).for_a_team_of(20)

    found = quick_jit(seen)(instance)
    assert found.team_size == shown
    np.testing.assert_allclose(found.worth, 1 / shown, rtol=1e-5)
    np.testing.assert_allclose(found.share, 2 / shown, rtol=1e-5)
    np.testing.assert_allclose(found.stake, 2 / shown**2, rtol=1e-5)

"""Any instance, however degenerate, under any legal choices."""

import functools

import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jaxatc
from tests.allocation.examples import arrays, document, routes
from tests.allocation.scorer import score
from tests.compiling import quick_jit

points = st.lists(st.sampled_from([0.0, 1.0, 1000.0]), min_size=2, max_size=2)
skills = st.lists(st.sampled_from([0.0, 0.5, 2.0]), min_size=2, max_size=2)
agents = st.lists(st.tuples(points, skills, st.sampled_from([0.01, 5.0])), min_size=3, max_size=3)
tasks = st.lists(st.tuples(points, skills, st.sampled_from([0.0, 3.0])), min_size=3, max_size=3)


@functools.cache
def compiled(order):
    env = jaxatc.make("allocation", order=order)
    return quick_jit(env.start), quick_jit(lambda k, s, t: env.step(s, env.sample_action(k, t)))


@pytest.mark.parametrize("order", ["task-first", "agent-first"])
@settings(derandomize=True, database=None, deadline=None, max_examples=60)
@given(agents, tasks, st.integers(0, 1000))
def test_every_step_is_finite_and_playable_and_the_return_is_the_scorers(
    order, agents, tasks, seed
):
    agents[0][1][0] += 0.5
    team = np.sum([offer for _, offer, _ in agents], axis=0)
    tasks = [(p, np.clip(need, [0.5, 0], team).tolist(), d) for p, need, d in tasks]
    instance, (start, advance), earned = document(agents, tasks), compiled(order), 0.0
    state, step = start(arrays(instance))
    for key in jax.random.split(jax.random.key(seed), 13):
        if step.done:
            break
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(step))
        assert np.any(step.action_mask)
        state, step = advance(key, state, step)
        earned += step.reward.item()
    makespan = score(instance, routes(state.schedule.plan))[0]
    assert step.done and earned == pytest.approx(-makespan, rel=1e-5, abs=1e-4)

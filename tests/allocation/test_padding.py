"""An instance gets the same plan alone as in a file of larger ones, whose size it is padded to."""

import jax
import numpy as np

import jaxatc
from jaxatc.allocation.padding import Size, pad
from jaxatc.core.types import take
from tests.allocation.examples import draw
from tests.compiling import quick_jit

OWN, LARGER = Size(agents=3, tasks=5, skills=2), Size(agents=7, tasks=8, skills=3)
EPISODES = 8


def test_padding_changes_nothing_that_the_planner_sees_in_a_whole_episode():
    settings = OWN._asdict() | {"species_size": 1}
    env, instances = jaxatc.make("allocation", **settings), draw(EPISODES, **settings)
    start, advance = quick_jit(env.start), quick_jit(env.step)
    real = np.r_[: OWN.agents, LARGER.agents : LARGER.agents + OWN.tasks]
    random = np.random.default_rng(0)

    for index in range(EPISODES):
        instance = take(instances, index)
        (state, step), (padded_state, padded) = (start(pad(instance, s)) for s in (OWN, LARGER))
        while not step.done:
            seen, also = jax.device_get((step.observation, padded.observation))
            np.testing.assert_allclose(also.agents[:, : OWN.agents], seen.agents, atol=1e-4)
            np.testing.assert_allclose(also.tasks[:, : OWN.tasks], seen.tasks, atol=1e-4)
            np.testing.assert_allclose(also.context, seen.context, atol=1e-4)
            legal = np.flatnonzero(step.action_mask)
            np.testing.assert_array_equal(np.flatnonzero(padded.action_mask), real[legal])
            np.testing.assert_allclose(
                also.regret[0, real[legal]], seen.regret[0, legal], atol=1e-4
            )

            choice = random.choice(legal, (1, 1))
            state, step = advance(state, choice)
            padded_state, padded = advance(padded_state, real[choice])
        assert padded.done

"""The built-in environments pass `check_env`, and each of its rules catches a broken one."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.adapters import check_env
from jaxatc.adapters.conformance.rules import RULES
from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.orders import ORDERS
from jaxatc.core.errors import InputError
from jaxatc.core.types import select
from jaxatc.problem import registry
from tests.adapters.toys import Corridor


def broken_rules(env, **options):
    with pytest.raises(InputError) as caught:
        check_env(env, **options)
    return set(re.findall(r"^- ([\w-]+):", str(caught.value), re.MULTILINE))


def test_an_unknown_name_suggests_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'atc-stage4'"):
        jaxatc.make("atc_stage4")


# These differ from the quick ones only in their traffic, and each takes seconds to compile.
SLOW = dict.fromkeys(["atc-stage1", "atc-stage2", "atc-stage4", "atc-varied"], pytest.mark.slow)
SLOW |= dict.fromkeys(["atc-merge", "atc-mixed", "atc-narrows"], pytest.mark.slow)


@pytest.mark.parametrize("name", [pytest.param(n, marks=SLOW.get(n, ())) for n in registry.names()])
def test_a_built_in_environment_keeps_every_rule(name):
    check_env(registry.make(name))


def test_agent_first_keeps_every_rule():
    check_env(registry.make("allocation", order="agent-first"))


def test_the_simultaneous_order_keeps_every_rule_with_padding_too():
    check_env(registry.make("allocation", order="simultaneous", min_agents=3, min_tasks=2))


@pytest.mark.parametrize("reuse", [False, True])
def test_a_truncating_environment_keeps_every_rule(reuse):
    check_env(Corridor(reuse=reuse))


def corridor(**methods):
    return type("Broken", (Corridor,), methods)()


def showing(**fields):
    """A corridor whose time step has these fields replaced, each by a function of (time, step)."""

    def show(self, state, moved):
        step = Corridor.show(self, state, moved)
        return step._replace(**{name: field(state.time, step) for name, field in fields.items()})

    return corridor(show=show)


def paying(extra):
    return showing(reward=lambda t, s: s.reward + extra(t), reward_terms=lambda t, s: {})


def stepping(change):
    """A corridor whose step is `change(env, action, new state, new time step)`."""
    return corridor(
        step=lambda env, old, action: change(env, action, *Corridor.step(env, old, action))
    )


def moving(moves):
    return corridor(
        move=lambda env, state, choice: moves(choice, Corridor.move(env, state, choice))
    )


def reset_with_one_key_twice(env, key):
    state, step = Corridor.reset(env, key)
    return state._replace(place=state.place + jax.random.randint(key, (3,), 0, 1)), step


def restart(env, action, state, step):
    return state._replace(time=state.time % env.limit), step


def reward_for_nonsense(env, action, state, step):
    extra = (action[:, 0] < 0).astype(jnp.float32)
    return state, step._replace(
        reward=step.reward + extra, reward_terms={"cells": step.reward + extra}
    )


def stalls_for_good(env, action, state, step):
    """Out of sight, a negative choice stops the clock from ever reaching the limit."""
    stalled = (action < 0).any() | (state.time < 0)
    return state._replace(time=jnp.where(stalled, -9, state.time)), step


@jax.custom_batching.custom_vmap
def place_in_batch(time):
    return 0.0 * time


place_in_batch.def_vmap(lambda size, batched, time: (jnp.arange(size, dtype=jnp.float32), True))

SLOT_0, SLOT_2 = jnp.eye(3)[0], jnp.eye(3)[2]
BROKEN = [
    ("traceable", moving(lambda choice, moved: moved if choice[0] > 0 else 0 * moved)),
    ("shapes", showing(done=lambda t, s: s.done[None])),
    ("shapes", showing(active=lambda t, s: s.active.astype(int))),
    ("shapes", showing(observation=lambda t, s: s.observation.T)),
    ("shapes", corridor(totals=lambda env, state: {"place": state.place})),
    ("shapes", corridor(num_actors=None)),
    ("stable-types", stepping(lambda e, a, state, s: (state._replace(time=state.time / 1), s))),
    ("stable-types", stepping(lambda e, a, state, s: (state._replace(time=1), s))),
    ("stable-types", stepping(lambda e, a, state, s: (state, s._replace(reward_terms={})))),
    ("pure", showing(observation=lambda t, s: s.observation + np.random.default_rng().random())),
    (
        "pure",
        showing(
            done=lambda t, s: jax.pure_callback(np.copy, s.done, s.done, vmap_method="sequential")
        ),
    ),
    ("keys", corridor(reset=reset_with_one_key_twice)),
    ("variety", corridor(reset=lambda env, key: Corridor.reset(env, jax.random.key(0)))),
    (
        "batching",
        showing(observation=lambda t, s: s.observation + place_in_batch(s.observation[0, 0])),
    ),
    ("start", paying(lambda t: SLOT_0 * (t == 0))),
    ("start", showing(terminated=lambda t, s: s.terminated | (t == 0))),
    ("finite", showing(observation=lambda t, s: s.observation / s.active[:, None])),
    ("finite", corridor(world_state=lambda env, state: jnp.log(state.time[None]))),
    ("legal-choice", showing(action_mask=lambda t, s: s.action_mask & (t != 3))),
    ("sampling", corridor(sample_action=lambda env, key, s: jax.random.randint(key, (3, 1), 0, 3))),
    ("reward-terms", showing(reward_terms=lambda t, s: {"cells": 2 * s.reward})),
    ("inactive", paying(lambda t: SLOT_2 * (t == 1))),
    ("inactive", showing(terminated=lambda t, s: s.terminated.at[1].set(t >= 2))),
    (
        "inactive",
        stepping(
            lambda e, a, state, s: (
                state._replace(place=state.place + (a[2, 0] == 1) * (state.time == 1)),
                s,
            )
        ),
    ),
    ("lifetime", showing(terminated=lambda t, s: s.terminated.at[1].set(False))),
    ("ends", Corridor(limit=10**9)),
    ("no-reset", stepping(restart)),
    ("truncation", showing(truncated=lambda t, s: t >= 5)),
    ("truncation", showing(truncated=lambda t, s: s.truncated & False)),
    ("illegal-actions", moving(lambda choice, moved: jnp.where(choice == 2, 2, moved))),
    ("illegal-actions", moving(lambda choice, moved: jnp.where(choice > 2, 3, moved))),
    ("illegal-actions", stepping(reward_for_nonsense)),
    ("illegal-actions", stepping(stalls_for_good)),
]


@pytest.mark.parametrize(("rule", "env"), BROKEN, ids=[rule for rule, _ in BROKEN])
def test_a_broken_environment_is_told_that_rule_and_no_other(rule, env):
    assert broken_rules(env, max_steps=50) == {rule}


def test_every_rule_has_a_broken_environment():
    assert {rule for rule, _ in BROKEN} == set(RULES)


@pytest.mark.parametrize("order", ["task-first", "agent-first"])
def test_an_allocation_that_carries_out_illegal_choices_is_caught(order):
    class Trusting(ORDERS[order]):
        def step(self, state, action):
            active, decided = state.schedule.open.any(), self._decide(state, action[0, 0])
            schedule = select(active, decided.schedule, state.schedule)
            later, observation, legal = self._ask(decided._replace(schedule=schedule))
            return later, self._time_step(state, later, observation, legal)

    env = Trusting(AllocationConfig(order=order, agents=4, tasks=3, species_size=2))
    assert "illegal-actions" in broken_rules(env, max_steps=100)


def test_all_broken_rules_are_named_at_once_and_each_can_be_skipped():
    env = showing(truncated=lambda t, s: t >= 5, reward_terms=lambda t, s: {"cells": -s.reward})
    assert broken_rules(env) == {"truncation", "reward-terms"}
    check_env(env, skip=["truncation", "reward-terms"])


def test_an_error_in_the_environment_is_reported_with_its_place():
    with pytest.raises(InputError, match=r"test_conformance.py, line \d+\) raises TracerBool"):
        check_env(BROKEN[0][1])


@pytest.mark.parametrize(
    ("env", "options", "message"),
    [
        (Corridor, {}, "an instance of jaxatc.Env"),
        (Corridor(), {"max_steps": 0}, "max_steps should be"),
        (Corridor(), {"skip": ["finit"]}, "Did you mean 'finite'"),
        (Corridor(), {"skip": "shapes"}, "cannot be skipped"),
    ],
)
def test_bad_arguments_are_refused(env, options, message):
    with pytest.raises(InputError, match=message):
        check_env(env, **options)

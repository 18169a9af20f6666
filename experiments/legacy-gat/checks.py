"""The readouts beside their yardsticks, and whether `legacy-gat` looks at the instance.

    jaxatc sweep experiments/legacy-gat/readouts.toml
    python experiments/legacy-gat/checks.py runs/readouts

Without a folder, it leaves out the readouts' rows.
"""

import sys
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from yardsticks import ENV, INSTANCES, for_each, hand_rule, legal_only, scorer, show

import jaxatc

ORDERS_TRIED = 200


def score_of(name: str | Path, **instances: Any) -> np.ndarray:
    policy = jaxatc.load_policy(name, ENV)
    return scorer(lambda _: for_each(policy))(**instances)


def yardsticks() -> None:
    show("the hand rule", scorer(lambda _: lambda states, steps: hand_rule(steps))())
    fixed = scorer(lambda rank: lambda states, steps: legal_only(rank, steps).argmax(-1))
    ranks = np.random.default_rng(0).random((ORDERS_TRIED, ENV.config.tasks), np.float32)
    show(f"the best of {ORDERS_TRIED} fixed orders", min(map(fixed, ranks), key=lambda s: s[0]))
    show("random choices", scorer(lambda _: at_random)())


def at_random(states: Any, steps: jaxatc.TimeStep) -> jax.Array:
    return ENV.sample_action(jax.random.key(states.ticks.max()), steps)


def relabelled() -> Any:
    turns = np.random.default_rng(0).random(INSTANCES.duration.shape).argsort(1)
    fields = ("position", "duration", "requirements")
    shuffle = jax.vmap(lambda rows, turn: rows[turn])
    return INSTANCES._replace(**{f: shuffle(getattr(INSTANCES, f), turns) for f in fields})


def of_the_next_episode(states: Any, steps: jaxatc.TimeStep) -> jax.Array:
    return jnp.roll(steps.observation["tasks"], 1, axis=0)


def of_other_places_and_durations(states: Any, steps: jaxatc.TimeStep) -> jax.Array:
    """The rows still tell the truth about skills and about which tasks are open."""
    other = {f: jnp.roll(getattr(INSTANCES, f), 1, axis=0) for f in ("position", "duration")}
    return jax.vmap(ENV.observe)(states._replace(instance=INSTANCES._replace(**other)))["tasks"]


def looks_at_the_instance() -> None:
    show("`legacy-gat`", score_of("legacy-gat"))
    show("with the tasks relabelled", score_of("legacy-gat", instances=relabelled()))
    act = for_each(jaxatc.load_policy("legacy-gat", ENV))
    for rows in (of_other_places_and_durations, of_the_next_episode):

        def misled(states: Any, steps: jaxatc.TimeStep, rows: Any = rows) -> jax.Array:
            seen = steps.observation | {"tasks": rows(states, steps)}
            return act(states, steps._replace(observation=seen))

        show(
            f"fed the task rows {rows.__name__.replace('_', ' ')}", scorer(lambda _, m=misled: m)()
        )


if __name__ == "__main__":
    runs = [run for folder in sys.argv[1:] for run in sorted(Path(folder).rglob("seed-*"))]
    for group in dict.fromkeys(run.parent for run in runs):
        show(group.name, *(score_of(run) for run in runs if run.parent == group))
    yardsticks()
    looks_at_the_instance()

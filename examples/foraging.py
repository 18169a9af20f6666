"""A problem of your own, in one file: robots on a grid gather the items that lie about.

jaxatc sweep --plugin examples/foraging.py --env foraging --seeds 0-9 --out runs/foraging
jaxatc verify runs/foraging/foraging/gat/seed-0 --plugin examples/foraging.py
jaxatc report runs/foraging
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int, PRNGKeyArray

import jaxatc

# NumPy, since a plugin should not start JAX before the command has set up its devices.
MOVES = np.array([[0, 0], [1, 0], [-1, 0], [0, 1], [0, -1]], np.int32)
STEP_COST = 0.02


class Field(NamedTuple):
    robots: Int[Array, "robots 2"]
    items: Int[Array, "items 2"]
    left: Bool[Array, " items"]
    steps: Int[Array, ""]


class Foraging(jaxatc.Env):
    """Each argument becomes a setting, as in --set env.items=12."""

    action_kinds = ("move",)

    def __init__(self, robots: int = 3, items: int = 6, size: int = 9, limit: int = 20) -> None:
        self.num_actors, self.items, self.size, self.limit = robots, items, size, limit

    def reset(self, key: PRNGKeyArray) -> tuple[Field, jaxatc.TimeStep]:
        places = jax.random.randint(key, (self.num_actors + self.items, 2), 0, self.size)
        robots, items = jnp.split(places, [self.num_actors])
        field = Field(robots, items, jnp.ones(self.items, bool), jnp.int32(0))
        return field, self._describe(field, jnp.zeros(self.num_actors))

    def step(self, field: Field, action: Int[Array, "robots 1"]) -> tuple[Field, jaxatc.TimeStep]:
        # A choice that is out of range, or that leads off the grid, stays put.
        move = (action == jnp.arange(len(MOVES))) @ MOVES
        robots = jnp.clip(field.robots + move, 0, self.size - 1)
        found = (robots[:, None] == field.items).all(-1) & field.left
        gathered = (found / jnp.maximum(found.sum(0), 1)).sum(1)  # robots that meet share an item
        field = Field(robots, field.items, field.left & ~found.any(0), field.steps + 1)
        return field, self._describe(field, gathered - STEP_COST)

    def _describe(self, field: Field, reward: Array) -> jaxatc.TimeStep:
        offset = (field.items - field.robots[:, None]) / self.size
        distance = jnp.abs(offset).sum(-1, keepdims=True)
        finished, late = ~field.left.any(), field.steps >= self.limit
        everyone = jnp.ones(self.num_actors, bool)
        return jaxatc.TimeStep(
            # With these three names, every pooling can be trained on it.
            observation={
                "own": field.robots / self.size,
                "neighbours": jnp.concatenate([offset, jnp.sign(offset), distance], axis=-1),
                "present": everyone[:, None] & field.left,
            },
            action_mask=jnp.ones((self.num_actors, 1, len(MOVES)), bool),
            active=everyone & ~finished,
            reward=reward,
            reward_terms={},
            terminated=everyone & finished,
            truncated=late & ~finished,
            done=finished | late,
        )

    def totals(self, field: Field) -> dict[str, Array]:
        return {"gathered": (~field.left).sum(), "steps": field.steps}


def nearest(key: PRNGKeyArray, step: jaxatc.TimeStep) -> Int[Array, "robots 1"]:
    """A baseline: each robot heads for the item that is nearest to it."""
    rows, present = step.observation["neighbours"], step.observation["present"]
    target = jnp.where(present, rows[..., -1], jnp.inf).argmin(1)
    offset = rows[jnp.arange(len(rows)), target, :2]
    return (offset @ MOVES.T).argmax(1, keepdims=True)


jaxatc.register_env(
    "foraging",
    Foraging,
    baselines={"nearest": nearest},
    metrics={
        "gathered": jaxatc.Metric("Items gathered"),
        "steps": jaxatc.Metric("Steps taken", decimals=1, higher_is_better=False),
    },
    defaults={"ppo.total_steps": 500_000, "ppo.num_envs": 64, "ppo.discount": 0.9},
)

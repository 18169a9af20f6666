"""What `env.foresight` works out over all the open tasks, once for each task that is planned.

Times are in time units.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxatc.allocation.config import MAX_COUNT
from jaxatc.allocation.instance import Instance, PerTask, distance
from jaxatc.allocation.rules import NO_TASK, Schedule
from jaxatc.core.platforms import computed_once, materialised

LISTED = 16  # at most 31, the bits of an integer
HALVINGS = 8
NEVER = 1e30
JOINED = 2**31 - 1


class Tree(NamedTuple):
    """The shortest tree that joins the open tasks to where agents finish.

    Routes are not much longer than it, and its branches are dead ends that someone must enter.
    """

    parent: Int[Array, " tasks"]  # itself, for one that hangs from an agent's end
    edge: PerTask
    depth: PerTask
    under: Int[Array, " tasks"]  # a bit for each listed task on its way to the root, itself too


class Survey(NamedTuple):
    listed: Int[Array, " listed"]  # the tasks that could start soonest
    tree: Tree


def survey(instance: Instance, schedule: Schedule, chosen: Array | int = NO_TASK) -> Survey:
    """The `chosen` task is listed whatever its start."""
    listed = jnp.arange(len(instance.duration))
    if len(listed) > LISTED:
        start = earliest_starts(instance, schedule)
        soon = start - schedule.progress.urgency(start) if schedule.progress else start
        # Those that must wait for others come after the rest, and planned ones last.
        rank = jnp.where(schedule.startable, soon, jnp.where(schedule.open, NEVER, jnp.inf))
        listed = jax.lax.top_k(jnp.where(listed == chosen, jnp.inf, -rank), LISTED)[1]
    return Survey(listed, _tree(instance, schedule.open, listed))


def earliest_starts(instance: Instance, schedule: Schedule) -> PerTask:
    """When those who have arrived would cover each task. Bisection spares sorting the agents."""
    trip = distance(schedule.location[:, None], instance.position) / instance.speed[:, None]
    arrival, present = schedule.clock[:, None] + trip, instance.agent_present[:, None]
    needed = (instance.requirements - instance.tolerance).T
    arrival, needed, offered = computed_once((arrival, needed, instance.capabilities.T))

    def halve(_: Array, bounds: tuple[Array, Array]) -> tuple[Array, Array]:
        middle = (bounds[0] + bounds[1]) / 2
        covered = (offered @ (arrival <= middle).astype(jnp.float32) >= needed).all(0)
        return jnp.where(covered, bounds[0], middle), jnp.where(covered, middle, bounds[1])

    bounds = arrival.min(0, where=present, initial=NEVER), arrival.max(0, where=present, initial=0)
    _, enough = jax.lax.fori_loop(0, HALVINGS, halve, bounds)
    last_there = arrival.max(0, where=present & (arrival <= enough), initial=0)
    return jnp.maximum(last_there, schedule.ready)


def _tree(instance: Instance, is_open: Bool[Array, " tasks"], listed: Array) -> Tree:
    index = jnp.arange(len(is_open))
    parent, edge = _spanning(instance, is_open)
    edge = jnp.where(is_open, edge, 0.0) / instance.typical_speed()
    # Each round doubles how far up the tree a task has looked.
    bits = jnp.where(index[:, None] == listed, 1 << jnp.arange(len(listed)), 0).sum(1)
    climbed = parent, jnp.where(parent == index, 0.0, edge), bits
    for _ in range(len(index).bit_length()):
        above, depth, under = computed_once(climbed)
        climbed = above[above], depth + depth[above], under | under[above]
    above, depth, under = climbed
    return Tree(parent, edge, depth + edge[above], under)


def _spanning(instance: Instance, is_open: Array) -> tuple[Int[Array, " tasks"], PerTask]:
    """Each task's parent and its distance from it, by Prim's method."""
    places, index = instance.position, jnp.arange(len(is_open))
    x, y = computed_once((places[:, 0], places[:, 1]))
    last_bits = 2 ** max(len(index), MAX_COUNT).bit_length() - 1
    # XLA turns a loop over less than 1 kB into one CPU kernel, which cannot hold a barrier.
    is_large = len(index) >= 64

    def packed(squared: Array, task: Array) -> Array:
        """One integer that sorts as the length does, so a minimum finds the task too."""
        return jax.lax.bitcast_convert_type(squared, jnp.int32) & ~last_bits | task

    def add_the_nearest(gaps: Array, _: Array) -> tuple[Array, Array]:
        nearest = gaps.min() & last_bits
        from_x, from_y = x[nearest], y[nearest]
        if is_large:
            from_x, from_y, nearest = computed_once((from_x, from_y, nearest))
        closest = jnp.minimum(gaps, packed((x - from_x) ** 2 + (y - from_y) ** 2, index))
        gaps = jnp.where((index == nearest) | (gaps == JOINED), JOINED, closest)
        return materialised(gaps) if is_large else gaps, nearest

    to_ends = distance(instance.end[:, None], places)
    to_ends = to_ends.min(0, where=instance.agent_present[:, None], initial=jnp.inf)
    gaps = jnp.where(is_open, packed(to_ends**2, index), JOINED)
    order = jax.lax.scan(add_the_nearest, gaps, index)[1]
    turn = computed_once(jnp.full_like(index, len(index)).at[order].set(index, mode="drop"))
    links = packed((x[:, None] - x) ** 2 + (y[:, None] - y) ** 2, index[:, None])
    link = jnp.where(turn[:, None] < turn, links, JOINED).min(0)
    rooted = ~is_open | (gaps & ~last_bits <= link)
    parent = computed_once(jnp.where(rooted, index, link & last_bits))
    return parent, jnp.where(rooted, to_ends, distance(places, places[parent]))

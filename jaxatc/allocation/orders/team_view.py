"""What each agent sees in the simultaneous order, and the graph's nodes that are built from it.

Times are in the instance's time units and skills are shares of the team's, so no unit shows.
The rows of a task that has started, and of padding, are zero.
"""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.instance import TINY, Coalitions, Instance, PerTask
from jaxatc.allocation.outlook import recruit
from jaxatc.allocation.rules import NO_TASK, Schedule, cover, time_home
from jaxatc.core.platforms import computed_once
from jaxatc.core.types import masked_mean, select

# For each agent: "ego" [skills + 7], "tasks" [tasks, skills + 4] and "others" [agents, skills + 7].
TeamView = dict[str, Array]

# The columns that follow the skills, or a task's requirements.
EGO_FEATURES = ("x", "y", "busy_for", "way_home", "needed_by", "near_target", "tasks_left")
TASK_FEATURES = ("needs_me", "soon", "near", "duration")

LATER_DECAY, FARTHER_DECAY = 5.0, 2.0  # for each time unit


def soonest_coalitions(instance: Instance, schedule: Schedule) -> tuple[Coalitions, PerTask]:
    """For each task, were it next: those who can be there first, and its start (inf if closed)."""
    arrival = computed_once(schedule.clock + instance.travel_times(schedule.location))
    needed = schedule.lacking - instance.tolerance
    members = computed_once(recruit(instance.capabilities, needed, arrival))
    start = arrival.max(1, where=members, initial=0.0)
    return members, jnp.where(schedule.open, start, jnp.inf)


def _after_the_soonest(instance: Instance, schedule: Schedule) -> tuple[Coalitions, PerTask]:
    """The same, but the soonest task's members are free for the others only once it ends."""
    members, start = soonest_coalitions(instance, schedule)
    first = jnp.arange(len(start)) == start.argmin()
    later = soonest_coalitions(instance, cover(instance, schedule, members & first[:, None]))
    return select(first, (members, start), later)


def observe(
    instance: Instance,
    schedule: Schedule,
    as_it_stands: Schedule,
    target: Int[Array, " agents"],
    unit: Float[Array, ""],
) -> TeamView:
    """Starts follow the exact `schedule`, so they hold still until a task starts."""
    agents, is_open, present = len(target), schedule.open, instance.agent_present
    members, start = _after_the_soonest(instance, schedule)
    start = jnp.where(is_open, start, 0.0) / unit

    def soon_after(earliest: Array) -> Array:
        return jnp.exp(-LATER_DECAY * jnp.abs(start - earliest))

    my_first = jnp.where(members, start[:, None], start.max()).min(0)
    near = jnp.exp(-FARTHER_DECAY * instance.travel_times(as_it_stands.location).T / unit)
    supply = jnp.maximum(instance.capabilities.sum(0), TINY)
    of_tasks = {
        "needs_me": 2 * members.T * soon_after(my_first[:, None]),
        "soon": soon_after(start.min(where=is_open, initial=start.max())),
        "near": near,
        "duration": instance.duration / unit,
    }
    columns = *(schedule.lacking / supply).T, *(of_tasks[name] for name in TASK_FEATURES)
    tasks = jnp.stack(jnp.broadcast_arrays(*columns), axis=-1)
    tasks *= (present[:, None] & is_open)[..., None]

    centre = masked_mean(instance.position, instance.task_present[:, None], axis=0)
    x, y = (as_it_stands.location - centre).T / (instance.typical_speed() * unit)
    all_tasks, free_at = jnp.maximum(instance.task_present.sum(), 1), as_it_stands.clock
    own = {
        "x": x,
        "y": y,
        "busy_for": (free_at - free_at.min(where=present, initial=free_at.max())) / unit,
        "way_home": time_home(instance, as_it_stands) / unit,
        "needed_by": members.sum(0) / all_tasks,
        "near_target": near[jnp.arange(agents), target] * (target != NO_TASK),
        "tasks_left": jnp.full(agents, is_open.sum() / all_tasks),
    }
    ego = jnp.column_stack([instance.capabilities / supply, *(own[name] for name in EGO_FEATURES)])
    ego *= present[:, None]
    # Scaled so that all the others together weigh about as much as the agent itself.
    weight = (present[:, None] & present) / jnp.sqrt(jnp.maximum(present.sum(), 1))
    return {"ego": ego, "tasks": tasks, "others": (ego - ego[:, None]) * weight[..., None]}


def team_nodes(
    view: TeamView, active: Bool[Array, "*teams agents"]
) -> tuple[Float[Array, "*teams agents skills+5"], Float[Array, "*teams tasks skills+5"]]:
    """The nodes of the Legacy GAT's graph, from the observations of all the agents.

    An agent's node is the start of its `ego`. A task's node is the mean of the agents' rows for it,
    then its number, without which the `gat` readout could not name it.

    Args:
        view: `TimeStep.observation` in the simultaneous order, under any leading axes.
        active: `TimeStep.active`. The other agents get a node of zeros.

    Returns:
        The agents' nodes and the tasks' nodes, each of width skills + 5.

    Example:
        >>> import jax, jaxatc
        >>> env = jaxatc.make("allocation", order="simultaneous")
        >>> _, step = jax.eval_shape(env.reset, jax.random.key(0))
        >>> build = jaxatc.envs.allocation.team_nodes
        >>> [nodes.shape for nodes in jax.eval_shape(build, step.observation, step.active)]
        [(12, 9), (10, 9)]
    """
    tasks = masked_mean(view["tasks"], active[..., None, None], axis=-3)
    *teams, count, width = tasks.shape
    number = jnp.broadcast_to(jnp.arange(1, count + 1)[:, None] / count, (*teams, count, 1))
    agents = jnp.where(active[..., None], view["ego"][..., : width + 1], 0.0)
    return agents, jnp.concatenate([tasks, number], axis=-1)

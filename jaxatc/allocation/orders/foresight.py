"""What the task-first planner sees with `env.foresight`: a shortlist, routes and constraints.

A decision then costs about as much as the agents and tasks together, not their product. Times are
in time units. Those that matter to a route are divided by the `spacing` of the open tasks.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxatc.allocation.constraints import Progress
from jaxatc.allocation.instance import TINY, Instance, PerTask, distance
from jaxatc.allocation.orders.features import Candidates, Extra, describe, stacked, weighted_mean
from jaxatc.allocation.orders.survey import Survey
from jaxatc.allocation.outlook import TYPICAL_GAP, Outlook, look_ahead, skill_finish
from jaxatc.allocation.rules import LATENESS_WEIGHT, NO_TASK, Schedule, makespan
from jaxatc.core.platforms import computed_once

ROUTE_PER_TREE = 1.2  # about how much longer routes are than the shortest tree
TYPICAL_WAIT = 0.2  # for the rest of a coalition
LEAST_SPACING = 0.03
LARGEST_TEAM = 20  # that `pretrained` learned on
FAR = 8.0  # a deadline further off than this is as good as none


class Prospect(NamedTuple):
    """Estimates over all the open tasks."""

    spacing: Float[Array, ""]
    reach: PerTask  # when the first agent could begin it
    home: PerTask  # from it to the nearest end
    shared_finish: Float[Array, ""]  # if the work were shared evenly
    chain_finish: PerTask  # if nothing held up it and those after it
    horizon: Float[Array, ""]  # the forecast makespan
    lateness: Float[Array, ""]  # that can no longer be avoided


def prospect(instance: Instance, schedule: Schedule, survey: Survey) -> Prospect:
    is_open, agents, progress = schedule.open, instance.agent_present, _progress(schedule)
    spacing = survey.tree.edge.sum() / jnp.maximum(is_open.sum(), 1)
    needs_others = instance.requirements.sum(1) > instance.capabilities.max()
    gap = ROUTE_PER_TREE * spacing + TYPICAL_WAIT * needs_others
    shared = skill_finish(instance, schedule, gap).max()
    arrival = schedule.clock + instance.travel_times(schedule.location)
    reach = jnp.maximum(arrival.min(1, where=agents, initial=jnp.inf), schedule.ready)
    home = instance.travel_times(instance.end).min(1, where=agents, initial=jnp.inf)
    reach, home = computed_once((reach, home))
    chain = (reach + instance.duration + jnp.maximum(home, progress.tail)) * is_open
    so_far = makespan(instance, schedule)
    horizon = jnp.maximum(jnp.maximum(shared, chain.max()) * is_open.any(), so_far)
    lateness = jnp.maximum(reach - progress.due, 0).sum(where=is_open)
    spacing = jnp.maximum(spacing, LEAST_SPACING)
    return Prospect(spacing, reach, home, shared, chain, horizon, lateness)


def expected_cost(instance: Instance, schedule: Schedule, survey: Survey) -> Float[Array, ""]:
    """The final makespan, and the weighted lateness that is still to come."""
    found = prospect(instance, schedule, survey)
    return found.horizon + LATENESS_WEIGHT * found.lateness


def describe_shortlist(
    instance: Instance, schedule: Schedule, survey: Survey, task: Array
) -> Candidates:
    listed, whole = survey.listed, prospect(instance, schedule, survey)
    row = jnp.full(len(instance.duration), len(listed)).at[listed].set(jnp.arange(len(listed)))
    task = jnp.where(task == NO_TASK, NO_TASK, row[task])
    few, part = computed_once(_narrowed(instance, schedule, listed))
    ahead = look_ahead(few, part, skill_finish(instance, schedule, TYPICAL_GAP))
    ahead = ahead.for_a_team_of(LARGEST_TEAM)
    seen = describe(few, part, ahead, task, schedule.open.sum())

    tasks = _tree_features(survey, ahead, whole)
    tasks |= _route_features(instance, schedule, listed, ahead, whole)
    tasks |= _window_features(few, part, ahead, whole)
    joining = _joining_features(few, part, ahead, whole, task)
    agents = _agent_features(instance, schedule, whole)
    agents |= {name: jnp.where(task == NO_TASK, 0, value) for name, value in joining.items()}
    context = _context_features(instance, schedule, ahead, whole)
    extra = Extra(
        agents=stacked(agents, instance.agent_present),
        tasks=stacked(tasks, part.open),
        context=stacked(context, jnp.bool(True)),
        row=row,
    )
    return seen._replace(extra=extra)


def _narrowed(instance: Instance, schedule: Schedule, listed: Array) -> tuple[Instance, Schedule]:
    few = instance._replace(
        position=instance.position[listed],
        requirements=instance.requirements[listed],
        duration=instance.duration[listed],
    )
    return few, schedule._replace(
        lacking=schedule.lacking[listed],
        coalitions=schedule.coalitions[listed],
        covered_as=schedule.covered_as[listed],
        progress=schedule.progress.of_tasks(listed) if schedule.progress else None,
    )


def _progress(schedule: Schedule) -> Progress:
    none = schedule.ready
    free = Progress(none, none, none, none + jnp.inf, none, schedule.waiting, schedule.lateness)
    return schedule.progress or free


def _tree_features(survey: Survey, ahead: Outlook, whole: Prospect) -> dict[str, Array]:
    """Where each listed task lies in the shortest tree. Pair arrays are [listed, any]."""
    tree, listed, spacing = survey.tree, survey.listed, whole.spacing
    edge, depth = tree.edge[listed], tree.depth[listed]
    below = (tree.under >> jnp.arange(len(listed))[:, None]) & 1 > 0
    is_child = (tree.parent == listed[:, None]) & (jnp.arange(len(tree.edge)) != listed[:, None])
    branch = (below * tree.edge).sum(1) - edge
    near = jnp.exp(-jnp.abs(ahead.start - ahead.now) / spacing) * (ahead.soon > 0)
    same_crew = (ahead.members @ ahead.members.T) * near
    return {
        "edge": edge / spacing,
        "children": is_child.sum(1),
        "child_edges": (is_child * tree.edge).sum(1) / spacing,
        "branch": jnp.log1p(jnp.maximum(branch, 0) / spacing),
        "branch_share": 3 * branch / jnp.maximum(tree.edge.sum(), TINY),
        "height": jnp.log1p(jnp.maximum((below * tree.depth).max(1) - depth, 0) / spacing),
        "winding": depth - whole.home[listed],
        "deeper": (depth - weighted_mean(depth, same_crew, 1)) / spacing / 2,
        "leads_to_rivals": 2 * weighted_mean(below[:, listed], same_crew, 1),
        "behind_rivals": 2 * weighted_mean(below[:, listed].T, same_crew, 1),
        "later_than_rivals": (ahead.start - weighted_mean(ahead.start, same_crew, 1)) / spacing,
    }


def _route_features(
    instance: Instance, schedule: Schedule, listed: Array, ahead: Outlook, whole: Prospect
) -> dict[str, Array]:
    """What going to each listed task does to a route. Pair arrays are [listed, any]."""
    places, spacing, members = instance.position, whole.spacing, ahead.members
    speed, is_open = instance.typical_speed(), schedule.open
    others = computed_once((is_open & (jnp.arange(len(places)) != listed[:, None])) * 1.0)
    origin = members @ schedule.location / jnp.maximum(members.sum(1, keepdims=True), TINY)
    hop = computed_once(distance(places[listed, None], places) / speed)
    from_origin = computed_once(distance(origin[:, None], places) / speed)
    left_near = computed_once(others / (1 + (from_origin / spacing) ** 2) ** 2)
    found_near = computed_once(others / (1 + (hop / spacing) ** 2))
    bearing = [(axis - axis[listed, None]) / (speed * hop + TINY) for axis in places.T]

    def one_sided(weights: Array) -> Array:
        return jnp.hypot(*(weighted_mean(axis, weights, 1) for axis in bearing))

    end = ahead.start + instance.duration[listed]
    critical = whole.chain_finish.argmax()
    outsiders = instance.agent_present & (members == 0)
    next_there = ahead.arrival.min(1, where=outsiders, initial=ahead.start.max() + 1)
    # The tasks that this crew would reach about as soon as anyone.
    own = others / (1 + (jnp.maximum(end[:, None] + hop - whole.reach, 0) / (2 * spacing)) ** 4)
    own = computed_once(own)
    return {
        "lag": (ahead.start - ahead.now) / spacing,
        "trip": weighted_mean(ahead.trip, members, 1) / spacing,
        "nearest": jnp.where(others > 0, hop / spacing, FAR).min(1),
        "crowd": jnp.log1p(found_near.sum(1)),
        "on_the_edge": 3 * one_sided(found_near),
        "on_the_rim": 2 * one_sided(others),
        "abandons": 2 * (left_near * (hop - from_origin)).sum(1) / spacing,
        "away_from_all": 2 * weighted_mean(hop - from_origin, others, 1) / spacing,
        "away_from_own": 2 * weighted_mean(hop - from_origin, own, 1) / spacing,
        "own_share": weighted_mean(own, others, 1) * instance.agent_present.sum(),
        "outward": (whole.home[listed] - weighted_mean(whole.home, left_near, 1)) / spacing,
        "lead": (next_there - ahead.start) / spacing / 2,
        "apart": 2 * ahead.trip.min(1, where=outsiders, initial=2.0),
        "spare": 2 * (whole.horizon - end - weighted_mean(ahead.way_home, members, 1)),
        "farthest": (others * (hop + whole.home)).max(1) + end - whole.horizon,
        "off_critical": (end + hop[:, critical] - whole.reach[critical]) / spacing / 2,
    }


def _window_features(
    few: Instance, part: Schedule, ahead: Outlook, whole: Prospect
) -> dict[str, Array]:
    """All are 0 without constraints. Pair arrays are [other, own]."""
    progress = _progress(part)
    slack = jnp.minimum(progress.due - ahead.start, FAR)
    end = ahead.start + few.duration
    overlap = jnp.minimum(ahead.members @ ahead.members.T, 1) * (ahead.related > 0)
    pushes = overlap * jnp.maximum(end + ahead.hop - ahead.start[:, None], 0)
    made_late = jnp.maximum(pushes - jnp.maximum(slack, 0)[:, None], 0)
    chain = (few.duration + progress.tail) * part.startable
    chain_end, any_tail = ahead.start + chain, (progress.tail * part.open).any()
    crew_there = ahead.arrival.max(1, where=ahead.members > 0, initial=0.0)
    return {
        "blocked": ~part.startable,
        "followers": jnp.log1p(progress.followers),
        "tail": progress.tail,
        "shorter_chain": (chain.max() - chain) * any_tail,
        "chain_slack": (chain_end.max(where=part.startable, initial=0.0) - chain_end) * any_tail,
        "critical": any_tail * jnp.exp(jnp.minimum(chain_end - whole.horizon, 1)),
        "delays_chains": any_tail
        * jnp.maximum(pushes + (chain_end - whole.horizon)[:, None], 0).max(0),
        "held": 2 * (ahead.start - crew_there),
        "pressed": (FAR - jnp.maximum(slack, 0)) / 4,
        "urgent": 2 * progress.urgency(ahead.start),
        "late": jnp.maximum(-slack, 0),
        "makes_late": 2 * made_late.sum(0),
        "made_late": 2 * weighted_mean(made_late, ahead.soon[None], 1),
    }


def _agent_features(instance: Instance, schedule: Schedule, whole: Prospect) -> dict[str, Array]:
    trips = instance.travel_times(schedule.location)
    home = distance(schedule.location, instance.end) / instance.speed
    critical = whole.chain_finish.argmax()
    return {
        "spare": 2 * (whole.horizon - schedule.clock - home),
        "nearest": jnp.where(schedule.open[:, None], trips / whole.spacing, FAR).min(0),
        "to_critical": 2 * (schedule.clock + trips[critical] - whole.reach[critical]),
    }


def _joining_features(
    few: Instance, part: Schedule, ahead: Outlook, whole: Prospect, task: Array
) -> dict[str, Array]:
    progress, spacing = _progress(part), whole.spacing
    begin = jnp.maximum(ahead.arrival[task], ahead.start[task])
    end, due = begin + few.duration[task], jnp.maximum(progress.due, ahead.start)
    wanted = ahead.members * (jnp.arange(len(due)) != task)[:, None]
    onward = end + ahead.hop[task][:, None]
    detour = ahead.trip[task] + ahead.way_home[task] - distance(part.location, few.end) / few.speed
    return {
        "delay": (begin - ahead.start[task]) / spacing,
        "trip": ahead.trip[task] / spacing,
        "detour": detour / spacing,
        "spare_after": 2 * (whole.horizon - end - ahead.way_home[task]),
        "late": 2 * jnp.maximum(begin - due[task], 0),
        "makes_late": 2 * (wanted * jnp.maximum(onward - due[:, None], 0)).sum(0),
        "wanted_by_chains": (ahead.soon * progress.tail) @ wanted / 2,
    }


def _context_features(
    instance: Instance, schedule: Schedule, ahead: Outlook, whole: Prospect
) -> dict[str, Array]:
    is_open, progress = schedule.open, _progress(schedule)
    agents, left = instance.agent_present.sum(), is_open.sum()
    slack = jnp.clip(progress.due - whole.reach, 0, FAR)
    clocks = schedule.clock - weighted_mean(schedule.clock, instance.agent_present)
    return {
        "time_left": (whole.horizon - ahead.now) / 2,
        "shared_finish": 2 * (whole.shared_finish - whole.horizon),
        "chain_finish": 2 * (whole.chain_finish.max() - whole.horizon),
        "committed": 2 * (makespan(instance, schedule) - whole.horizon),
        "spacing": 3 * whole.spacing,
        "duration": 2 * weighted_mean(instance.duration, is_open),
        "way_home": weighted_mean(whole.home, is_open),
        "few_agents": 4 / agents,
        "tasks_each": jnp.log1p(left / agents),
        "uneven_clocks": 2 * weighted_mean(jnp.abs(clocks), instance.agent_present),
        "blocked": 2 * weighted_mean(~schedule.startable, is_open),
        "tails": weighted_mean(progress.tail, is_open),
        "held": weighted_mean(jnp.maximum(schedule.ready - ahead.now, 0), is_open),
        "pressed": jnp.log1p(jnp.exp(-slack).sum(where=is_open & (slack < FAR))),
        "deadlines": 2 * weighted_mean(slack < FAR, is_open),
        "late": whole.lateness,
    }

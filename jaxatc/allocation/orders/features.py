"""What the task-first planner sees.

No feature depends on the number or order of skills, on the units of time and distance, or on how
the map is turned, so one policy serves any instance. Times are in `Instance.time_unit`, and each
feature is scaled to a spread of about 1.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.allocation.instance import TINY, Instance, PerAgent, PerTask, over_skills
from jaxatc.allocation.outlook import Outlook
from jaxatc.allocation.rules import NO_TASK, Schedule, makespan, time_home
from jaxatc.core.platforms import computed_once
from jaxatc.core.types import Axes

# Features level off here, so that a larger instance than any in training looks familiar.
FEATURE_LIMIT = 4.0


class Facts(NamedTuple):
    """Unscaled values for rules to act on. Networks ignore them."""

    start: PerTask
    urgency: PerTask | None  # how much sooner its deadline makes it count
    arrival: PerAgent  # at the chosen task
    capabilities: Float[Array, "agents skills"]
    lacking: Float[Array, " skills"]  # by the chosen task


class Candidates(NamedTuple):
    agents: Float[Array, "agents agent_features"]
    tasks: Float[Array, "tasks task_features"]
    context: Float[Array, " context_features"]
    present: Bool[Array, " agents+tasks"]  # false for padding and finished tasks
    chosen: Bool[Array, " tasks"]  # the task that is taking members, if any
    regret: Float[Array, " agents+tasks"]  # how much worse than the soonest start a choice looks
    facts: Facts
    # With `env.foresight`, `tasks` holds a shortlist, and there are further features.
    extra: "Extra | None" = None


class Extra(NamedTuple):
    agents: Float[Array, "agents agent_features"]
    tasks: Float[Array, "listed task_features"]
    context: Float[Array, " context_features"]
    row: Int[Array, " tasks"]  # of each task in the shortlist, or past its end


def in_time_units(instance: Instance, schedule: Schedule, unit: Array) -> tuple[Instance, Schedule]:
    """The constraints keep their own unit, so read them from the schedule's `progress`."""
    instance = instance._replace(speed=instance.speed * unit, duration=instance.duration / unit)
    progress = schedule.progress.divided_by(unit) if schedule.progress else None
    return instance, schedule._replace(clock=schedule.clock / unit, progress=progress)


def describe(
    instance: Instance, schedule: Schedule, ahead: Outlook, task: Array, tasks_left: Array
) -> Candidates:
    """In time units. `task` is the one that is taking members, or NO_TASK."""
    chosen = jnp.arange(len(instance.duration)) == task

    tasks = _coalition_features(instance, schedule, ahead) | _sequence_features(instance, ahead)
    joining = _joining_features(instance, schedule, ahead, task)
    agents = _agent_features(instance, schedule, ahead, chosen)
    agents |= {name: jnp.where(task == NO_TASK, 0, value) for name, value in joining.items()}
    reluctance = joining["delay"] / 2 + 0.2 * (1 - joining["cover"]) + 0.05 * joining["trip"]
    needed = schedule.lacking[task] - instance.tolerance[task]
    lag, urgency = tasks["lag"], None
    if schedule.progress:
        urgency = schedule.progress.urgency(ahead.start)
        lag -= urgency + (lag - urgency).min(where=schedule.startable, initial=0.0)
    context = _context_features(instance, schedule, ahead, task, tasks_left)
    return Candidates(
        agents=stacked(agents, instance.agent_present),
        tasks=stacked(tasks, schedule.open),
        context=stacked(context, jnp.bool(True)),
        present=jnp.concatenate([instance.agent_present, schedule.open]),
        chosen=chosen,
        regret=jnp.concatenate([reluctance, lag]),
        facts=Facts(ahead.start, urgency, ahead.arrival[task], instance.capabilities, needed),
    )


def stacked(features: dict[str, Array], present: Array) -> Float[Array, "... features"]:
    rows = jnp.stack(list(features.values())).astype(jnp.float32)
    return (present * rows * jax.lax.rsqrt(1 + (rows / FEATURE_LIMIT) ** 2)).T


def weighted_mean(values: Array, weights: Array, axis: Axes = None) -> Array:
    return (values * weights).sum(axis) / jnp.maximum(weights.sum(axis), TINY)


def _coalition_features(instance: Instance, schedule: Schedule, ahead: Outlook) -> dict[str, Array]:
    """What it would cost to do each task next, with its earliest coalition."""
    members, worth = ahead.members, ahead.worth
    size, price_paid = members.sum(1), members @ worth
    trip = weighted_mean(ahead.trip, members, 1)
    need = instance.requirements @ ahead.price
    idle = price_paid * ahead.start - members @ (worth * schedule.clock)
    mean_clock = members @ schedule.clock / jnp.maximum(size, TINY)
    farthest_home = (ahead.way_home * (members > 0)).max(1)
    return {
        "lag": ahead.start - ahead.now,
        "soon": ahead.soon,
        "duration": 2 * instance.duration,
        "size": 3 * size / ahead.team_size,
        "trip": 3 * trip,
        "wait": 2 * (ahead.start - mean_clock - trip),
        "idle": 3 * idle,
        "waste": 5 * (price_paid - need),
        "time_wasted": 3 * (idle + (price_paid - need) * ahead.work),
        "need": 2 * need,
        "largest_share": 2 * ahead.share.max(1),
        "slack": ahead.horizon - (ahead.skill_finish * (ahead.share > 0)).max(1),
        "home_after": ahead.start + instance.duration + farthest_home - ahead.horizon,
    }


def _sequence_features(instance: Instance, ahead: Outlook) -> dict[str, Array]:
    """What each task would do to the others by going first. Pair arrays are [other, own]."""
    hop, related = ahead.hop, ahead.related
    shared = ahead.members @ ahead.members.T
    overlap = shared / jnp.maximum(ahead.members.sum(1), 1) * (related > 0)
    end = ahead.start + instance.duration
    pushes = jnp.maximum(end + hop - ahead.start[:, None], 0)
    pushed = jnp.maximum(end[:, None] + hop - ahead.start, 0)
    chain_end = ahead.start + ahead.chain
    knock_on = jnp.minimum(2 * overlap, 1) * pushes - ahead.clash * ahead.work
    home = weighted_mean(ahead.way_home, ahead.stake * (ahead.worth + 0.01), 1)
    nearby = computed_once(related / (0.05 + hop * hop) ** 2)
    remoteness = weighted_mean(hop, related, 0)
    return {
        "way_home": 2 * home,
        "farther_from_home": 4 * (home - weighted_mean(home[:, None], related, 0)),
        "remoteness": 3 * remoteness,
        "more_remote": 6 * (remoteness - weighted_mean(remoteness[:, None], related, 0)),
        "next_hop": 4 * weighted_mean(hop, nearby, 0),
        "obstructs": weighted_mean(pushes - pushed, overlap * ahead.soon[:, None], 0),
        "pushes": weighted_mean(pushes, related, 0),
        "rivals": jnp.log1p(ahead.soon @ overlap),
        "contention": jnp.log1p(3 * ahead.work @ related),
        "chain": ahead.chain / 2,
        "chain_end": chain_end - ahead.horizon,
        "others_chain_end": (chain_end[:, None] + knock_on).max(
            0, where=related > 0, initial=ahead.now
        )
        - ahead.horizon,
    }


def _agent_features(
    instance: Instance, schedule: Schedule, ahead: Outlook, chosen: Array
) -> dict[str, Array]:
    """Where each agent stands, and how much the other tasks want it."""
    skills, clock, home = instance.capabilities, schedule.clock, time_home(instance, schedule)
    alike = over_skills(jnp.sign(skills), skills * (ahead.price + 1e-4))
    return {
        "clock": clock - ahead.now,
        "busier_than_peers": 2 * (clock - weighted_mean(clock[:, None], alike, 0)),
        "worth": ahead.worth * ahead.team_size / 2,
        "way_home_now": 2 * home,
        "home_now": clock + home - ahead.horizon,
        "slack": ahead.horizon - (ahead.skill_finish * (skills > 0)).max(1),
        "wanted_soon": jnp.log1p((ahead.soon * ~chosen) @ ahead.members),
        "workload": jnp.log1p((ahead.work * ~chosen) @ ahead.stake),
    }


def _joining_features(
    instance: Instance, schedule: Schedule, ahead: Outlook, task: Array
) -> dict[str, Array]:
    """What it would cost each agent to join `task`."""
    skills, lacking = instance.capabilities, schedule.lacking[task]
    given = jnp.minimum(skills, lacking)
    waste = (skills - given) @ ahead.price
    cover = given.sum(1) / jnp.maximum(lacking.sum(), TINY)
    delay = jnp.maximum(ahead.arrival[task] - ahead.start[task], 0)
    begin = ahead.start[task] + delay
    end = begin + instance.duration[task]

    # [partner, own]: the partner would supply all that is still lacking.
    completes = (skills.T[:, :, None] >= (lacking - given).T[:, None]).all(0)
    free = instance.agent_present & ~schedule.waiting
    completes &= free[:, None] & ~jnp.eye(len(skills), dtype=bool)
    partner_cost = jnp.maximum(delay[:, None] - delay, 0) + ahead.worth[:, None]
    partner_cost -= (lacking - given) @ ahead.price

    elsewhere = (jnp.arange(len(ahead.start)) != task)[:, None]
    stake, wanted = ahead.stake * elsewhere, ahead.members * elsewhere
    onward = ahead.hop[task][:, None]
    late = jnp.maximum(end + onward - ahead.start[:, None], 0)
    chain_end = (ahead.start + ahead.chain)[:, None] + late
    return {
        "delay": 2 * delay,
        "delays": delay > 0,
        "wait": 2 * (begin - ahead.arrival[task]),
        "trip": 2 * ahead.trip[task],
        "cover": cover,
        "completes": cover > 0.999,
        "best_partner": 2 * partner_cost.min(0, where=completes, initial=1.0),
        "waste": 5 * waste,
        "unused_share": 1 - given.sum(1) / jnp.maximum(skills.sum(1), TINY),
        "idle": 5 * ahead.worth * (begin - schedule.clock),
        "way_home": 2 * ahead.way_home[task],
        "home_after": end + ahead.way_home[task] - ahead.horizon,
        "expected": ahead.members[task],
        "drawn_away": 4 * weighted_mean(onward - ahead.trip, stake, 0),
        "makes_late": weighted_mean(late, wanted * ahead.soon[:, None], 0),
        "chain_end": chain_end.max(0, where=wanted > 0, initial=ahead.now) - ahead.horizon,
    }


def _context_features(
    instance: Instance, schedule: Schedule, ahead: Outlook, task: Array, tasks_left: Array
) -> dict[str, Array]:
    chain_end = (ahead.start + ahead.chain).max(where=schedule.open, initial=ahead.now)
    return {
        "taking_members": task != NO_TASK,
        "nearly_done": 2 * jax.lax.rsqrt(1.0 + tasks_left),
        "time_left": (ahead.horizon - ahead.now) / 2,
        "committed": makespan(instance, schedule) - ahead.horizon,
        "skills_finish": ahead.skill_finish.max() - ahead.horizon,
        "chain_end": chain_end - ahead.horizon,
    }

"""What the task-first planner sees.

No feature depends on the number or order of skills, on units, or on how the map is turned, so one
policy serves any instance. Times are in `Instance.time_unit`.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.envs.allocation import outlook
from jaxatc.envs.allocation.instance import TINY, Instance, distance
from jaxatc.envs.allocation.rules import NO_TASK, Schedule, makespan, time_home

FAR = 2.0


class Candidates(NamedTuple):
    agents: Float[Array, "agents agent_features"]
    tasks: Float[Array, "tasks task_features"]
    pairs: Float[Array, "tasks agents pair_features"]
    context: Float[Array, " context_features"]
    present: Bool[Array, " agents+tasks"]
    chosen: Bool[Array, " tasks"]
    regret: Float[Array, " agents+tasks"]


def _mean(values, weights, axis=None):
    return (values * weights).sum(axis) / jnp.maximum(weights.sum(axis), TINY)


def _squash(x):
    return x * jax.lax.rsqrt(1 + (x / 4) ** 2)


def describe(instance: Instance, schedule: Schedule, task: Array, unit: Array) -> Candidates:
    instance = instance._replace(speed=instance.speed * unit, duration=instance.duration / unit)
    schedule = schedule._replace(clock=schedule.clock / unit)
    caps, req, duration, clock = instance.capabilities, instance.requirements, instance.duration, schedule.clock
    is_open, present = schedule.open, instance.agent_present
    arrival, recruits, start = outlook.earliest_coalitions(instance, schedule)
    travel = arrival - clock
    home = instance.travel_times(instance.home)
    home_now = time_home(instance, schedule)
    now = start.min(where=is_open, initial=start.max())
    lag = start - now
    supply = jnp.maximum(caps.sum(0), TINY)
    finish = outlook.skill_finish(instance, schedule, 1.0)
    bound = makespan(instance, schedule)
    horizon = jnp.maximum(finish.max(), bound)
    wanted = (schedule.lacking > 0).any(0)
    urgency = jnp.exp((finish - finish.max()) / (0.2 + 0.2 * jnp.abs(finish.max() - now))) * wanted
    price = urgency / jnp.maximum(urgency.sum(), TINY) / supply
    team = present.sum()
    worth = caps @ price
    share = req / supply
    need = req @ price

    surplus = recruits.astype(jnp.float32) @ caps - schedule.lacking
    essential = (caps.T[:, None] > surplus.T[:, :, None]).any(0)
    members = (recruits * jnp.where(essential, 1.0, 0.5) + schedule.coalitions) * is_open[:, None]
    useful = (jnp.sign(req) @ jnp.sign(caps).T > 0) & is_open[:, None]
    stake = (share @ (caps / supply).T) * is_open[:, None]

    pace = _mean(1 / instance.speed, present)
    hop = distance(instance.position[:, None], instance.position) * pace
    other = is_open & ~jnp.eye(len(is_open), dtype=bool)
    related = ((share * urgency) @ share.T + 0.05 * share @ share.T) * other
    clash = (share.T[:, :, None] + share.T[:, None] > 1.001).any(0) & other
    soon = jnp.exp(-3 * jnp.maximum(lag, 0)) * is_open
    overlap = (members @ members.T) / jnp.maximum(members.sum(1), 1) * other
    end = start + duration
    pushed = jnp.maximum(end[:, None] + hop - start, 0)
    pushed_back = pushed.T
    work = duration + outlook.TYPICAL_GAP
    chosen = jnp.arange(len(is_open)) == task
    key_home = _mean(home, stake * (worth + 0.01), 1)
    nearby = related * jnp.exp(-6 * hop)

    weight = members * (worth + 0.01)
    origin = weight @ schedule.location / jnp.maximum(weight.sum(1, keepdims=True), TINY)
    weight = stake * (worth + 0.01)
    base = weight @ instance.home / jnp.maximum(weight.sum(1, keepdims=True), TINY)
    ahead = instance.position - origin
    def side(x, y):
        dx, dy = x - origin[:, :1], y - origin[:, 1:]
        return jnp.tanh(20 * pace**2 * (ahead[:, :1] * dy - ahead[:, 1:] * dx))
    rest_side = _mean(side(instance.position[:, 0], instance.position[:, 1]), related, 1)
    home_side = side(base[:, :1], base[:, 1:])[:, 0]
    via = hop + key_home[:, None] - distance(base[:, None], instance.position) * pace
    tasks = [
        2 * jnp.abs(rest_side), 2 * rest_side * home_side, 3 * _mean(via, related * jnp.exp(-4 * via), 1),
        lag, soon, duration,
        3 * members.sum(1) / team,
        2 * _mean(travel, members, 1),
        2 * _mean(start[:, None] - arrival, members, 1),
        3 * (members * (start[:, None] - clock)) @ worth,
        3 * (members * travel) @ worth,
        3 * (members @ worth - need),
        2 * need, 2 * share.max(1),
        (share > 0.5) @ (price * supply),
        horizon - (finish * (req > 0)).max(1),
        end + (home * (members > 0)).max(1) - horizon,
        2 * key_home,
        3 * (key_home - _mean(key_home, related, 1)),
        2 * _mean(home - home_now, members, 1),
        3 * _mean(hop, nearby, 1),
        3 * _mean(hop, related, 1),
        3 * (_mean(hop, related, 1) - _mean(_mean(hop, related, 1), related, 1)),
        3 * (_mean(hop, related, 1) - _mean(_mean(travel, stake * (worth + 0.01), 0), members, 1)),
        jnp.log1p(overlap @ soon),
        _mean(pushed - pushed_back, overlap * soon, 1),
        _mean(pushed, related, 1),
        start + work + clash @ work - horizon,
        jnp.log1p((~clash & other & (overlap < 0.1)) @ soon),
        2 * jnp.min(jnp.maximum(start - end[:, None], hop), 1, where=related > 0, initial=1.0),
        chosen,
    ]

    picking = task != NO_TASK
    at = jnp.maximum(task, 0)
    lacking = schedule.lacking[at]
    given = jnp.minimum(caps, lacking)
    cover = given.sum(1) / jnp.maximum(lacking.sum(), TINY)
    delay = jnp.maximum(arrival[at] - start[at], 0)
    begin = start[at] + delay
    rest = stake * ~chosen[:, None]
    rest_members = members * ~chosen[:, None]
    onward = hop[at][:, None]
    left = lacking - given
    finishes = (caps.T[:, None] >= left.T[:, :, None]).all(0) & ~schedule.waiting & ~jnp.eye(len(caps), dtype=bool)
    partner = jnp.min(jnp.broadcast_to(delay + worth - given @ price, finishes.shape), 1, where=finishes, initial=1.0)
    alike = (caps * price) @ jnp.sign(caps).T / jnp.maximum(worth, TINY)[:, None] * ~schedule.waiting
    to_task = [
        2 * partner, 
        2 * delay, delay > 0, 2 * (begin - arrival[at]), 2 * travel[at], cover, cover > 0.999,
        3 * (worth - given @ price),
        (caps - given).sum(1) / jnp.maximum(caps.sum(1), TINY),
        3 * worth * (begin - clock),
        2 * home[at],
        begin + duration[at] + home[at] - horizon,
        members[at], schedule.waiting,
        3 * _mean(onward - travel, rest, 0),
        _mean(jnp.maximum(begin + duration[at] + onward - start[:, None], 0), rest_members * soon[:, None], 0),
        2 * jnp.min(jnp.broadcast_to(onward, rest.shape), 0, where=rest > 0, initial=1.0),
    ]
    agents = [
        *(picking * column for column in to_task),
        jnp.log1p((alike * jax.nn.sigmoid(4 * (clock[:, None] - clock) + 2)).sum(1)),
        clock - _mean(clock, alike, 1),
        clock - now, 3 * worth, worth * team / 2, 2 * home_now, clock + home_now - horizon,
        horizon - (finish * (caps > 0)).max(1),
        jnp.log1p(soon @ rest_members),
        jnp.log1p(work @ rest),
        2 * travel.min(0, where=rest > 0, initial=1.0),
        2 * _mean(travel, rest, 0),
        2 * _mean(home, rest, 0),
    ]
    count = is_open.sum()
    context = [picking, jnp.log1p(count) / 2, 1 / jnp.maximum(count, 1), (horizon - now) / 2, bound - horizon,
               finish.max() - horizon, (urgency.sum()) / jnp.maximum(wanted.sum(), 1), 3 * _mean(members.sum(1), is_open) / team]
    pairs = [3 * members, 4 * travel]
    stack = lambda columns: jnp.moveaxis(_squash(jnp.stack(columns).astype(jnp.float32)), 0, -1)
    return Candidates(
        agents=stack(agents) * present[:, None],
        tasks=stack(tasks) * is_open[:, None],
        pairs=3 * stack(pairs),
        context=stack(context),
        present=jnp.concatenate([present, is_open]),
        chosen=chosen,
        regret=jnp.concatenate([delay + 0.2 * (1 - cover) + 0.1 * travel[at], lag]),
    )

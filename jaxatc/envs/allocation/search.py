"""Large-neighbourhood search: take a few tasks out of a plan, and put each back where it fits."""

from typing import NamedTuple
import os
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jaxatc.envs.allocation.instance import TINY, Instance, distance
from jaxatc.envs.allocation.rules import Plan
from jaxatc.types import select, take

H = dict(temp=0.05, through=0.3, detour=0.5, noise=0.1, cover=0.5, mean=0.2, removed=5.0, cull=1.0, gapnoise=0.1)


class Search(NamedTuple):
    plans: Plan
    cost: Array
    best: Plan
    best_makespan: Array


def _sweep(instance, order, members):
    """Each agent's clock and place before every task of `order`, and after the last."""

    def visit(before, stop):
        clock, x, y = before
        place, duration, present = stop
        arrival = clock + jnp.sqrt((x - place[0]) ** 2 + (y - place[1]) ** 2) / instance.speed
        end = arrival.max(where=present, initial=0.0) + duration
        return jnp.where(present, jnp.stack([end, place[0], place[1]])[:, None], before), before

    start = jnp.concatenate([jnp.zeros_like(instance.speed)[None], instance.home.T])
    last, earlier = jax.lax.scan(visit, start, (instance.position[order], instance.duration[order], members))
    return jnp.concatenate([earlier, last[None]]).transpose(1, 2, 0)


def _cost(instance, plan, H):
    clock, x, y = _sweep(instance, plan.order, plan.coalitions[plan.order])[..., -1]
    back = clock + distance(jnp.stack([x, y], -1), instance.home) / instance.speed
    return back.max() + H["mean"] * back.mean(), back.max()


def _insert(key, instance, plan, task, target, unit, H):
    members = plan.coalitions[plan.order]
    head, x0, y0 = _sweep(instance, plan.order, members)
    tail, x1, y1 = _sweep(instance, plan.order[::-1], members[::-1])[..., ::-1]
    x, y = instance.position[task]
    speed = instance.speed[:, None]
    there, onward = jnp.sqrt((x0 - x) ** 2 + (y0 - y) ** 2) / speed, jnp.sqrt((x1 - x) ** 2 + (y1 - y) ** 2) / speed
    detour = there + onward - jnp.sqrt((x0 - x1) ** 2 + (y0 - y1) ** 2) / speed
    head, tail = head + there, tail + onward
    agents, gaps = head.shape
    draws = key
    price = H["detour"] * draws[0] * detour + H["noise"] * unit * draws[3:3 + agents, None]
    caps = instance.capabilities
    slack = target - instance.duration[task]

    def lateness(through):
        return jnp.maximum(through - slack, 0) + H["through"] * draws[1] * through

    def recruit(carry):
        chosen, lacking, latest, longest = carry
        cover = sum(jnp.minimum(caps[:, s, None], lacking[s]) for s in range(len(lacking)))
        score = lateness(jnp.maximum(head, latest) + jnp.maximum(tail, longest)) + price - H["cover"] * unit * draws[2] * cover / jnp.maximum(lacking.sum(0), TINY)
        score = jnp.where((cover > 0) & ~chosen, score, jnp.inf)
        index = jnp.arange(agents)[:, None]
        first = jnp.where(score == score.min(0), index, agents).min(0)
        new = (index == first) & (lacking > 0).any(0)
        left = lacking - caps.T @ new
        return (chosen | new, jnp.where(left > instance.tolerance[task][:, None], left, 0.0),
                jnp.maximum(latest, (head * new).max(0)), jnp.maximum(longest, (tail * new).max(0)))

    start = (jnp.zeros(head.shape, bool), jnp.tile(instance.requirements[task][:, None], gaps), jnp.zeros(gaps), jnp.zeros(gaps))
    chosen, _, latest, longest = jax.lax.while_loop(lambda c: c[1].any(), recruit, start)
    gap = jnp.argmin(lateness(latest + longest) + (price * chosen).sum(0) + H["gapnoise"] * unit * draws[3 + agents:])
    rank = jnp.where(plan.order == task, gap - 0.5, jnp.arange(gaps - 1))
    old = jnp.argmax(plan.order == task)
    new = gap - (gap > old)
    slot = jnp.arange(gaps - 1)
    order = jnp.where(slot == new, task, jnp.where((slot >= old) & (slot < new), jnp.roll(plan.order, -1), jnp.where((slot > new) & (slot <= old), jnp.roll(plan.order, 1), plan.order)))
    return Plan(order, plan.coalitions.at[task].set(chosen[:, gap]))


def _rebuild(key, instance, plan, count, target, unit, H):
    tasks, agents = plan.coalitions.shape
    most = min(tasks, 10)
    draws = jax.random.uniform(key, (2 * tasks + 4 + most * (agents + tasks + 4),))
    seed = (draws[0] * tasks).astype(int)
    place = instance.position[plan.order]
    apart = distance(place, place[seed])
    remote = draws[1] ** 2 * apart / jnp.maximum(apart.max(), TINY) + draws[2] ** 2 * jnp.abs(jnp.arange(tasks) - seed) / tasks + 0.3 * draws[3] * draws[4:4 + tasks]
    removed = plan.order[jax.lax.top_k(-remote, most)[1]]
    out = jnp.arange(most) < count
    plan = plan._replace(coalitions=plan.coalitions & ~((removed == jnp.arange(tasks)[:, None]) & out).any(1)[:, None])
    removed = removed[jnp.argsort(jnp.where(out, draws[4 + tasks:4 + tasks + most], 2))]
    rest = draws[4 + 2 * tasks:].reshape(most, -1)
    return jax.lax.fori_loop(0, count, lambda i, plan: _insert(rest[i], instance, plan, removed[i], target, unit, H), plan)


def begin(instance, plan, chains, H):
    cost, makespan = _cost(instance, plan, H)
    return Search(*jax.tree.map(lambda leaf: jnp.stack([leaf] * chains), (plan, cost)), plan, makespan)


def improve(key, instance, search, progress, rounds, H):
    unit = instance.time_unit()
    chains = len(search.cost)
    temperature = H["temp"] * unit * (1 - progress) * 10 / len(instance.duration)

    def one_round(index, search):
        count_key, rebuild_key, accept_key = jax.random.split(jax.random.fold_in(key, index), 3)
        count = jnp.minimum(1 + (jax.random.uniform(count_key) * H["removed"]).astype(int), len(instance.duration))
        plans = jax.vmap(lambda key, plan: _rebuild(key, instance, plan, count, search.best_makespan * H["cull"], unit, H))(jax.random.split(rebuild_key, chains), search.plans)
        cost, makespan = jax.vmap(lambda plan: _cost(instance, plan, H))(plans)
        accepted = cost < search.cost + temperature * jax.random.exponential(accept_key, (chains,))
        winner = makespan.argmin()
        return Search(*select(accepted, (plans, cost), search[:2]), *select(makespan[winner] < search.best_makespan, (take(plans, winner), makespan[winner]), search[2:]))

    return jax.lax.fori_loop(0, rounds, one_round, search)

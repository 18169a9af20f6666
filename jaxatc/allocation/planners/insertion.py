"""Put one task into a plan: at which point, and with whom."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.allocation.instance import TINY, Instance, PerAgent, distance
from jaxatc.allocation.rules import Plan
from jaxatc.core.platforms import computed_once
from jaxatc.core.precision import with_exact_products

# A gap is a place in the plan's order: before the first task, between two, or after the last.
PerGap = Float[Array, "agents gaps"]


class Taste(NamedTuple):
    """How one insertion weighs its options. The search draws it afresh each time."""

    target: Float[Array, ""]  # a makespan to stay under
    length_weight: Float[Array, ""]
    detour_weight: Float[Array, ""]
    cover_bonus: Float[Array, ""]
    agent_bias: PerAgent
    gap_bias: Float[Array, " gaps"]


class _Crews(NamedTuple):
    """A coalition in the making for every gap."""

    members: Bool[Array, "agents gaps"]
    lacking: Float[Array, "skills gaps"]
    head: Float[Array, " gaps"]  # when the task could start
    tail: Float[Array, " gaps"]  # how long the plan would go on after it


def _sweep(instance: Instance, plan: Plan) -> tuple[PerGap, Float[Array, "agents gaps 2"]]:
    """Each agent's clock and place at every gap. A task with no coalition is passed over."""

    def visit(before: Array, stop: tuple) -> tuple[Array, Array]:
        place, duration, members = stop
        arrival = before[0] + distance(before[1:].T, place) / instance.speed
        end = arrival.max(where=members, initial=0.0) + duration
        return jnp.where(members, jnp.hstack([end, place])[:, None], before), before

    start = jnp.vstack([jnp.zeros_like(instance.speed), instance.home.T])
    stops = (instance.position, instance.duration, plan.coalitions)
    last, earlier = jax.lax.scan(visit, start, tuple(leaf[plan.order] for leaf in stops))
    states = jnp.concatenate([earlier, last[None]]).transpose(1, 2, 0)
    return states[0], jnp.moveaxis(states[1:], 0, -1)


def back_home(instance: Instance, plan: Plan) -> PerAgent:
    clock, place = _sweep(instance, plan)
    return clock[:, -1] + distance(place[:, -1], instance.home) / instance.speed


@with_exact_products
def insert(instance: Instance, plan: Plan, task: Array, taste: Taste) -> Plan:
    """Give `task`, which has no coalition, its best gap and coalition.

    A plan takes as long backwards as forwards. So one sweep each way gives, for every gap, the
    longest chain of work through the task: the latest head, its duration and the longest tail.
    """
    head, came_from = _sweep(instance, plan)
    backwards = _sweep(instance, plan._replace(order=plan.order[::-1]))
    tail, going_to = (leaf[:, ::-1] for leaf in backwards)
    place, speed = instance.position[task], instance.speed[:, None]
    there, onward = distance(came_from, place) / speed, distance(going_to, place) / speed
    detour = there + onward - distance(came_from, going_to) / speed
    price = taste.detour_weight * detour + taste.agent_bias[:, None]
    head, tail, price = computed_once((head + there, tail + onward, price))
    agents, gaps = head.shape

    def lateness(head: Array, tail: Array) -> Array:
        chain = head + instance.duration[task] + tail
        return jnp.maximum(chain - taste.target, 0) + taste.length_weight * chain

    def recruit(crews: _Crews) -> _Crews:
        offers = zip(instance.capabilities.T, crews.lacking, strict=True)
        cover = sum(jnp.minimum(offer[:, None], lacking) for offer, lacking in offers)
        cost = lateness(jnp.maximum(head, crews.head), jnp.maximum(tail, crews.tail)) + price
        cost -= taste.cover_bonus * cover / jnp.maximum(crews.lacking.sum(0), TINY)
        cost = jnp.where((cover > 0) & ~crews.members, cost, jnp.inf)
        # Two plain minima, which are several times faster than `argmin` on a CPU.
        index = jnp.arange(agents)[:, None]
        cheapest = jnp.where(cost == cost.min(0), index, agents).min(0)
        new = (index == cheapest) & (crews.lacking > 0).any(0)
        left = crews.lacking - instance.capabilities.T @ new
        return _Crews(
            members=crews.members | new,
            lacking=jnp.where(left > instance.tolerance[task][:, None], left, 0.0),
            head=jnp.maximum(crews.head, (head * new).max(0)),
            tail=jnp.maximum(crews.tail, (tail * new).max(0)),
        )

    needs = jnp.tile(instance.requirements[task][:, None], gaps)
    nobody = _Crews(jnp.zeros(head.shape, bool), needs, jnp.zeros(gaps), jnp.zeros(gaps))
    _, crews = jax.lax.while_loop(
        lambda carry: carry[1].lacking.any() & (carry[0] < agents),
        lambda carry: (carry[0] + 1, recruit(carry[1])),
        (0, nobody),
    )
    cost = lateness(crews.head, crews.tail) + (price * crews.members).sum(0) + taste.gap_bias
    gap = cost.argmin()
    return Plan(_moved(plan.order, task, gap), plan.coalitions.at[task].set(crews.members[:, gap]))


def _moved(order: Array, task: Array, gap: Array) -> Array:
    old, slot = jnp.argmax(order == task), jnp.arange(len(order))
    new = gap - (gap > old)
    without = slot - (slot > new)  # the slot among the other tasks
    return jnp.where(slot == new, task, order[without + (without >= old)])

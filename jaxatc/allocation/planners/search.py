"""Large-neighbourhood search: take a few related tasks out of a plan, and put each back.

Several chains run side by side, and accept a worse plan now and then, as in simulated annealing.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray

from jaxatc.allocation.instance import TINY, Instance, distance
from jaxatc.allocation.planners.insertion import Taste, back_home, insert
from jaxatc.allocation.rules import Plan, without_spares
from jaxatc.core.types import select, take

CHAINS = 8
MOST_REMOVED = 8
# Plans with one makespan are told apart by when the average agent is home.
MEAN_RETURN_WEIGHT = 0.2
START_TEMPERATURE = 1.0  # in time units, divided by the number of tasks
# Each part of a `Taste` is drawn uniformly up to these. The last two are in time units.
LENGTH_WEIGHT, DETOUR_WEIGHT, COVER_BONUS, BIAS = 0.3, 0.5, 0.5, 0.1


class Search(NamedTuple):
    plans: Plan  # one for each chain
    costs: Float[Array, " chains"]
    best: Plan
    best_makespan: Float[Array, ""]
    key: PRNGKeyArray


def begin(instance: Instance, plan: Plan, key: PRNGKeyArray) -> Search:
    cost, makespan = _cost(instance, plan)
    plans, costs = jax.tree.map(lambda leaf: jnp.stack([leaf] * CHAINS), (plan, cost))
    return Search(plans, costs, plan, makespan, key)


def improve(instance: Instance, search: Search, progress: ArrayLike, rounds: ArrayLike) -> Search:
    """Rebuild every chain's plan `rounds` times. It cools as `progress` goes from 0 to 1."""
    unit = instance.time_unit()
    temperature = START_TEMPERATURE * unit * (1 - progress) / instance.task_present.sum()
    most = min(MOST_REMOVED, len(instance.duration))

    def one_round(_: Array, search: Search) -> Search:
        key, count_key, rebuild_key, accept_key = jax.random.split(search.key, 4)
        count = jax.random.randint(count_key, (), 1, most + 1)

        def rebuild(key: PRNGKeyArray, plan: Plan) -> tuple[Plan, Array, Array]:
            removal_key, taste_key = jax.random.split(key)
            tasks = _related_tasks(removal_key, instance, plan, count, most)
            tastes = _tastes(taste_key, instance, search.best_makespan, unit, most)
            removed = jnp.where(jnp.arange(most) < count, tasks, len(plan.order))
            plan = jax.lax.fori_loop(
                0,
                count,
                lambda turn, plan: insert(instance, plan, tasks[turn], take(tastes, turn)),
                plan._replace(coalitions=plan.coalitions.at[removed].set(False, mode="drop")),
            )
            return plan, *_cost(instance, plan)

        keys = jax.random.split(rebuild_key, CHAINS)
        plans, costs, makespans = jax.vmap(rebuild)(keys, search.plans)
        allowance = temperature * jax.random.exponential(accept_key, (CHAINS,))
        shortest = take((plans, makespans), makespans.argmin())
        return Search(
            *select(costs < search.costs + allowance, (plans, costs), (search.plans, search.costs)),
            *select(
                shortest[1] < search.best_makespan, shortest, (search.best, search.best_makespan)
            ),
            key,
        )

    return jax.lax.fori_loop(0, rounds, one_round, search)


def trim(instance: Instance, plan: Plan) -> Plan:
    """Drop the members that their coalitions can do without, which makes nothing later."""
    needed, turns = instance.requirements - instance.tolerance, jnp.arange(len(instance.speed))
    trim_each = jax.vmap(without_spares, in_axes=(0, None, 0, None))
    return Plan(plan.order, trim_each(plan.coalitions, instance.capabilities, needed, turns))


def _cost(instance: Instance, plan: Plan) -> tuple[Float[Array, ""], Float[Array, ""]]:
    """What the search minimises, and the makespan."""
    returns = back_home(instance, plan)
    return returns.max() + MEAN_RETURN_WEIGHT * returns.mean(), returns.max()


def _related_tasks(
    key: PRNGKeyArray, instance: Instance, plan: Plan, count: Array, most: int
) -> Array:
    """`most` tasks, of which the first `count` are near one another on the map or in the order."""
    tasks = len(plan.order)
    draws = jax.random.uniform(key, (4 + most + tasks,))
    (where, by_map, by_order, by_chance), shuffle, noise = jnp.split(draws, [4, 4 + most])
    centre = (where * tasks).astype(int)
    places = instance.position[plan.order]
    apart = distance(places, places[centre])
    remoteness = (
        by_map**2 * apart / jnp.maximum(apart.max(), TINY)
        + by_order**2 * jnp.abs(jnp.arange(tasks) - centre) / tasks
        + 0.3 * by_chance * noise
    )
    nearest = plan.order[jax.lax.top_k(-remoteness, most)[1]]
    return nearest[jnp.argsort(jnp.where(jnp.arange(most) < count, shuffle, 2))]


def _tastes(key: PRNGKeyArray, instance: Instance, target: Array, unit: Array, count: int) -> Taste:
    agents, gaps = len(instance.speed), len(instance.duration) + 1
    draws = jax.random.uniform(key, (count, 3 + agents + gaps))
    return Taste(
        target=jnp.full(count, target),
        length_weight=LENGTH_WEIGHT * draws[:, 0],
        detour_weight=DETOUR_WEIGHT * draws[:, 1],
        cover_bonus=COVER_BONUS * unit * draws[:, 2],
        agent_bias=BIAS * unit * draws[:, 3 : 3 + agents],
        gap_bias=BIAS * unit * draws[:, 3 + agents :],
    )

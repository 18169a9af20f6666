"""Instances in the JSON form, and their arrays."""

import copy

import jax
import numpy as np

import jaxatc
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.mixture import draw_instance
from tests.compiling import quick_jit


def document(agents, tasks):
    """From rows of (place, skills, speed) and of (place, skills, duration)."""
    return {
        "agents": [{"start": p, "capabilities": s, "speed": v} for p, s, v in agents],
        "tasks": [{"position": p, "requirements": s, "duration": d} for p, s, d in tasks],
    }


def small(seed):
    """Three agents of different speeds, four tasks, and fractions of skills."""
    rng = np.random.default_rng(seed)
    skills = [[1, 0], [0.5, 0.3], [0, 0.7]]
    needs = [[1.5, 0], [0.5, 0.3], [0, 1], [1, 0.7]]
    return document(
        [(rng.random(2).tolist(), s, rng.uniform(0.1, 0.4)) for s in skills],
        [(rng.random(2).tolist(), s, rng.uniform(0, 3)) for s in needs],
    )


def constrained(instance, seed):
    """With every kind of constraint, here and there. Some deadlines cannot be kept."""
    rng, instance = np.random.default_rng([seed, 1]), copy.deepcopy(instance)
    tasks = instance["tasks"]
    order, span = rng.permutation(len(tasks)).tolist(), 12 * len(tasks) / len(instance["agents"])
    for turn, task in enumerate(order):
        bounds = {
            "after": [earlier for earlier in order[:turn] if rng.random() < 2 / len(tasks)],
            "release": rng.uniform(0, span / 2),
            "deadline": rng.uniform(span / 2, 1.5 * span),
        }
        tasks[task] |= {key: value for key, value in bounds.items() if rng.random() < 0.6}
    for agent in instance["agents"]:
        bounds = {"available_from": rng.uniform(0, span / 4), "end": rng.random(2).tolist()}
        agent |= {key: value for key, value in bounds.items() if rng.random() < 0.5}
    return instance


def site(seed, agents=6, tasks=20):
    """Any two agents can fail. Tasks take one to three, and some take no time."""
    rng = np.random.default_rng(seed)
    skills, needs = [[1, 0], [1, 1], [0, 1]], [[1, 0], [0, 1], [1, 1], [2, 1], [0.5, 2]]
    plain = document(
        [(rng.random(2).tolist(), skills[a % 3], rng.uniform(0.1, 0.4)) for a in range(agents)],
        [
            (rng.random(2).tolist(), needs[rng.integers(5)], max(rng.uniform(-1, 4), 0))
            for _ in range(tasks)
        ],
    )
    return constrained(plain, seed)


def arrays(instance, dtype=np.float32):
    agents = ([a[key] for a in instance["agents"]] for key in ("start", "speed", "capabilities"))
    keys = ("position", "requirements", "duration")
    tasks = ([task[key] for task in instance["tasks"]] for key in keys)
    return Instance(*(np.array(column, dtype) for column in (*agents, *tasks)))


def stacked(instances):
    return jax.tree.map(lambda *leaves: np.stack(leaves), *map(arrays, instances))


def draw(count=200, **settings):
    config = jaxatc.make("allocation", **settings).config
    keys = jax.random.split(jax.random.key(0), count)
    return jax.device_get(quick_jit(jax.vmap(lambda key: draw_instance(key, config)))(keys))


def routes(plan):
    order, coalitions = np.asarray(plan.order).tolist(), np.asarray(plan.coalitions)
    return [[task for task in order if joined[task]] for joined in coalitions.T]

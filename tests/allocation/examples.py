"""Instances in the JSON form, and their arrays."""

import jax
import numpy as np

import jaxatc
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import Instance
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


def arrays(instance, dtype=np.float32):
    agents = ([a[key] for a in instance["agents"]] for key in ("start", "speed", "capabilities"))
    keys = ("position", "requirements", "duration")
    tasks = ([task[key] for task in instance["tasks"]] for key in keys)
    return Instance(*(np.array(column, dtype) for column in (*agents, *tasks)))


def stacked(instances):
    return Instance(*map(np.stack, zip(*map(arrays, instances), strict=True)))


def draw(count=200, **settings):
    config = jaxatc.make("allocation", **settings).config
    keys = jax.random.split(jax.random.key(0), count)
    return jax.device_get(quick_jit(jax.vmap(lambda key: generate(key, config)))(keys))


def routes(plan):
    order, coalitions = np.asarray(plan.order).tolist(), np.asarray(plan.coalitions)
    return [[task for task in order if joined[task]] for joined in coalitions.T]

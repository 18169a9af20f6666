"""Whether runs fit, worked out before anything is allocated."""

import contextlib
import functools
import os
from pathlib import Path

import jax

from jaxatc.errors import InputError
from jaxatc.runs.config import RunConfig
from jaxatc.types import Env, PyTree

USABLE_SHARE = 0.9
# A rollout is held twice while it is turned into samples. The rest is a step's working space.
ROLLOUT_COPIES, WORKING_STEPS = 1.3, 10
CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def estimate_bytes(config: RunConfig) -> int:
    """What a run's program will take on each of its devices, from shapes alone."""
    state, step = _scenario_bytes(config.make_env())
    ppo, placement = config.ppo, config.placement
    spread = (ROLLOUT_COPIES * ppo.rollout_steps + WORKING_STEPS) * step / placement.devices
    return round(placement.seeds_at_once * ppo.num_envs * (spread + 2 * (state + step)))


@functools.lru_cache(maxsize=32)
def _scenario_bytes(env: Env) -> tuple[int, int]:
    def size(tree: PyTree) -> int:
        return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))

    state, step = jax.eval_shape(lambda: env.reset(jax.random.key(0)))
    return size(state), size(step)


def available_bytes() -> float:
    """Of one accelerator, or of the whole machine for a CPU."""
    if stats := jax.local_devices()[0].memory_stats():
        return USABLE_SHARE * stats["bytes_limit"]
    limits = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError):  # not every system can say
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in CONTAINER_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(Path(path).read_text()))
    return USABLE_SHARE * min(limits)


def require(bytes_a_device: int, config: RunConfig) -> None:
    on_cpu = jax.default_backend() == "cpu"  # whose devices share one memory
    sharing = min(config.placement.devices, jax.local_device_count()) if on_cpu else 1
    needed, available = sharing * bytes_a_device, available_bytes()
    if needed > available:
        lanes = " or placement.seeds_at_once" if config.placement.seeds_at_once > 1 else ""
        raise InputError(
            f"A run on {config.source.name} needs about {needed / 1e9:,.1f} GB, and "
            f"{available / 1e9:,.1f} GB can be used. Lower ppo.num_envs{lanes} by a factor of "
            f"{needed / available:,.1f}, or raise placement.devices on accelerators."
        )

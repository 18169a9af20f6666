"""Whether runs fit, worked out before anything is allocated."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import jax

from jaxatc.core.errors import InputError
from jaxatc.core.types import PyTree
from jaxatc.runs.config import RunConfig

USABLE_SHARE = 0.9
# A rollout is held twice while it is turned into samples. The rest is a step's working space.
ROLLOUT_COPIES, WORKING_STEPS = 1.3, 10
USUAL_WIDTH = 32
GPU_ADVICE = " JAX takes 75% of a GPU's memory, unless XLA_PYTHON_CLIENT_MEM_FRACTION says more."
CGROUPS = {"/sys/fs/cgroup": "memory.max", "/sys/fs/cgroup/memory": "memory.limit_in_bytes"}


def estimate_bytes(config: RunConfig) -> int:
    """What a run's program will take on each of its devices, from shapes alone."""
    state, step = map(_bytes, config.source.shapes)
    ppo, placement = config.ppo, config.placement
    network = vars(config.network)
    widest = max(network.get("width", 0), network.get("trunk_width", 0) / 2, USUAL_WIDTH)
    widening = widest / USUAL_WIDTH
    block_size = ppo.block_size if jax.default_backend() == "cpu" else ppo.minibatch_size
    in_a_block = min(block_size, ppo.minibatch_size) / config.source.training_env.num_actors
    working = WORKING_STEPS * widening * (ppo.num_envs + 2 * in_a_block)
    spread = (
        (ROLLOUT_COPIES * ppo.rollout_steps * ppo.num_envs + working) * step / placement.devices
    )
    return round(placement.seeds_at_once * (spread + 2 * ppo.num_envs * (state + step)))


def _bytes(tree: PyTree) -> int:
    return sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(tree))


def available_bytes() -> float:
    """Of one accelerator, or of the whole machine for a CPU."""
    if stats := jax.local_devices()[0].memory_stats():
        return USABLE_SHARE * stats["bytes_limit"]  # of what JAX took: 75% of a GPU by default
    limits = [float("inf")]
    with contextlib.suppress(AttributeError, ValueError):  # not every system can say
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    for path in _limit_files():
        with contextlib.suppress(OSError, ValueError):
            limits.append(int(path.read_text()))
    return USABLE_SHARE * min(limits)


def _limit_files() -> Iterator[Path]:
    """Of a container, or of a scheduler's job, which is a group within groups."""
    own = Path("/proc/self/cgroup")
    for line in own.read_text().splitlines() if own.exists() else []:
        _, controllers, place = line.split(":", 2)
        group = Path(place.lstrip("/"))
        if controllers in ("", "memory"):
            groups = (group, *group.parents)
            yield from (Path(root, g, name) for root, name in CGROUPS.items() for g in groups)


def require(bytes_a_device: int, config: RunConfig) -> None:
    on_cpu = jax.default_backend() == "cpu"  # whose devices share one memory
    sharing = min(config.placement.devices, jax.local_device_count()) if on_cpu else 1
    needed, available = sharing * bytes_a_device, available_bytes()
    if needed > available:
        seeds = " or placement.seeds_at_once" if config.placement.seeds_at_once > 1 else ""
        raise InputError(
            f"A run on {config.source.name} needs about {needed / 1e9:,.1f} GB, and "
            f"{available / 1e9:,.1f} GB can be used. Lower ppo.num_envs{seeds} by a factor of "
            f"{needed / available:,.1f}, or raise placement.devices on accelerators."
            + GPU_ADVICE
            * (jax.default_backend() == "gpu")
        )

"""Compile a training update for an H100, on a machine that need not have one, and count."""

import importlib.util
from typing import Any

import jax
from jax.experimental import topologies

from jaxatc.bench.kernel_counts import count
from jaxatc.core.errors import InputError
from jaxatc.core.platforms import tracing_for
from jaxatc.problem.registry import named
from jaxatc.runs.config import resolve
from jaxatc.runs.milestones import Milestones

UPDATE = {"ppo.num_envs": 2048, "ppo.rollout_steps": 16, "ppo.minibatch_size": 32_768}
# The SXM card with 80 GB, in the field names of XLA's description of a GPU.
CARD = {
    "core_count": 132,
    "fpus_per_core": 128,
    "clock_rate_ghz": 1.98,
    "device_memory_size": 85_029_158_912,
    "memory_bandwidth": 3_352_320_000_000,
    "l2_cache_size": 50 * 2**20,
    "shared_memory_per_core": 228 * 2**10,
    "shared_memory_per_block": 48 * 2**10,
    "shared_memory_per_block_optin": 227 * 2**10,
    "registers_per_core_limit": 2**16,
    "registers_per_block_limit": 2**16,
    "threads_per_warp": 32,
    "threads_per_block_limit": 1024,
    "threads_per_core_limit": 2048,
    "block_dim_limit_x": 2**31 - 1,
    "block_dim_limit_y": 2**16 - 1,
    "block_dim_limit_z": 2**16 - 1,
    "cuda_compute_capability": "{major: 9}",
}


def require_compiler() -> None:
    if importlib.util.find_spec("jax_cuda12_plugin") is None:
        raise InputError('--h100 needs XLA\'s GPU compiler. Install it: pip install ".[h100]".')


def counts(precision: str) -> dict[str, Any]:
    """Of one update of `gat` on stage 4. Call it before any other use of JAX in this process."""
    jax.config.update("jax_platforms", "cpu")
    config = resolve(named("atc-stage4"), "gat", 0, UPDATE | {"network.precision": precision})
    learner = Milestones(config, config.ppo.total_steps).learner_at(0)
    card = " ".join(f"{name}: {value}" for name, value in CARD.items())
    target = f'platform_name: "CUDA" dnn_version_info {{major: 9}} gpu_device_info {{{card}}}'
    topology = topologies.get_topology_desc("h100", "cuda", target_config=target, topology="1x1x1")
    there = jax.sharding.SingleDeviceSharding(topology.devices[0])
    state = jax.tree.map(
        lambda leaf: jax.ShapeDtypeStruct(leaf.shape, leaf.dtype, sharding=there),
        jax.eval_shape(learner.init, 0),
    )
    with tracing_for("gpu"):
        found = count(jax.jit(learner.iterate).lower(state).compile().as_text() or "")
    slots = config.ppo.num_envs * config.ppo.rollout_steps * learner.env.num_actors
    return {
        "precision": precision,
        "host_waits": found.host_waits,
        "launches": found.launches,
        "bytes_per_slot": found.bytes_moved / slots,
    }

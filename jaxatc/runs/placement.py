"""Which runs share a program, and how many programs run at once."""

import contextlib
import dataclasses
import logging
from collections.abc import Hashable, Sequence

import jax

from jaxatc.core.errors import InputError
from jaxatc.core.settings import with_traced
from jaxatc.core.workers import default_workers
from jaxatc.ppo.config import RUN_TIME_SETTINGS
from jaxatc.runs import memory
from jaxatc.runs.config import RunConfig

log = logging.getLogger(__name__)

CONFIGS_AT_A_TIME = 12


def seed_groups(configs: Sequence[RunConfig]) -> list[list[int]]:
    """The indices of the runs in each program.

    A few configs at a time take turns, seed by seed. So workers compile different programs at
    first, the programs stay in their cache, and a drift in the machine's speed touches all alike.
    """
    alike: dict[Hashable, list[int]] = {}
    for index, config in enumerate(configs):
        alike.setdefault(_compiled_in(config), []).append(index)
    groups = [
        seeds[start : start + at_once]
        for seeds in alike.values()
        for at_once in [configs[seeds[0]].placement.seeds_at_once]
        for start in range(0, len(seeds), at_once)
    ]
    batch = {i: n // CONFIGS_AT_A_TIME for n, seeds in enumerate(alike.values()) for i in seeds}
    return sorted(groups, key=lambda group: (batch[group[0]], configs[group[0]].seed))


def _compiled_in(config: RunConfig) -> Hashable:
    """A config without its seed, and without the settings that a program takes as arguments."""
    source, costs = config.source, config.source.training_env.run_time_values()
    fixed = with_traced(source.config, dict.fromkeys(costs))
    return dataclasses.replace(
        config,
        seed=0,
        source=dataclasses.replace(source, config=fixed),
        ppo=with_traced(config.ppo, dict.fromkeys(RUN_TIME_SETTINGS)),
    )


def ask_for_devices(configs: Sequence[RunConfig]) -> int:
    """Have a CPU's cores serve as devices, and say how many are wanted."""
    devices = max(config.placement.devices for config in configs)
    if devices > 1:
        with contextlib.suppress(RuntimeError):  # too late, once JAX has started
            jax.config.update("jax_num_cpu_devices", devices)
    return devices


def fit(configs: Sequence[RunConfig], workers: int | None) -> int:
    """How many programs may run at once on this machine. Refuses one that cannot run alone."""
    devices = ask_for_devices(configs)
    _check_devices({config.placement.devices for config in configs})
    largest = max(configs, key=memory.estimate_bytes)
    memory.require(memory.estimate_bytes(largest), largest)
    if devices > 1:
        return 1
    workers = workers or default_workers()
    room = memory.available_bytes() / memory.estimate_bytes(largest)
    room *= 1 if jax.default_backend() == "cpu" else jax.local_device_count()
    if room < min(workers, len(configs)):
        log.warning("Memory has room for %d run(s) at a time.", room)
    return int(min(workers, room))


def _check_devices(wanted: set[int]) -> None:
    present = jax.device_count()
    if jax.process_count() > 1 and wanted != {present}:
        raise InputError(f"The processes have {present} devices. Leave placement.devices out.")
    if max(wanted) > present:
        advice = "Lower it"
        if jax.default_backend() == "cpu":
            advice += f", or start Python with JAX_NUM_CPU_DEVICES={max(wanted)}"
        raise InputError(f"placement.devices is {max(wanted)}, but JAX has {present}. {advice}.")

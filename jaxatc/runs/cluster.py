"""One run across processes, with `jax.distributed`.

The first process is an ordinary sweep, and the only one that reads or writes runs. It sends the
others a run's state when that run begins, and they take part in its chunks and nothing else.
"""

import contextlib
import os
import re
import signal
import socket
import sys
import zlib
from collections.abc import Iterator, Sequence

import jax
import numpy as np
from jax.experimental.multihost_utils import broadcast_one_to_all

from jaxatc.core.errors import InputError
from jaxatc.core.types import PyTree
from jaxatc.core.workers import one_blas_thread
from jaxatc.runs.config import RunConfig
from jaxatc.runs.loops import Loop, Order, blank_state
from jaxatc.runs.milestones import Milestones

AUTOMATIC = "auto"
_DISMISSED = np.zeros(5, np.uint32)


def join(coordinator: str | None, process: str | None) -> None:
    """Meet the other processes. This must come before JAX's first use."""
    jax.config.update("jax_enable_preemption_service", False)  # it would take SIGTERM from us
    if coordinator == AUTOMATIC and process is None:
        try:
            _reserve_stdout()
            return jax.distributed.initialize()
        except ValueError:
            raise InputError(
                "No cluster was detected. Give --coordinator HOST:PORT and --process I/N."
            ) from None
    coordinator = coordinator or ""
    address = re.fullmatch(r"\S+:([0-9]{1,5})", coordinator)
    if not address or not 0 < int(address[1]) < 2**16:
        raise InputError("--coordinator should be the first process's HOST:PORT, or auto alone.")
    place = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", process or "")
    if not place or int(place[1]) >= int(place[2]):
        raise InputError("--process should count from 0, as in 0/2 and 1/2 for two processes.")
    _reserve_stdout()
    jax.distributed.initialize(
        coordinator,
        num_processes=int(place[2]),
        process_id=int(place[1]),
        local_device_ids=own_device(coordinator, int(place[1])),
        coordinator_bind_address=bind_address(coordinator),
        cluster_detection_method="deactivate",
    )
    return None


def _is_loopback(host: str) -> bool:
    return host in ("localhost", "[::1]") or host.startswith("127.")


def bind_address(coordinator: str) -> str | None:
    """HOST alone if the others can reach us there. None leaves it to JAX: every interface."""
    if "JAX_COORDINATOR_BIND_ADDRESS" in os.environ:
        return None
    host = coordinator.rpartition(":")[0]
    with contextlib.suppress(OSError, UnicodeError):
        # Debian and Ubuntu give a machine's own name the address 127.0.1.1.
        if not _is_loopback(host) and _is_loopback(socket.gethostbyname(host)):
            return None
    return coordinator


def own_device(coordinator: str, process: int) -> int | None:
    """Processes that all share one host take a GPU each, unless the user has shared them out."""
    chosen = {"JAX_LOCAL_DEVICE_IDS", "CUDA_VISIBLE_DEVICES"} & os.environ.keys()
    return process if _is_loopback(coordinator.rpartition(":")[0]) and not chosen else None


def _reserve_stdout() -> None:
    """Gloo writes greetings to descriptor 1. Send those to stderr, and Python's output on."""
    sys.stdout.flush()
    sys.stdout = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)


@contextlib.contextmanager
def leading() -> Iterator[None]:
    """However the first process's sweep ends, the others are let go."""
    try:
        yield
    finally:
        if jax.process_count() > 1:
            broadcast_one_to_all(_DISMISSED)


def announce(milestones: Milestones, steps: int, goes_on: bool) -> None:
    """Tell the others which loop comes next, so that they compile it while we do."""
    if jax.process_count() > 1:
        order = [1, _fingerprint(milestones.config), milestones.schedule_steps, steps, goes_on]
        broadcast_one_to_all(np.array(order, np.uint32))


def share(packed: PyTree) -> PyTree:
    """The first process's arrays, on every process."""
    if jax.process_count() == 1:
        return packed
    leaves, structure = jax.tree.flatten(jax.device_get(packed))
    message = np.frombuffer(b"".join(leaf.tobytes() for leaf in leaves), np.uint8)
    parts = np.split(broadcast_one_to_all(message), np.cumsum([leaf.nbytes for leaf in leaves]))
    return jax.tree.unflatten(
        structure,
        [
            np.frombuffer(part.tobytes(), leaf.dtype).reshape(leaf.shape)
            for part, leaf in zip(parts, leaves, strict=False)
        ],
    )


@one_blas_thread()
def follow(configs: Sequence[RunConfig]) -> None:
    """Take part in the first process's chunks until it is done."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # it needs us to finish its chunk, and then saves
        signal.signal(stop, signal.SIG_IGN)
    known = {_fingerprint(config): config for config in configs}
    while True:
        wanted, fingerprint, *position, goes_on = broadcast_one_to_all(_DISMISSED).tolist()
        if not wanted:
            return
        if fingerprint not in known:
            raise InputError("Process 0 trains another sweep. Give every process the same command.")
        if not goes_on:
            config, (schedule_steps, steps) = known[fingerprint], position
            learner = Milestones(config, schedule_steps).learner_at(steps)
            loop = Loop(learner, config, blank_state(learner, 0))
            loop.load(share(loop.pack([loop.like])))
        loop(share(loop.pack([Order.of(learner, 0)])))


def _fingerprint(config: RunConfig) -> int:
    source = config.source
    return zlib.crc32(
        repr(
            (source.name, source.sha256, config.arch.name, config.arch.sha256, config.settings())
        ).encode()
    )

"""Keep compiled programs on disk, in JAX's own cache, so that a later command need not wait."""

import contextlib
import functools
import hashlib
import os
import tempfile
import warnings
from pathlib import Path

import jax

from jaxatc.core.folders import cache_folder
from jaxatc.core.workers import device_kind, processor_generation

MOST_BYTES = 1_000_000_000


@functools.cache
def keep_compiled_programs() -> None:
    """Leaves a cache alone that the user has set up or turned off, through JAX's own settings."""
    config, chosen = jax.config, jax.config.values
    if chosen["jax_compilation_cache_dir"] or not chosen["jax_enable_compilation_cache"]:
        return
    with contextlib.suppress(OSError, RuntimeError):  # read-only, or no home: go without
        folder = cache_folder() / "compiled" / _machine()
        folder.mkdir(0o700, parents=True, exist_ok=True)  # whoever writes here can run code
        tempfile.TemporaryFile(dir=folder).close()
        drop_damaged(folder)
        # JAX compiles afresh after any of these, so they tell the user nothing.
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
        if chosen["jax_compilation_cache_max_size"] == -1:
            config.update("jax_compilation_cache_max_size", MOST_BYTES)
        config.update("jax_compilation_cache_dir", str(folder))


def _machine() -> str:
    """Each changes a program's rounding, and the nodes of a cluster share one home folder."""
    facts = f"{device_kind()} {processor_generation()} {os.environ.get('PJRT_NPROC')}"
    return hashlib.sha256(facts.encode()).hexdigest()[:12]


def drop_damaged(folder: Path) -> None:
    """JAX never replaces an entry, and stores nothing more once one lacks its time stamp.

    It writes the stamp last. So an entry without one was cut short, and a later one was changed.
    """
    for entry in folder.glob("*-cache"):
        stamp = entry.with_name(entry.name.removesuffix("cache") + "atime")
        with contextlib.suppress(FileNotFoundError):  # another process got there first
            if not stamp.exists() or stamp.stat().st_mtime_ns < entry.stat().st_mtime_ns:
                entry.unlink()

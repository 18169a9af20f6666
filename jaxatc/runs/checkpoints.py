"""Orbax checkpoints of a `TrainState`, with the checks that Orbax leaves out."""

import logging
import shutil
import threading
from pathlib import Path
from typing import Any

import jax
import numpy as np
import orbax.checkpoint as ocp

from jaxatc.errors import InputError
from jaxatc.runs.storage import FORMAT_VERSION, check_format, digest
from jaxatc.types import PyTree

log = logging.getLogger(__name__)

KEPT = 2  # so that a damaged checkpoint has one to fall back on
_ORBAX_LOCK = threading.Lock()  # Orbax numbers its operations with process-wide state


def save(folder: Path, steps: int, state: PyTree, notes: dict[str, Any]) -> None:
    arrays = {name: np.asarray(leaf) for name, leaf in _storable(state).items()}
    notes = notes | {"format_version": FORMAT_VERSION, "sha256": digest(arrays)}
    items = {"state": ocp.args.StandardSave(arrays), "notes": ocp.args.JsonSave(notes)}
    with _ORBAX_LOCK, _manager(folder) as manager:
        manager.save(steps, args=ocp.args.Composite(**items))


def load_latest(folder: Path) -> tuple[int, dict[str, np.ndarray], dict[str, Any]] | None:
    """The steps, arrays and notes of the newest intact checkpoint; None if there never was one."""
    items = {"state": ocp.args.StandardRestore(), "notes": ocp.args.JsonRestore()}
    saved = sorted((int(e.name) for e in folder.glob("*") if e.name.isdigit()), reverse=True)
    cause = "its digest does not match"
    for position, steps in enumerate(saved):
        try:
            with _ORBAX_LOCK, _manager(folder) as manager:
                stored = manager.restore(steps, args=ocp.args.Composite(**items))
            intact = digest(stored.state) == stored.notes["sha256"]
        except Exception as error:  # Orbax and TensorStore report damage with many types
            intact, cause = False, " ".join(str(error).split())[:200]
        if intact:
            check_format(stored.notes, folder / str(steps))
            for newer in saved[:position]:
                _set_aside(folder / str(newer))
            return steps, stored.state, stored.notes
    if saved:
        raise InputError(
            f"No checkpoint in {folder} can be read ({cause}). "
            "If they are damaged, delete that folder to train this run afresh."
        )
    return None


def _set_aside(checkpoint: Path) -> None:
    """Orbax would refuse to save at any step up to this one."""
    log.warning("Checkpoint %s is damaged; going back to the one before.", checkpoint)
    aside = checkpoint.parent.with_name(f"damaged-checkpoint-{checkpoint.name}")
    shutil.rmtree(aside, ignore_errors=True)
    checkpoint.rename(aside)


def fill(blank: PyTree, arrays: dict[str, np.ndarray]) -> PyTree:
    """`blank` with its leaves replaced by the stored arrays."""

    def stored(path: Any, leaf: jax.Array) -> Any:
        if leaf.size == 0:
            return leaf
        array = jax.numpy.asarray(arrays[_name(path)])
        return jax.random.wrap_key_data(array) if _is_key(leaf) else array

    return jax.tree.map_with_path(stored, blank)


def _manager(folder: Path) -> Any:
    options = ocp.CheckpointManagerOptions(
        max_to_keep=KEPT, enable_async_checkpointing=False, cleanup_tmp_directories=True
    )
    return ocp.CheckpointManager(folder.resolve(), options=options)


def _storable(state: PyTree) -> dict[str, jax.Array]:
    """Leaves by name. Orbax takes neither typed keys as NumPy arrays, nor empty arrays."""
    return {
        _name(path): jax.random.key_data(leaf) if _is_key(leaf) else leaf
        for path, leaf in jax.tree.leaves_with_path(state)
        if leaf.size
    }


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")


def _is_key(leaf: jax.Array) -> bool:
    return jax.dtypes.issubdtype(leaf.dtype, jax.dtypes.prng_key)

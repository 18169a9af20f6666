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
from jaxatc.runs.storage import FORMAT_VERSION, check_format, digest, with_keys_like, without_keys
from jaxatc.types import PyTree

log = logging.getLogger(__name__)

KEPT = 2  # so that a damaged checkpoint has one to fall back on
_ORBAX_LOCK = threading.Lock()  # Orbax numbers its operations with process-wide state


def save(folder: Path, steps: int, state: PyTree, notes: dict[str, Any]) -> None:
    arrays = {name: np.asarray(leaf) for name, leaf in _storable(state).items()}
    notes = notes | {"format_version": FORMAT_VERSION, "sha256": digest(arrays)}
    items = {"state": ocp.args.StandardSave(arrays), "notes": ocp.args.JsonSave(notes)}
    folder.mkdir(exist_ok=True)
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
        return jax.numpy.asarray(arrays[_name(path)]) if leaf.size else leaf

    return with_keys_like(blank, jax.tree.map_with_path(stored, without_keys(blank)))


def _manager(folder: Path) -> Any:
    # Of several processes only the first saves, so Orbax must not wait for the others.
    alone = ocp.options.MultiprocessingOptions(active_processes={0})
    options = ocp.CheckpointManagerOptions(
        max_to_keep=KEPT,
        enable_async_checkpointing=False,
        cleanup_tmp_directories=True,
        create=False,
        multiprocessing_options=alone,
    )
    handlers = {
        "state": ocp.StandardCheckpointHandler(multiprocessing_options=alone),
        "notes": ocp.JsonCheckpointHandler(multiprocessing_options=alone),
    }
    return ocp.CheckpointManager(folder.resolve(), options=options, item_handlers=handlers)


def _storable(state: PyTree) -> dict[str, jax.Array]:
    """Leaves by name. Orbax takes no empty array."""
    leaves = jax.tree.leaves_with_path(without_keys(state))
    return {_name(path): leaf for path, leaf in leaves if leaf.size}


def _name(path: Any) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="-")

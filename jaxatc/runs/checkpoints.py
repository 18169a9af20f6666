"""Orbax checkpoints of named arrays, with the checks that Orbax leaves out.

Each is a folder named by its decisions. It holds Orbax's `state`, and `notes.json` with the digest
of every file of that. It gets its name only once it is whole.
"""

import errno
import logging
import os
import re
import shutil
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import orbax.checkpoint as ocp

from jaxatc.core.writing import flush_to_disk
from jaxatc.runs import storage
from jaxatc.runs.storage import Damaged

log = logging.getLogger(__name__)

KEPT = 2  # so that a damaged checkpoint has one to fall back on
SPARE_BYTES = 1 << 20
STATE, NOTES, DRAFT = "state", "notes.json", ".draft"
_ORBAX_LOCK = threading.Lock()  # Orbax numbers its operations with process-wide state

Notes = dict[str, Any]


class Checkpoint(NamedTuple):
    steps: int
    arrays: dict[str, np.ndarray]
    notes: Notes


def save(folder: Path, steps: int, arrays: dict[str, np.ndarray], notes: Notes) -> None:
    draft = folder / DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    try:
        draft.mkdir(parents=True)
        _write_state(draft / STATE, arrays)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        for path in files:
            flush_to_disk(path)
        names = (path.relative_to(draft).as_posix() for path in files)
        storage.write_json(draft / NOTES, notes | {"files": storage.fingerprints(draft, names)})
        draft.rename(folder / str(steps))
        for old in newest_first(folder)[KEPT:]:
            shutil.rmtree(old.rename(draft))
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _write_state(path: Path, arrays: dict[str, np.ndarray]) -> None:
    # Orbax's threads fail noisily, so it is better not to start.
    if shutil.disk_usage(path.parent).free < sum(a.nbytes for a in arrays.values()) + SPARE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    try:
        with _ORBAX_LOCK:
            _checkpointer().save(path.resolve(), args=ocp.args.StandardSave(arrays))
    except ValueError as error:  # as which TensorStore reports a full disk
        code = re.search(r"os_error_code='(\d+)'", str(error))
        number = int(code[1]) if code else errno.EIO
        raise OSError(number, os.strerror(number)) from error


def newest_first(folder: Path) -> list[Path]:
    numbered = (entry for entry in folder.glob("*") if entry.name.isdecimal())
    return sorted(numbered, key=lambda entry: -int(entry.name))


def intact_notes(checkpoint: Path) -> Notes:
    """Raises `Damaged` unless every file is as it was saved."""
    if not (checkpoint / NOTES).is_file():
        raise Damaged(f"{checkpoint / NOTES} is missing.")
    notes = storage.read_json(checkpoint / NOTES)
    storage.check_files(checkpoint, notes["files"])
    return notes


def load_latest(folder: Path, check_notes: Callable[[Notes], None]) -> Checkpoint | None:
    """The newest that is intact and passes `check_notes`; None if there never was one."""
    damaged: dict[Path, Damaged] = {}
    for checkpoint in newest_first(folder):
        try:
            check_notes(notes := intact_notes(checkpoint))
        except Damaged as error:
            damaged[checkpoint] = error
            continue
        with _ORBAX_LOCK:
            path = (checkpoint / STATE).resolve()
            arrays = _checkpointer().restore(path, args=ocp.args.StandardRestore())
        for newer, cause in damaged.items():
            log.warning("%s Going back to the checkpoint at %s decisions.", cause, checkpoint.name)
            _set_aside(newer)
        return Checkpoint(int(checkpoint.name), arrays, notes)
    for cause in damaged.values():
        raise Damaged(
            f"{cause} No checkpoint is left to go back to. "
            f"Restore the file, or delete {folder.parent} to train it afresh."
        )
    return None


def _set_aside(checkpoint: Path) -> None:
    aside = checkpoint.parent.with_name(f"damaged-checkpoint-{checkpoint.name}")
    shutil.rmtree(aside, ignore_errors=True)
    checkpoint.rename(aside)


def _checkpointer() -> Any:
    # Of several processes only the first saves, so Orbax must not wait for the others.
    alone = ocp.options.MultiprocessingOptions(active_processes={0})
    handler = ocp.StandardCheckpointHandler(multiprocessing_options=alone)
    return ocp.Checkpointer(handler, multiprocessing_options=alone)

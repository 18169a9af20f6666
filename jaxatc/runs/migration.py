"""A `TrainState` as named arrays, and those of any earlier format as today's `TrainState`.

Counters, parameters and the optimiser always carry over: a change to their names or meaning
needs a new format version and a step in `STEPS`. The episodes in progress carry over only if
they fit exactly, so an environment may change its state freely.
"""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxatc.core.errors import InputError
from jaxatc.ppo.trainer import TrainState
from jaxatc.runs.storage import FORMAT_VERSION, with_keys_like, without_keys

Arrays = dict[str, np.ndarray]

EPISODES, STARTED = "episodes-", "counters-episodes_started"
# The start of a leaf's path in `TrainState`, and what is stored in its place.
STORED_AS = {
    "episodes-started": STARTED,
    "optimiser_state": "optimiser",
    **{name: f"counters-{name}" for name in ("seed", "iteration", "steps", "schedule_steps")},
}


def _from_format_1(arrays: Arrays) -> Arrays:
    """Its names were the paths in that release's `TrainState`."""

    def renamed(name: str) -> str:
        name = re.sub("^optimiser_state-", "optimiser-", name)
        name = re.sub("^episodes-started$", "counters-episodes_started", name)
        return name if "-" in name else f"counters-{name}"

    return {renamed(name): array for name, array in arrays.items()}


STEPS: dict[int, Callable[[Arrays], Arrays]] = {1: _from_format_1}  # each to the next format


class Restored(NamedTuple):
    state: TrainState
    episodes_kept: bool


def to_arrays(state: TrainState) -> Arrays:
    return {name: np.asarray(leaf) for name, leaf in _named(state).items()}


def restore(blank: TrainState, arrays: Arrays, format_version: int) -> Restored:
    """`blank`, with the stored arrays in place of its own."""
    for version in range(format_version, FORMAT_VERSION):
        arrays = STEPS[version](arrays)
    wanted = _named(blank)
    misfits = {
        name for name in wanted.keys() | arrays.keys() if _type(wanted, name) != _type(arrays, name)
    }
    for name in sorted(misfits - {STARTED}):
        if not name.startswith(EPISODES):
            raise InputError(
                f"The checkpoint's {name} is {_type(arrays, name)}, and this run's is "
                f"{_type(wanted, name)}. Use the network that it was saved with."
            )
    if misfits:
        arrays = {name: array for name, array in arrays.items() if not name.startswith(EPISODES)}
        # Counting on from the highest, so that no training scenario is met twice.
        arrays[STARTED] = np.full_like(wanted[STARTED], arrays[STARTED].max())
    filled = jax.tree.map_with_path(
        lambda path, leaf: jax.numpy.asarray(arrays.get(_name(path), leaf)), without_keys(blank)
    )
    return Restored(with_keys_like(blank, filled), episodes_kept=not misfits)


def _type(arrays: dict[str, Any], name: str) -> str:
    return f"{arrays[name].dtype}{list(arrays[name].shape)}" if name in arrays else "absent"


def _named(state: TrainState) -> dict[str, Any]:
    """Orbax takes no empty array."""
    leaves = jax.tree.leaves_with_path(without_keys(state))
    return {_name(path): leaf for path, leaf in leaves if leaf.size}


def _name(path: Any) -> str:
    name = jax.tree_util.keystr(path, simple=True, separator="-")
    start = next((start for start in STORED_AS if f"{name}-".startswith(f"{start}-")), "")
    return STORED_AS.get(start, "") + name.removeprefix(start)

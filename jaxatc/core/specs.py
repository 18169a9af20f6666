"""The description of an action, for building a network or a buffer."""

from typing import NamedTuple

import numpy as np


class ActionSpec(NamedTuple):
    """What `Env.action_spec` returns.

    Attributes:
        shape: (actors, kinds).
        dtype: int32.
        num_choices: Each entry is from 0 to one less than this. The mask pads a shorter kind.
        kinds: The name of each column.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    num_choices: int
    kinds: tuple[str, ...]

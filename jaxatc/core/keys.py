"""Every random key is a function of (seed, purpose, index), so streams never overlap."""

import enum

import jax
from jaxtyping import ArrayLike, PRNGKeyArray

MAX_SEED = 2**32 - 1


class Purpose(enum.IntEnum):
    PARAMETERS = 0
    ACTIONS = 1
    SHUFFLING = 2
    TRAINING_SCENARIOS = 3
    TUNING_SCENARIOS = 4
    TEST_SCENARIOS = 5
    EVALUATION_ACTIONS = 6


def derive_key(seed: ArrayLike, purpose: Purpose, *indices: ArrayLike) -> PRNGKeyArray:
    key = jax.random.key(seed)
    for index in (int(purpose), *indices):
        key = jax.random.fold_in(key, index)
    return key

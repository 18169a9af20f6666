"""Which K aircraft each aircraft observes."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Int

from jaxatc.envs.atc.geometry import offset_after, time_to_closest_approach_s
from jaxatc.envs.atc.separation import Intent, PairFlags, PerPair, as_other, as_own
from jaxatc.envs.atc.units import LEVEL_FT

# The threat ranking adds up miss distance, time and levels at these rates of exchange.
RANKING_LOOKAHEAD_S = 300.0
NM_PER_SECOND_AWAY = 1 / 40
NM_PER_LEVEL_APART = 4.0
NM_IF_NO_THREAT = 50.0

MAX_SCORE_NM = 1024.0
ABSENT = jnp.iinfo(jnp.int32).max


def distance_score_nm(intent: Intent) -> PerPair:
    return (as_other(intent.position_nm) - as_own(intent.position_nm)).length()


def threat_score_nm(intent: Intent, is_threat: PairFlags) -> PerPair:
    """Predicted conflicts first, then whoever a small change would turn into one."""
    own, other = as_own(intent), as_other(intent)
    offset_nm = other.position_nm - own.position_nm
    velocity_kt = other.velocity_kt - own.velocity_kt
    closest_s = jnp.clip(time_to_closest_approach_s(offset_nm, velocity_kt), 0, RANKING_LOOKAHEAD_S)
    apart_ft = jnp.minimum(
        jnp.abs(other.altitude_ft - own.altitude_ft), jnp.abs(other.level_ft - own.level_ft)
    )
    return (
        offset_after(offset_nm, velocity_kt, closest_s).length()
        + NM_PER_SECOND_AWAY * closest_s
        + NM_PER_LEVEL_APART * apart_ft / LEVEL_FT
        + jnp.where(is_threat, 0.0, NM_IF_NO_THREAT)
    )


def lowest_scores(
    score_nm: PerPair, visible: PairFlags, count: int
) -> tuple[Int[Array, "count own"], Bool[Array, "count own"]]:
    """The `count` visible others with the lowest score, best first, and which of them exist.

    Each score is rounded to fixed point (0.00003 NM with 50 slots) and packed with the slot into
    one integer. A neighbour then costs one masked minimum, which beats sorting and `top_k`.
    """
    slots = len(score_nm)
    slot_bits = (slots - 1).bit_length()
    ticks_per_nm = 2.0 ** (30 - slot_bits) / MAX_SCORE_NM
    ticks = (jnp.minimum(score_nm, MAX_SCORE_NM) * ticks_per_nm).astype(jnp.int32)
    packed = jnp.where(visible, (ticks << slot_bits) | as_other(jnp.arange(slots)), ABSENT)

    def next_lowest(last: Int[Array, " own"], _: None) -> tuple[Array, Array]:
        lowest = jnp.where(packed > last, packed, ABSENT).min(0)
        return lowest, lowest

    _, chosen = jax.lax.scan(next_lowest, jnp.full(slots, -1, jnp.int32), length=count)
    present = chosen != ABSENT
    return jnp.where(present, chosen & (2**slot_bits - 1), 0), present

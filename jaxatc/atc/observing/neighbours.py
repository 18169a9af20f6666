"""One look at the traffic: each aircraft's threats, and the K aircraft that it observes."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing.forecast import THREAT_LOOKAHEAD_S, THREAT_MARGIN, threat
from jaxatc.atc.rules.fleet import Flags, PerAircraft
from jaxatc.atc.rules.geometry import offset_after, time_to_closest_approach_s
from jaxatc.atc.rules.pairs import NOTHING_LEFT, PerPair, lowest_above, most_closed_nm, reduce_pairs
from jaxatc.atc.rules.separation import Intent
from jaxatc.atc.units import LEVEL_FT
from jaxatc.core.errors import InputError
from jaxatc.core.platforms import (
    MOST_FOLDS,
    by_platform,
    clipped,
    greater,
    lesser,
    materialised,
    reduce_rows,
)

# The threat ranking adds up miss distance, time and levels at these rates of exchange.
RANKING_LOOKAHEAD_S = 300.0
NM_PER_SECOND_AWAY = 1 / 40
NM_PER_LEVEL_APART = 4.0
NM_IF_NO_THREAT = 50.0

MAX_SCORE_NM = 1024.0
MOST_SLOTS_ALL_IN_SIGHT = 512  # ranking them all takes a time that grows as their cube


class Survey(NamedTuple):
    threats: PerAircraft
    threat_load: PerAircraft  # each threat weighs from 0.5 when far off to 1.5
    slots: Int[Array, "k aircraft"]  # of the neighbours, best first
    present: Bool[Array, "k aircraft"]
    threats_observed: Int[Array, " aircraft"]


class _Found(NamedTuple):
    """A neighbour is one word: its score in fixed point, its slot and whether it is a threat.

    The next best then costs one masked minimum, which on a CPU beats sorting and `top_k`. Scores
    are rounded to 0.00006 NM with 50 slots, and to 0.008 NM with 5,000.
    """

    threats: PerAircraft
    urgency: PerAircraft
    words: Int[Array, "k aircraft"]


def survey(true: Intent, measured: Intent, airborne: Flags, config: AtcConfig) -> Survey:
    """Threats are as they truly are, and neighbours are ranked as they are measured."""
    count = _rows(config, len(airborne))
    slot_bits = (len(airborne) - 1).bit_length()
    most_ticks = 2 ** (30 - slot_bits) - 2
    nm_per_tick = MAX_SCORE_NM / 2 ** (30 - slot_bits)
    score_of = _threat_score_nm if config.ranking == "threat" else _distance_nm
    views = (true, measured) if config.position_noise_nm else (true,)

    def kernel(own: tuple, other: tuple, paired: PerPair) -> _Found:
        pairs = zip(own[1:], other[1:], strict=True)
        urgency, *_ = urgencies = [materialised(paired * threat(*pair, config)) for pair in pairs]
        score_nm = lesser(score_of(own[-1], other[-1], urgencies[-1]), MAX_SCORE_NM)
        ticks = lesser((score_nm / nm_per_tick).astype(jnp.int32), most_ticks)
        words = (ticks << slot_bits | other[0]) << 1 | jnp.where(urgency > 0, 1, 0)
        words = materialised(jnp.where(paired > 0, words, NOTHING_LEFT))
        threats = reduce_rows(jnp.add, lambda rows: jnp.where(rows > 0, 1.0, 0.0), urgency)
        return _Found(threats, urgency.sum(0), words)

    def condense(found: _Found) -> _Found:
        return found._replace(words=_lowest(found.words, count))

    def merge(first: _Found, second: _Found) -> _Found:
        words = _lowest(jnp.concatenate([first.words, second.words]), count)
        return _Found(first.threats + second.threats, first.urgency + second.urgency, words)

    def reach_nm(found: _Found) -> PerAircraft:
        ticks = found.words[-1] >> (slot_bits + 1)
        to_beat_nm = jnp.where(ticks >= most_ticks, jnp.inf, (ticks + 1) * nm_per_tick)
        if config.ranking == "threat":
            to_beat_nm = _farthest_harmless_nm(to_beat_nm, nm_per_s)
        threat_nm = THREAT_MARGIN * config.minimum_nm + nm_per_s * THREAT_LOOKAHEAD_S
        return greater(to_beat_nm, threat_nm) + 2 * error

    nm_per_s = jnp.max(jnp.array([most_closed_nm(v.velocity_kt, airborne, 1.0) for v in views]))
    error = (measured.position_nm - true.position_nm).length().max()
    traits = (jnp.arange(len(airborne)), *views)
    found = reduce_pairs(kernel, traits, true.position_nm, airborne, reach_nm, merge, condense)
    present = found.words != NOTHING_LEFT
    words = jnp.where(present, found.words, 0)
    return Survey(
        threats=found.threats,
        threat_load=found.threats / 2 + found.urgency,
        slots=words >> 1 & (2**slot_bits - 1),
        present=present,
        threats_observed=(words & 1).sum(0),
    )


def _rows(config: AtcConfig, slots: int) -> int:
    """Rows that could never be filled are left out, which makes the small stages fast."""
    others = max(slots - 1, 1)
    if config.neighbours != "all":
        return min(config.neighbours, others)
    if slots > MOST_SLOTS_ALL_IN_SIGHT:
        raise InputError(
            f"neighbours=all serves up to {MOST_SLOTS_ALL_IN_SIGHT} aircraft at once, and this "
            f"airspace has room for {slots:,}. Give a number of neighbours."
        )
    return others


def _lowest(words: Int[Array, "other own"], count: int) -> Int[Array, "count own"]:
    def by_sorting(words: Array) -> Array:  # one launch, where the loop makes several a row
        padded = jnp.pad(
            words, ((0, max(count - len(words), 0)), (0, 0)), constant_values=NOTHING_LEFT
        )
        return jnp.sort(padded, axis=0, stable=False)[:count]

    return by_platform(words, cpu=partial(_lowest_in_turn, count=count), accelerator=by_sorting)


def _lowest_in_turn(words: Int[Array, "other own"], count: int) -> Int[Array, "count own"]:
    def next_lowest(last: Int[Array, " own"], _: None) -> tuple[Array, Array]:
        lowest = lowest_above(words, last)
        return lowest, lowest

    # Among a few aircraft, the loop's own bookkeeping would cost more than the minimum.
    start, few = jnp.full(words.shape[1], -1, jnp.int32), len(words) <= 2 * MOST_FOLDS
    return jax.lax.scan(next_lowest, start, length=count, unroll=few)[1]


def _distance_nm(own: Intent, other: Intent, urgency: PerPair) -> PerPair:
    return (other.position_nm - own.position_nm).length()


def _threat_score_nm(own: Intent, other: Intent, urgency: PerPair) -> PerPair:
    """Predicted conflicts first, then whoever a small change would turn into one."""
    offset_nm = other.position_nm - own.position_nm
    velocity_kt = other.velocity_kt - own.velocity_kt
    closest_s = clipped(time_to_closest_approach_s(offset_nm, velocity_kt), 0, RANKING_LOOKAHEAD_S)
    apart_ft = lesser(
        jnp.abs(other.altitude_ft - own.altitude_ft), jnp.abs(other.level_ft - own.level_ft)
    )
    return (
        offset_after(offset_nm, velocity_kt, closest_s).length()
        + NM_PER_SECOND_AWAY * closest_s
        + NM_PER_LEVEL_APART * apart_ft / LEVEL_FT
        + jnp.where(urgency > 0, 0.0, NM_IF_NO_THREAT)
    )


def _farthest_harmless_nm(score_nm: PerAircraft, nm_per_s: Float[Array, ""]) -> PerAircraft:
    """How far off an aircraft that is no threat can be and score this low: head-on, at speed."""
    spare_nm, nm_per_s = score_nm - NM_IF_NO_THREAT, greater(nm_per_s, NM_PER_SECOND_AWAY)
    if_they_meet = spare_nm / NM_PER_SECOND_AWAY * nm_per_s
    if_still_closing = spare_nm + (nm_per_s - NM_PER_SECOND_AWAY) * RANKING_LOOKAHEAD_S
    return lesser(if_they_meet, if_still_closing)

"""A rule with a network's own actions and neighbours.

Each aircraft in turn, by order of entry, forecasts its path under every clearance within reach,
against the paths that its neighbours have chosen so far. It takes one instruction of each kind
towards the cheapest. A predicted conflict costs far more than anything else.
"""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike, Bool, Float, Int

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing import paths
from jaxatc.atc.observing.observation import look_around
from jaxatc.atc.observing.ranges import TURNS_DEG, ranges
from jaxatc.atc.observing.situation import Situation
from jaxatc.atc.rules.clearances import (
    MAX_SPEED_NOTCHES,
    NONE,
    TURN_STEP_DEG,
    Clearance,
    Lateral,
    back_to_plan,
)
from jaxatc.atc.rules.fleet import Airspace, vertical_ft_per_s
from jaxatc.atc.units import LEVEL_FT
from jaxatc.core.platforms import computed_once, greater, materialised
from jaxatc.core.types import Action, Tree, take

NOTCHES = np.arange(-MAX_SPEED_NOTCHES, MAX_SPEED_NOTCHES + 1, dtype=np.float32)
LEVEL_CHANGES = np.array([0, 1, -1, 2, -2], np.float32)
FORBIDDEN = 1e6


class Lookahead(NamedTuple):
    """The action that leaves every aircraft to the look-ahead rule.

    The baseline `lookahead` gives it with these defaults, from `experiments/tune_lookahead.py`.
    Costs are counted in instructions.

    Attributes:
        margin: A pass within this multiple of the horizontal minimum starts to cost.
        conflict_cost: Of a pass at the minimum that is about to happen.
        patience: The higher, the less a conflict costs while it is minutes away.
        turn_cost: Of holding 15 degrees off course. It grows with the square of the turn.
        speed_cost: Of holding each notch of speed.
        level_cost: Of holding each level away from the exit level.
        late_cost: For each minute by which the exit level would be reached too late.
        reversal_cost: Of undoing an instruction of the last minute.
        wall_cost: Of a track that is about to enter an area or leave the sector.

    Example:
        >>> import jax, jaxatc
        >>> def wary(key, step):
        ...     return jaxatc.envs.atc.Lookahead(margin=1.4)
        >>> env, key = jaxatc.make("atc-stage2"), jax.random.key(0)
        >>> state, step = jax.eval_shape(env.reset, key)
        >>> jax.eval_shape(env.step, state, wary(key, step))[1].reward.shape
        (2,)
    """

    margin: ArrayLike = 1.09
    conflict_cost: ArrayLike = 53.1
    patience: ArrayLike = 1.59
    turn_cost: ArrayLike = 0.379
    speed_cost: ArrayLike = 0.696
    level_cost: ArrayLike = 2.94
    late_cost: ArrayLike = 104.0
    reversal_cost: ArrayLike = 4.76
    wall_cost: ArrayLike = 163.0


def choose(state: Airspace, rule: Lookahead, config: AtcConfig) -> Action:
    measured, _, survey = look_around(state, config)
    situation = Situation.of(measured, survey.slots)
    now, aircraft = situation.clearance, len(state.airborne)
    turns, notches = (x.reshape(-1, 1) + np.zeros(aircraft, x.dtype) for x in _grid())
    options = Clearance(turns, notches, now.level_ft + LEVEL_FT * LEVEL_CHANGES[:, None])
    track, level = _take_turns(
        situation,
        survey.present,
        paths.paths(situation, jnp.asarray(turns), jnp.asarray(notches), config),
        paths.heights(situation, options.level_ft),
        _costs(measured, situation, options, rule),
        rule,
        config,
    )
    turn_deg, notch = (jnp.asarray(x.ravel())[track] for x in _grid())
    change = jnp.asarray(LEVEL_CHANGES)[level]
    action = back_to_plan(0 * turn_deg, now.speed_notches - notch, change)
    turn = jnp.where(turn_deg > now.turn_deg, Lateral.RIGHT, Lateral.LEFT)
    turn = jnp.where(turn_deg == now.turn_deg, NONE, turn)
    # Resuming undoes any turn at once, so it is also the first step to the other side.
    resumes = (now.turn_deg != 0) & (turn_deg * now.turn_deg <= 0)
    resumes |= (turn == NONE) & state.fleet.needs_detour()
    return action.at[:, 0].set(jnp.where(resumes, Lateral.RESUME, turn))


def _grid() -> tuple[Float[np.ndarray, "turns speeds"], ...]:
    return np.meshgrid(TURNS_DEG, NOTCHES, indexing="ij")


def _costs(
    state: Airspace, situation: Situation, options: Clearance, rule: Lookahead
) -> Float[Array, "tracks levels aircraft"]:
    """Of each clearance, but for the traffic."""
    now, (turn_deg, notches, level_ft) = situation.clearance, options
    turning, speeding, levelling = (
        rule.reversal_cost * ((to - was) * told < 0)
        for to, was, told in zip(options, now, situation.last_told_s, strict=True)
    )
    steps = jnp.abs(turn_deg - now.turn_deg) / TURN_STEP_DEG
    turning += jnp.minimum(steps, 1 + jnp.abs(turn_deg) / TURN_STEP_DEG)
    turning += rule.turn_cost * (turn_deg / TURN_STEP_DEG) ** 2
    speeding += jnp.abs(notches - now.speed_notches) + rule.speed_cost * jnp.abs(notches)

    exit_ft, altitude_ft = situation.exit_level_ft, situation.body.altitude_ft
    off_ft = jnp.abs(level_ft - exit_ft)
    needed_s = off_ft / vertical_ft_per_s(situation.limits, level_ft, exit_ft)
    late_s = needed_s + paths.ON_LEVEL_EARLY_S + 30 - situation.time_to_go_s()
    levelling += np.abs(LEVEL_CHANGES)[:, None] + rule.level_cost * off_ft / LEVEL_FT
    levelling += rule.late_cost * (off_ft > 0) * jnp.maximum(late_s, 0) / 60
    # A long climb is cleared only a little ahead, so that it can still be stopped in time.
    levelling += rule.level_cost * jnp.maximum(jnp.abs(level_ft - altitude_ft) / LEVEL_FT - 3, 0)
    floor_ft, ceiling_ft = state.band_ft()
    leaves_band = jnp.where(level_ft > now.level_ft, level_ft > ceiling_ft, level_ft < floor_ft)
    levelling += FORBIDDEN * (leaves_band & (level_ft != now.level_ft))

    costs = (turning + speeding)[:, None] + levelling
    if state.has_terrain:
        found = jax.tree.map(lambda leaf: leaf[:-1, None], ranges(state)[:3])
        climbs, descends = (sense * LEVEL_CHANGES[:, None] > 0 for sense in (1, -1))
        walls = found[0] + found[1] * climbs + found[2] * descends
        costs += rule.wall_cost * jnp.repeat(walls**2, len(NOTCHES), axis=0)
    if situation.uncontrolled is not None:
        said = (turn_deg != now.turn_deg) | (notches != now.speed_notches)
        said = said[:, None] | (level_ft != now.level_ft)
        costs = jnp.where(situation.uncontrolled, FORBIDDEN * said, costs)
    return costs


def _take_turns(
    situation: Situation,
    present: Bool[Array, "k aircraft"],
    path: paths.Path,
    heights: paths.Heights,
    costs: Float[Array, "tracks levels aircraft"],
    rule: Lookahead,
    config: AtcConfig,
) -> tuple[Int[Array, " aircraft"], Int[Array, " aircraft"]]:
    """Each aircraft's track and level."""

    # With aircraft first, so that each one's forecasts lie together: [aircraft, pieces, options].
    path, heights = computed_once(jax.tree.map(lambda x: jnp.moveaxis(x, -1, 0), (path, heights)))
    costs = computed_once(costs.T)
    weights = jnp.float32(paths.WEIGHTS[:, None]) ** rule.patience
    turn_deg, notches, _ = situation.clearance
    turn = jnp.abs(turn_deg - TURNS_DEG[:, None]).argmin(0)
    kept = turn * len(NOTCHES) + jnp.abs(notches - NOTCHES[:, None]).argmin(0)

    def picked(forecasts: Tree, slot: Array, option: Array) -> Array:
        return jnp.stack([leaf[slot, :, option] for leaf in jax.tree.leaves(forecasts)], axis=-2)

    def decide(chosen: tuple[Array, Array], slot: Array) -> tuple[tuple[Array, Array], Array]:
        others = situation.neighbours[:, slot]

        def meet(forecasts: Tree, rows: Array) -> tuple[Tree, Tree]:
            """Own forecasts as [pieces, options], and the neighbours' as [k, pieces, 1]."""
            columns = jnp.unstack(rows[others][..., None], axis=1)
            other = jax.tree.unflatten(jax.tree.structure(forecasts), columns)
            return computed_once((take(forecasts, slot), other))

        miss_nm = materialised(paths.miss_nm(*meet(path, chosen[0])))
        near = materialised(paths.depth(miss_nm, config.minimum_nm, rule.margin))
        level = paths.on_one_level(*meet(heights, chosen[1]), weights, config.los_height_ft)
        level = materialised(level * present[:, slot, None, None])
        each = (near[:, i, None] * level[:, i, :, None] for i in range(len(weights)))
        risk = materialised(functools.reduce(greater, each)).sum(0)
        best = (costs[slot] + rule.conflict_cost * risk).argmin()
        height, track = jnp.divmod(best, risk.shape[1])
        rows = picked(path, slot, track), picked(heights, slot, height)
        return (chosen[0].at[slot].set(rows[0]), chosen[1].at[slot].set(rows[1])), best

    order, slots = jnp.argsort(situation.flight), jnp.arange(len(kept))
    start = picked(path, slots, kept), picked(heights, slots, 0 * kept)
    best = jnp.zeros_like(kept).at[order].set(jax.lax.scan(decide, start, order)[1])
    return best % costs.shape[-1], best // costs.shape[-1]

"""What each instruction would lead to, for `env.foresight`."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.observing import paths
from jaxatc.atc.observing.rows import gather, stack
from jaxatc.atc.observing.situation import Situation
from jaxatc.atc.rules.clearances import (
    MAX_SPEED_NOTCHES,
    MAX_TURN_DEG,
    REVERSAL_S,
    TURN_STEP_DEG,
)
from jaxatc.atc.rules.fleet import Flags, PerAircraft, vertical_ft_per_s
from jaxatc.atc.rules.geometry import Scalars
from jaxatc.atc.rules.motion import Body
from jaxatc.atc.units import LEVEL_FT, SECONDS_PER_HOUR
from jaxatc.core.platforms import clipped, computed_once, greater, materialised
from jaxatc.core.types import Tree

OPTIONS = ("kept", "resumed", "left", "right", "far_left", "far_right", "slower", "faster")
RISKS = tuple(f"risk_if_{name}" for name in (*OPTIONS, "up", "down", "both_resumed"))
FORESIGHT_FEATURES = (
    *RISKS,
    *("last_turn", "last_speed", "last_level"),
    *("spare_time", "spare_time_if_up", "spare_time_if_down", "slowness"),
    *("risk_from_earlier", "risk_from_later"),
)
NEIGHBOUR_FORESIGHT_FEATURES = (
    *RISKS,
    *("nearness_if_kept", "entered_earlier", "uncontrolled"),
    *("its_turn", "its_speed", "its_last_turn", "its_last_level", "lead_to_its_point"),
)
RISK_MARGIN = 1.16  # of the minimum: 5.8 NM
# A neighbour further off than this cannot matter, so that few neighbours and far ones look alike.
SIGHT_NM, SIGHT_FT = 250.0, 8_000.0


class Foresight(NamedTuple):
    own: Float[Array, "aircraft features"]
    neighbours: Float[Array, "aircraft k features"]
    in_sight: Bool[Array, "aircraft k"]


def foresee(
    situation: Situation, airborne: Flags, present: Bool[Array, "k aircraft"], config: AtcConfig
) -> Foresight:
    body, (turn_deg, notches, _), told = situation.body, situation.clearance, situation.last_told_s
    next_nm = jax.tree.map(lambda leaf: leaf[0], situation.ahead.point_nm)
    traits: dict[str, Any] = {
        "body": body,
        "flight": situation.flight.astype(jnp.float32),
        "uncontrolled": 0 * notches + (0 if (u := situation.uncontrolled) is None else u),
        "its_turn": turn_deg / MAX_TURN_DEG,
        "its_speed": notches / MAX_SPEED_NOTCHES,
        "its_last_turn": told.turn_deg / REVERSAL_S,
        "its_last_level": told.level_ft / REVERSAL_S,
        "next_nm": next_nm,
    }
    other = gather(traits, situation.neighbours)
    in_sight = present & ((other["body"].position_nm - body.position_nm).length() < SIGHT_NM)
    in_sight &= jnp.abs(other["body"].altitude_ft - body.altitude_ft) < SIGHT_FT

    def hours_to_its_point(of: Body) -> Scalars:
        return (other["next_nm"] - of.position_nm).length() / of.speed_kt

    lead_s = SECONDS_PER_HOUR * (hours_to_its_point(other["body"]) - hours_to_its_point(body))
    risks, nearness = _risks(situation, config)
    risks *= in_sight
    earlier = jnp.sign(traits["flight"] - other["flight"])  # opposite for the two of a pair
    each = other | dict(zip(RISKS, risks, strict=True))
    each |= {"nearness_if_kept": nearness, "entered_earlier": earlier}
    each["lead_to_its_point"] = clipped(lead_s / 30, -1, 1) * nearness

    own = dict(zip(RISKS, risks.max(1), strict=True)) | _own_features(situation)
    own["risk_from_earlier"] = greater(risks[0] * earlier, 0.0).max(0)
    own["risk_from_later"] = greater(-risks[0] * earlier, 0.0).max(0)
    return Foresight(
        stack(own, FORESIGHT_FEATURES, airborne),
        stack(each, NEIGHBOUR_FORESIGHT_FEATURES, in_sight),
        in_sight.T,
    )


def _own_features(situation: Situation) -> dict[str, PerAircraft]:
    told, level_ft = situation.last_told_s, situation.clearance.level_ft

    def spare_time(level_ft: PerAircraft) -> PerAircraft:
        """1 with two minutes in hand to go there and on to the exit level, and -1 for too late."""
        ends = (situation.body.altitude_ft, level_ft), (level_ft, situation.exit_level_ft)
        needed_s = sum(jnp.abs(b - a) / vertical_ft_per_s(situation.limits, a, b) for a, b in ends)
        return clipped((situation.time_to_go_s() - needed_s) / 60 - 1, -1, 1)

    return {
        "last_turn": told.turn_deg / REVERSAL_S,
        "last_speed": told.speed_notches / REVERSAL_S,
        "last_level": told.level_ft / REVERSAL_S,
        "spare_time": spare_time(level_ft) - 1,
        "spare_time_if_up": spare_time(level_ft + LEVEL_FT) - 1,
        "spare_time_if_down": spare_time(level_ft - LEVEL_FT) - 1,
        "slowness": clipped((400 - situation.body.speed_kt) / 200, 0, 1.5),
    }


def _risks(
    situation: Situation, config: AtcConfig
) -> tuple[Float[Array, "risks k aircraft"], Float[Array, "k aircraft"]]:
    """Each of `RISKS` from each neighbour, and how near it comes if nothing is said."""
    turn_deg, notches, level_ft = situation.clearance
    turns = turn_deg + TURN_STEP_DEG * jnp.array([0, 0, -1, 1, -3, 3, 0, 0])[:, None]
    turns = clipped(turns, -MAX_TURN_DEG, MAX_TURN_DEG).at[OPTIONS.index("resumed")].set(0)
    speeds = notches + jnp.array([0, 0, 0, 0, 0, 0, -1, 1])[:, None]
    path = paths.paths(
        situation, turns, clipped(speeds, -MAX_SPEED_NOTCHES, MAX_SPEED_NOTCHES), config
    )
    heights = paths.heights(situation, level_ft + LEVEL_FT * jnp.array([0, 1, -1])[:, None])
    slots, radius_nm = situation.neighbours, config.minimum_nm

    def option(tree: Tree, index: int) -> Tree:
        return jax.tree.map(lambda leaf: leaf[index], tree)

    def against_each(tree: Tree) -> Tree:
        return jax.tree.map(lambda leaf: leaf[:, None], tree)

    def piece(worst: tuple[Array, ...], now: tuple) -> tuple[tuple[Array, ...], None]:
        path, heights, weight = computed_once(now)
        kept, resumed, height = gather(
            (option(path, 0), option(path, 1), option(heights, 0)), slots
        )
        level = paths.on_one_level(against_each(heights), height, weight, config.los_height_ft)
        level = materialised(level)
        miss_nm = materialised(paths.miss_nm(against_each(path), kept))
        both_nm = materialised(paths.miss_nm(option(path, 1), resumed))
        found = (
            level[0] * paths.depth(miss_nm, radius_nm, RISK_MARGIN),
            level[1:] * paths.depth(miss_nm[0], radius_nm, RISK_MARGIN),
            level[:1] * paths.depth(both_nm, radius_nm, RISK_MARGIN),
            jnp.where(level[0] > 0, 1 - miss_nm[0] / (2 * radius_nm), 0.0),
        )
        return tuple(map(materialised, map(greater, worst, found))), None

    start = tuple(jnp.zeros((*rows, *slots.shape)) for rows in ([len(OPTIONS)], [2], [1], []))
    pieces = path, heights, paths.WEIGHTS
    *risks, nearness = jax.lax.scan(piece, start, pieces)[0]
    return jnp.concatenate(risks), 2 * nearness

"""Each loss of separation of a flown episode: who, from when to when, and how close."""

import jax
import numpy as np
import pandas as pd
from jaxtyping import Array, Float, Int
from scipy.spatial import KDTree

from jaxatc.atc.rules.geometry import (
    Vector,
    horizontal_window_s,
    time_to_closest_approach_s,
    vertical_window_s,
)
from jaxatc.atc.rules.separation import ROUNDING_S
from jaxatc.atc.units import SECONDS_PER_HOUR
from jaxatc.atc.views.legs import Legs
from jaxatc.core.types import take


def find_losses(legs: Legs, radius_nm: float, height_ft: float) -> pd.DataFrame:
    """A row for each loss, in order of its start.

    It has the flights `a` and `b`, `start_s` and `end_s`, the least distance during the loss,
    `closest_nm`, the moment of that, `closest_s`, and the gap then, `vertical_ft`.
    """
    a, b = (take(legs, side) for side in _near_pairs(legs, radius_nm).T)
    parts = _parts_in_loss(a, b, radius_nm, height_ft).sort_values(["a", "b", "start_s"])
    pause_s = parts.start_s - parts.groupby(["a", "b"]).end_s.shift()
    each = parts.groupby((~(pause_s <= ROUNDING_S)).cumsum())
    losses = parts.loc[each.closest_nm.idxmin()].assign(
        start_s=each.start_s.min().to_numpy(), end_s=each.end_s.max().to_numpy()
    )
    lasting = losses[losses.end_s - losses.start_s > ROUNDING_S]
    return lasting.sort_values(["start_s", "a", "b"], ignore_index=True)


def _near_pairs(legs: Legs, radius_nm: float) -> Int[np.ndarray, "pairs 2"]:
    """Legs that are flown at once and may come within the radius, the earlier flight first."""
    reach_nm = radius_nm + np.linalg.norm(legs.moved_nm, axis=1).max()
    # Time is a third axis, on which successive legs are out of reach.
    apart_nm = 2 * reach_nm * legs.start_s / legs.duration_s
    middles_nm = np.column_stack([legs.position_nm + legs.moved_nm / 2, apart_nm])
    pairs = KDTree(middles_nm).query_pairs(reach_nm, output_type="ndarray")
    return np.take_along_axis(pairs, legs.flight[pairs].argsort(axis=1), axis=1)


def _parts_in_loss(a: Legs, b: Legs, radius_nm: float, height_ft: float) -> pd.DataFrame:
    """Each pair of legs is cut where either levels off, so that both gaps change evenly."""

    def offset_nm(elapsed_s: Float[np.ndarray, "... legs"]) -> Float[np.ndarray, "... legs 2"]:
        return b.position_after_nm(elapsed_s) - a.position_after_nm(elapsed_s)

    def above_ft(elapsed_s: Float[np.ndarray, "... legs"]) -> Float[np.ndarray, "... legs"]:
        return b.alt_after_ft(elapsed_s) - a.alt_after_ft(elapsed_s)

    cuts_s = np.sort([0 * a.climb_s, a.climb_s, b.climb_s, a.duration_s], axis=0)
    velocity_kt = SECONDS_PER_HOUR * (b.moved_nm - a.moved_nm) / a.duration_s[:, None]
    gaps = offset_nm(cuts_s[0]), velocity_kt, above_ft(cuts_s)
    from_s, until_s, closest_s = np.array(_windows_s(cuts_s, *gaps, radius_nm, height_ft), float)
    columns = {
        "a": np.broadcast_to(a.flight, from_s.shape),
        "b": np.broadcast_to(b.flight, from_s.shape),
        "start_s": a.start_s + from_s,
        "end_s": a.start_s + until_s,
        "closest_nm": np.linalg.norm(offset_nm(closest_s), axis=-1),
        "closest_s": a.start_s + closest_s,
        "vertical_ft": np.abs(above_ft(closest_s)),
    }
    return pd.DataFrame({name: column[from_s < until_s] for name, column in columns.items()})


@jax.jit
def _windows_s(
    cuts_s: Float[Array, "4 pairs"],
    offset_nm: Float[Array, "pairs 2"],
    velocity_kt: Float[Array, "pairs 2"],
    above_ft: Float[Array, "4 pairs"],
    radius_nm: float,
    height_ft: float,
) -> tuple[Float[Array, "3 pairs"], ...]:
    """Between each two cuts: when a loss starts, when it ends, and when it is closest."""
    first_s, last_s = cuts_s[:-1], cuts_s[1:]
    relative = Vector.from_array(offset_nm), Vector.from_array(velocity_kt)
    near_from_s, near_until_s = horizontal_window_s(*relative, radius_nm)
    rate_ft_per_s = (above_ft[1:] - above_ft[:-1]) / (last_s - first_s).clip(min=1e-6)
    level_from_s, level_until_s = vertical_window_s(above_ft[:-1], rate_ft_per_s, height_ft)
    from_s = (first_s + level_from_s).clip(min=near_from_s).clip(first_s, last_s)
    until_s = (first_s + level_until_s).clip(max=near_until_s).clip(first_s, last_s)
    return from_s, until_s, time_to_closest_approach_s(*relative).clip(from_s, until_s)

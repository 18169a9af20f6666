"""Statistics over seeds, which lie along the last axis, and over test scenarios."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy.stats
from jaxtyping import Float

RESAMPLES = 4000
LEVEL = 0.05
HELD_FOR_POINTS = 3
LEAST_FITTED_POINTS = 5

Seeds = Float[np.ndarray, "*batch seeds"]
Groups = Float[np.ndarray, "seeds groups"]  # each run's scores on groups of the test scenarios
Points = Float[np.ndarray, " points"]
Statistic = Callable[[Seeds], np.ndarray]


class Estimate(NamedTuple):
    """Intervals are Student's t on a bootstrap standard error, which is NaN for a single seed.

    With ten seeds, the bootstrap's own percentiles would cover only about 91% of the time.
    """

    value: float
    error: float
    degrees: float

    def interval(self) -> tuple[float, float]:
        half = self.error * scipy.stats.t.isf(LEVEL / 2, self.degrees)
        return self.value - half, self.value + half

    def p_differs(self) -> float:
        return self._p_beyond(abs(self.value))

    def p_within(self, margin: float) -> float:
        """Two one-sided tests, each at half the level, so that it agrees with `interval`."""
        return self._p_beyond(margin - abs(self.value))

    def _p_beyond(self, distance: float) -> float:
        if distance <= 0 or np.isnan(self.error):
            return 1.0
        return 2 * scipy.stats.t.sf(distance / self.error, self.degrees) if self.error else 0.0


def interquartile_mean(values: Seeds) -> np.ndarray:
    return scipy.stats.trim_mean(values, 0.25, axis=-1)


def log_mean(values: Seeds) -> np.ndarray:
    return np.log(values.mean(-1))


def _resampled(statistic: Callable[..., np.ndarray], *samples: Seeds) -> tuple[float, float]:
    """The standard error and its degrees of freedom. Several samples are drawn as pairs."""
    count = len(samples[0])
    if count < 2:
        return np.nan, np.nan
    picks = np.random.default_rng(0).integers(count, size=(RESAMPLES, count))
    spread = statistic(*(sample[picks] for sample in samples)).std()
    return spread * np.sqrt(count / (count - 1)), count - 1


def estimate(statistic: Statistic, values: Seeds) -> Estimate:
    return Estimate(float(statistic(values)), *_resampled(statistic, values))


def difference(statistic: Statistic, a: Seeds, b: Seeds, *, paired: bool) -> Estimate:
    """statistic(a) - statistic(b). Runs with one seed share their scenarios, and so are paired."""
    value = float(statistic(a) - statistic(b))
    if paired:
        return Estimate(value, *_resampled(lambda a, b: statistic(a) - statistic(b), a, b))
    errors, degrees = np.transpose([_resampled(statistic, a), _resampled(statistic, b)])
    variance = (errors**2).sum()
    welch = variance**2 / (errors**4 / degrees).sum() if variance > 0 else degrees.min()
    return Estimate(value, np.sqrt(variance), welch)


def with_scenarios(
    found: Estimate,
    statistic: Callable[..., np.ndarray],
    sides: Sequence[tuple[Seeds, Groups]],
    *,
    paired: bool = False,
) -> Estimate:
    """Widen an estimate over seeds by the luck of which test scenarios were drawn.

    `statistic` takes the scores of each side. Every run meets the same resampled scenarios. What
    those do to one run alone is already in the spread of the seeds, so it is taken out again
    (two-way clustering; Cameron, Gelbach and Miller 2011).
    """
    if np.isnan(found.error):
        return found
    count = sides[0][1].shape[1]
    drawn = np.random.default_rng(1).multinomial(count, np.full(count, 1 / count), RESAMPLES)
    shared, alone, first = [], [], 0
    for scores, groups in sides:
        shifts, seeds = (drawn - 1) @ groups.T / count, len(scores)
        own = (shifts - shifts.mean(1, keepdims=True)) * np.sqrt(seeds / (seeds - 1))
        # Each seed takes another resample, which its partner shares.
        apart = [np.roll(column, lag) for lag, column in enumerate(own.T, first)]
        first += 0 if paired else seeds
        shared.append(scores + shifts)
        alone.append(scores + np.transpose(apart))
    added = (statistic(*shared).var() - statistic(*alone).var()) * count / (count - 1)
    if added <= 0:
        return found
    variance = found.error**2 + added
    satterthwaite = variance**2 / (found.error**4 / found.degrees + added**2 / (count - 1))
    return Estimate(found.value, np.sqrt(variance), satterthwaite)


def probability_above(a: Seeds, b: Seeds) -> float:
    """That a run of `a` scores above a run of `b`, with ties as half (Agarwal et al. 2021)."""
    return float(scipy.stats.mannwhitneyu(a, b, method="asymptotic").statistic / (len(a) * len(b)))


def holm(p_values: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    """Adjusted so that the chance of any false finding among them is at most their level."""
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)[np.argsort(order)]


def time_to_threshold(times: Points, scores: Points, threshold: float) -> float:
    """When the curve rises to the threshold and stays there for three points, or to its end.

    The crossing is interpolated. Infinite if there is none.
    """
    above = scores >= threshold
    for at in np.flatnonzero(above):
        if above[at : at + HELD_FOR_POINTS].all():
            around = slice(max(at - 1, 0), at + 1)
            return float(np.interp(threshold, scores[around], times[around]))
    return np.inf


def last_third_gain(times: Points, scores: Points) -> float:
    """The rise of a straight line fitted to the last third. NaN if too few points lie there."""
    share = times / times[-1]
    late = share > 2 / 3 - 0.01  # a point falls on the first update past its time
    if late.sum() < LEAST_FITTED_POINTS:
        return np.nan
    return float(np.polyfit(share[late], scores[late], 1)[0] / 3)

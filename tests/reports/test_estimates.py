import numpy as np
import pytest
import scipy.stats

from jaxatc.reports import estimates
from jaxatc.reports.estimates import difference, interquartile_mean, log_mean

TRIALS = 1000  # a share of 95% then has a standard error of 0.7%


@pytest.fixture
def rng(monkeypatch):
    monkeypatch.setattr(estimates, "RESAMPLES", 400)
    return np.random.default_rng(0)


def test_the_interquartile_mean_drops_a_quarter_at_each_end():
    assert interquartile_mean(np.array([-1e9, 5, 0, 2, 3, 4, 7, 1e9])) == (2 + 3 + 4 + 5) / 4


def test_holm_matches_a_worked_example():
    adjusted = estimates.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.6]))
    assert adjusted == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])


def test_the_probability_of_improvement_counts_pairs_and_halves_ties():
    assert estimates.probability_above(np.array([1.0, 3]), np.array([1.0, 2, 4])) == 2.5 / 6


@pytest.mark.parametrize(("paired", "reference"), [(True, "rel"), (False, "ind")])
def test_for_a_mean_the_interval_is_students(paired, reference):
    a, b = np.random.default_rng(0).normal([[1], [0]], [[1], [3]], (2, 12))
    found = difference(lambda x: x.mean(-1), a, b, paired=paired)
    options = {} if paired else {"equal_var": False}
    expected = getattr(scipy.stats, f"ttest_{reference}")(a, b, **options)
    assert found.interval() == pytest.approx(expected.confidence_interval(), abs=0.06)
    assert found.p_differs() == pytest.approx(expected.pvalue, abs=0.02)


def test_equality_is_shown_exactly_when_the_interval_is_within_the_margin():
    found = estimates.Estimate(1.0, 0.5, 9)
    assert found.p_within(found.interval()[1]) == pytest.approx(0.05)
    assert found.p_within(0.9) == 1


@pytest.mark.parametrize(
    ("scores", "expected"),
    [
        ([0, 8, 12, 12, 12, 0], 15),  # interpolated, and a later fall is no matter
        ([0, 12, 12, 0, 20, 20], 35),  # two points are not enough, unless they are the last
        ([10, 10, 10, 10, 10, 10], 0),
        ([0, 9, 11, 9, 11, 9], np.inf),
    ],
)
def test_the_threshold_must_be_reached_and_held(scores, expected):
    assert estimates.time_to_threshold(10.0 * np.arange(6), np.array(scores), 10) == expected


@pytest.mark.parametrize(("seeds", "paired"), [(10, True), (10, False), (20, True)])
@pytest.mark.parametrize("true_ratio", [1, 3, 7.5])
def test_intervals_cover_a_known_ratio_about_95_times_in_100(rng, seeds, paired, true_ratio):
    """Gamma times, an eighth of the slower ones censored, so the restricted mean is known."""
    budget, shape = 1.6 * true_ratio, 4.0

    def restricted_mean(mean):
        time = scipy.stats.gamma(shape, scale=mean / shape)
        return time.expect(lambda t: t, ub=budget) + budget * time.sf(budget)

    truth, covered = np.log(restricted_mean(true_ratio) / restricted_mean(1)), 0
    for _ in range(TRIALS):
        slow, fast = (
            np.minimum(rng.gamma(shape, m / shape, seeds), budget) for m in (true_ratio, 1)
        )
        low, high = difference(log_mean, slow, fast, paired=paired).interval()
        covered += low <= truth <= high
    assert 0.925 <= covered / TRIALS <= 0.975


@pytest.mark.parametrize("paired", [True, False])
def test_skewed_scores_against_themselves_differ_at_most_one_time_in_twenty(rng, paired):
    draws = 490 - 5 * rng.lognormal(0, 0.8, (TRIALS, 2, 10))
    alarms = [difference(interquartile_mean, *d, paired=paired).p_differs() < 0.05 for d in draws]
    assert 0.005 <= np.mean(alarms) <= 0.055

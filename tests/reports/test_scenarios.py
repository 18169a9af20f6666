"""Intervals that resample the test scenarios as well as the seeds."""

import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.problem.metrics import RETURN
from jaxatc.problem.scoring import Scores
from jaxatc.reports import estimates
from jaxatc.reports.estimates import difference, interquartile_mean, with_scenarios
from jaxatc.reports.plan import Plan
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.verdicts import comparisons_of
from jaxatc.runs.groups import by_group
from tests.reports.synthetic import Sweep

SEEDS, GROUPS = 10, 50
TRIALS = 600  # a share of 95% then has a standard error of 0.9%


def gap(a, b):
    return interquartile_mean(a) - interquartile_mean(b)


@pytest.mark.parametrize(
    ("of_seed", "of_scenario", "of_both", "paired", "seeds_alone_cover"),
    [
        pytest.param(1, 0, 5, True, True, marks=pytest.mark.slow),
        (1, 4, 5, True, False),
        pytest.param(0, 0, 5, True, True, marks=pytest.mark.slow),
        pytest.param(1, 4, 5, False, False, marks=pytest.mark.slow),
        pytest.param(0.2, 8, 2, True, False, marks=pytest.mark.slow),
    ],
)
def test_a_known_difference_is_covered_about_95_times_in_100(
    monkeypatch, of_seed, of_scenario, of_both, paired, seeds_alone_cover
):
    """Each side has luck of its own in seeds and scenarios, and hard scenarios are hard for all."""
    monkeypatch.setattr(estimates, "RESAMPLES", 300)
    rng, covered = np.random.default_rng(0), []
    for _ in range(TRIALS):
        a, b = (
            rng.normal(0, of_seed, (2, SEEDS, 1))
            + of_scenario * (rng.exponential(size=(2, 1, GROUPS)) - 1)
            + rng.normal(0, of_both, (2, SEEDS, GROUPS))
            + rng.normal(0, 30, GROUPS)
        )
        sides = [(a.mean(1) + 7, a), (b.mean(1), b)]
        narrow = difference(interquartile_mean, sides[0][0], sides[1][0], paired=paired)
        wide = with_scenarios(narrow, gap, sides, paired=paired)
        covered.append([low <= 7 <= high for low, high in (narrow.interval(), wide.interval())])
    by_seeds, by_both = np.mean(covered, axis=0)
    assert 0.925 <= by_both <= 0.98
    assert (by_seeds > 0.92) == seeds_alone_cover


def test_for_a_mean_the_variance_is_that_of_the_two_way_analysis_of_variance():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(SEEDS, 1)) + rng.normal(0, 3, GROUPS) + rng.normal(0, 8, (10, 50))
    seeds, scenarios = table.mean(1), table.mean(0)
    rest = table - seeds[:, None] - scenarios + table.mean()
    expected = seeds.var(ddof=1) / SEEDS + scenarios.var(ddof=1) / GROUPS
    expected -= (rest**2).sum() / ((SEEDS - 1) * (GROUPS - 1)) / table.size

    def mean(values):
        return values.mean(-1)

    found = with_scenarios(estimates.estimate(mean, seeds), mean, [(seeds, table)])
    assert found.error**2 == pytest.approx(expected, rel=0.06)


def two_sides(lead_by_group, final=474.0):
    """Every seed of gat leads by the same, so seeds alone leave no doubt."""
    sweep = Sweep().runs("deepsets", [470.0] * SEEDS).runs("gat", [final] * SEEDS)
    for arch, leads in {"deepsets": 0 * lead_by_group, "gat": lead_by_group}.items():
        sweep.rows["groups"] += [
            {"run": f"{arch}/seed-{seed}", "group": group, RETURN: 470 + lead}
            for seed in range(SEEDS)
            for group, lead in enumerate(leads)
        ]
    return sweep


def returns_compared(sweep):
    (section,) = Sorter(sweep).sections(Plan())
    return next(c for c in comparisons_of(section) if c.metric == RETURN)


ONE_SCENARIO = np.array([200.0] + [0.0] * (GROUPS - 1))


def test_a_lead_that_rests_on_one_scenario_is_no_finding(tmp_path):
    assert returns_compared(two_sides(np.full(GROUPS, 4.0))).figures == pytest.approx((4, 4, 4))
    two_sides(ONE_SCENARIO).write(tmp_path)
    report = jaxatc.report(tmp_path)
    found = report.comparisons.set_index("metric").loc[RETURN]
    assert (found["verdict"], found["covers_scenarios"]) == ("inconclusive", True)
    assert found["high"] == pytest.approx(4 + 2.01 * 4, rel=0.04)  # Student's, on the 50 leads
    score = report.scores.set_index(["policy", "metric"]).loc["gat", RETURN]
    assert score["high"] == pytest.approx(470 + found["high"])
    assert "resample the test scenarios as well as seeds" in report.path.read_text()


def test_only_seeds_are_resampled_if_a_run_has_no_groups_or_its_figure_is_no_mean():
    older = two_sides(ONE_SCENARIO)
    older.rows["groups"] = [row for row in older.rows["groups"] if row["run"] != "gat/seed-3"]
    for sweep in (older, two_sides(ONE_SCENARIO, final=490.0)):
        found = returns_compared(sweep)
        assert (found.covers_scenarios, found.found.error) == (False, 0)


def test_scenarios_are_dealt_into_fifty_groups():
    plans = ({"name": "site", "makespan": float(n), "routes": [[0]]} for n in range(100))
    groups = pd.DataFrame(by_group(Scores({"mean_makespan": 49.5}, plans)))
    assert groups.to_dict("list") == {
        "group": list(range(50)),
        "mean_makespan": [n + 25 for n in range(50)],
    }

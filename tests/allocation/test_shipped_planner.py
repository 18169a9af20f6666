"""The shipped planner on sets that it never trained on. docs/allocation.md has the timed table."""

import pytest
import scipy.stats

import jaxatc
from experiments.allocation_table import load, score

pytestmark = pytest.mark.slow

SEARCH = {"planning.search": True, "planning.iterations": 100_000}


@pytest.mark.parametrize(
    ("name", "one_pass", "searched"),
    [("mtsplib_minmax", 0.12, 0.01), ("precedence_3x8", 0.06, 0.005), ("mspsp_set1a", 0.12, 0.02)],
)
def test_its_plans_are_near_the_best_known(shared_data, name, one_pass, searched):
    folder = shared_data / "allocation"
    assert 0 < score("pretrained", folder, name, {}).above_best <= one_pass
    # Not every best known plan is proved, so the search may pass a few.
    assert -0.002 <= score("pretrained", folder, name, SEARCH).above_best <= searched


def test_the_search_keeps_windows_that_an_optimal_plan_keeps(shared_data):
    found = score("pretrained", shared_data / "allocation", "windows", SEARCH)
    assert found.above_best <= 0.015 and found.late <= 500 / 200


@pytest.mark.parametrize("name", ["optimal_12x10", "heteromrta_15x20", "dcmrta_20x50"])
def test_it_is_not_shown_to_be_worse_than_the_first_releases(shared_data, name):
    given = load(shared_data / "allocation", name)
    bare = [{key: each[key] for key in ("agents", "tasks")} for each in given]
    new, old = (
        jaxatc.evaluate(policy, instances=bare, per_scenario=True).makespan
        for policy in ("pretrained", "pretrained-v1")
    )
    assert new.mean() < 1.005 * old.mean()
    assert scipy.stats.ttest_rel(new, old, alternative="greater").pvalue > 0.05


def test_one_pass_beats_greedy_on_a_large_team():
    ours, greedy = (score(p, None, "75x250", {}).makespan for p in ("pretrained", "greedy"))
    assert ours < greedy

import pytest

from jaxatc.problem.metrics import RETURN
from jaxatc.reports.caveats import caveats
from jaxatc.reports.metrics import DECISIONS, SECONDS
from jaxatc.reports.plan import Claim, Plan
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.verdicts import comparisons_of
from tests.reports.synthetic import BUDGET, DIRECT, POINTS, THRESHOLD, WOBBLE, Sweep


def judged(sweep):
    (section,) = Sorter(sweep).sections(Plan())
    comparisons = comparisons_of(section)
    return {c.metric: c for c in comparisons}, " ".join(caveats(section, comparisons))


@pytest.mark.parametrize(
    ("gat_scores", "pool_norm", "warns"),
    [(490, "none", True), (490, "layer", False), (471, "none", False), (450, "none", False)],
)
def test_attentions_lead_over_the_mean_may_come_from_scale(gat_scores, pool_norm, warns):
    sweep = Sweep().runs("deepsets", [470] * 10, network__pool_norm=pool_norm)
    _, warnings = judged(sweep.runs("gat", [gat_scores] * 10, network__pool_norm=pool_norm))
    assert ("scale" in warnings) == warns


def test_a_known_gain_and_speed_up_are_found_and_time_is_charged():
    sweep = Sweep().runs("deepsets", 470 + WOBBLE, 6e5 + 1e4 * WOBBLE)
    found, warnings = judged(sweep.runs("gat", 490 - WOBBLE, 2e5 - 1e4 * WOBBLE, per_s=5e4))
    assert [found[m].figures[0] for m in (RETURN, DECISIONS, SECONDS)] == pytest.approx(
        [20, 3, 1.5]
    )
    assert found[RETURN].verdict == "gat is better"
    assert found[RETURN].probability_of_improvement == 1
    assert found[DECISIONS].verdict == found[SECONDS].verdict == "gat learns faster"
    assert found[DECISIONS].single_seed_range == pytest.approx((5.9 / 2.1, 6.1 / 1.9))
    assert warnings.startswith("Attention's lead") and warnings.endswith("pool_norm=layer too.")

    def claim(says):
        return Claim(text="", compare=("a", "b"), metric=DECISIONS, says=says)

    judgements = [found[DECISIONS].judge(claim(says)) for says in (3, 7.5, "equal", "better")]
    assert judgements == ["consistent", "not reproduced", "not reproduced", "confirmed"]
    behind = judged(Sweep().runs("deepsets", 490 + WOBBLE).runs("gat", 470 - WOBBLE))[0][RETURN]
    assert behind.judge(claim("better")) == "not reproduced"


def test_fewer_losses_are_better():
    sweep = Sweep().runs("deepsets", 470 + WOBBLE).runs("gat", 470 + WOBBLE)
    for row in sweep.rows["runs"][:10]:
        row["los_events"] = 9
    losses = judged(sweep)[0]["los_per_100_flights"]
    assert (losses.figures[0], losses.verdict) == (-7, "gat is better")
    assert losses.probability_of_improvement == 1


@pytest.mark.parametrize(("spread", "verdict"), [(1, "equal"), (30, "inconclusive")])
def test_no_difference_is_equality_only_within_the_margin(spread, verdict):
    sweep = Sweep().runs("deepsets", 450 + spread * WOBBLE).runs("gat", 450 - spread * WOBBLE)
    assert judged(sweep)[0][RETURN].verdict == verdict


def test_holm_withholds_a_verdict_that_one_test_alone_would_give():
    sweep = Sweep().runs("deepsets", [450] * 10).runs("gat", 457.5 + 12 * WOBBLE)
    found = judged(sweep)[0][RETURN]
    assert found.found.p_differs() < 0.05 < found.p_differs
    assert found.verdict == "inconclusive"


@pytest.mark.parametrize("seeds", [1, 3, 9])
def test_too_few_seeds_give_no_verdict(seeds):
    found, warnings = judged(Sweep().runs("deepsets", [100] * seeds).runs("gat", [490] * 10))
    assert {c.verdict for c in found.values()} == {"inconclusive: too few seeds"}
    assert f"deepsets has {seeds}" in warnings


def test_a_run_that_never_gets_there_is_censored_not_dropped():
    arrivals = [2e5] * 5 + [9 * BUDGET] * 5
    found, _ = judged(Sweep().runs("deepsets", [470] * 10, arrivals).runs("gat", [470] * 10, 2e5))
    assert found[DECISIONS].figures[0] == pytest.approx((2e5 + BUDGET) / 2 / 2e5)
    assert "5 of the 10 runs of deepsets did not get there" in found[DECISIONS].sentence()
    assert found[DECISIONS].estimate_text.startswith("at least 3.00")
    bound = Claim(text="", compare=("a", "b"), metric=DECISIONS, says=7.5)
    assert found[DECISIONS].judge(bound) == "inconclusive"


def test_two_that_never_get_there_are_not_called_equal():
    sweep = Sweep().runs("deepsets", [300] * 10, 9 * BUDGET).runs("gat", [300] * 10, 2 * BUDGET)
    assert judged(sweep)[0][DECISIONS].verdict == "inconclusive: too few runs reach the threshold"


def test_a_threshold_that_needs_no_training_gives_no_ratio():
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [470] * 10)
    (section,) = Sorter(sweep).sections(Plan(threshold=0, metrics=[DECISIONS]))
    assert comparisons_of(section)[0].verdict == "inconclusive: the threshold is met from the start"


def test_failed_runs_count_against_their_architecture():
    sweep = Sweep().runs("deepsets", [400] * 10, 2e5).runs("gat", [490] * 2, 2e5)
    sweep.runs("gat", [0] * 8, 2e5, first=2, status="failed")
    found, warnings = judged(sweep.runs("gat", [0], first=10, status="unfinished"))
    assert found[RETURN].figures[0] == DIRECT - 400
    assert found[DECISIONS].verdict == "deepsets learns faster"
    assert "8 of 11 runs failed" in warnings
    assert "1 of 11 runs unfinished" in warnings


def test_a_failure_rules_out_equality_and_all_failing_is_a_result():
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [0], first=9, status="failed")
    assert judged(sweep.runs("gat", [470] * 9))[0][RETURN].verdict != "equal"
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [0] * 10, status="failed")
    assert judged(sweep)[0][RETURN].verdict == "deepsets is better"


def test_seconds_are_not_cut_off_at_the_cheaper_sides_total():
    found, _ = judged(Sweep().runs("deepsets", [470] * 10).runs("gat", [470] * 10, per_s=2e4))
    assert (found[SECONDS].figures[0], found[SECONDS].censored) == (pytest.approx(0.2), (0, 0))


def test_seconds_of_different_placements_give_no_verdict():
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [470] * 10, placement__devices=8)
    found, _ = judged(sweep)
    assert found[DECISIONS].verdict == "equal"
    assert found[SECONDS].verdict == "inconclusive: the machines or placements differ"


def test_what_is_missing_is_not_made_up():
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [470] * 10)
    del sweep.rows["curves"][-3 * (POINTS + 1) :]
    for row in sweep.rows["runs"][10:]:
        del row["los_events"]
    found, warnings = judged(sweep)
    assert found["los_per_100_flights"].verdict == "inconclusive: it was not measured"
    assert (found[DECISIONS].figures[0], found[DECISIONS].seeds) == (1, (7, 10))
    assert "a curve is missing for 3 of 10" in warnings


def test_settings_that_differ_between_architectures_are_named():
    sweep = Sweep().runs("deepsets", [470] * 10, env__neighbours=3).runs("gat", [490] * 10)
    assert "Settings differ: env.neighbours is 10 for gat, 3 for deepsets." in judged(sweep)[1]


def test_a_swept_setting_is_never_pooled():
    sweep = Sweep()
    for arch in ("gat", "deepsets"):
        sweep.runs(arch, [470], env__neighbours=10).runs(arch, [470], env__neighbours=3)
    (section,) = Sorter(sweep).sections(Plan())
    short = {tuple(name.replace(" env.neighbours=", "") for name in pair) for pair in section.pairs}
    assert short == {
        *(("gat3", "deepsets3"), ("gat10", "deepsets10")),
        *(("gat10", "gat3"), ("deepsets10", "deepsets3")),
    }
    assert section.threshold == THRESHOLD


def test_runs_that_met_other_scenarios_are_not_compared():
    sorter = Sorter(Sweep().runs("deepsets", [470]).runs("gat", [470], env__wind_kt=30.0))
    assert [section.pairs for section in sorter.sections(Plan())] == [[], []]
    assert "env.wind_kt" in sorter.notes[0]


def test_a_seed_found_twice_counts_once():
    sorter = Sorter(Sweep().runs("gat", [470] * 5).runs("gat", [470] * 5, checkpoint__every_s=1))
    assert len(sorter.sections(Plan())[0].contenders["gat"].runs) == 5
    assert "5 of 10 runs are left out" in sorter.notes[0]

"""The words of a report, on runs whose answers are known."""

import pytest

from jaxatc.problem import registry
from jaxatc.problem.metrics import RETURN
from jaxatc.reports.explanations import explanation
from jaxatc.reports.findings import findings, no_verdict
from jaxatc.reports.glossary import environment, glossary
from jaxatc.reports.metrics import DECISIONS, SECONDS
from jaxatc.reports.plan import Plan
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.tables import scores_table
from jaxatc.reports.verdicts import comparisons_of
from tests.reports.synthetic import BUDGET, WOBBLE, Sweep, record

FAST = "\N{MULTIPLICATION SIGN} as fast"
NEVER = 9 * BUDGET


def said(sweep):
    (section,) = Sorter(sweep).sections(Plan())
    comparisons = comparisons_of(section)
    found = findings(section, comparisons, scores_table(section).numbers)
    words = {f.measure: [*(s.lead + s.rest for s in f.sentences), f.levels] for f in found}
    return no_verdict(section, comparisons), words


@pytest.mark.parametrize(("winner", "loser"), [("gat", "deepsets"), ("deepsets", "gat")])
def test_a_difference_is_told_from_the_winners_side(winner, loser):
    sweep = Sweep().runs(loser, [470] * 10, 6e5).runs(winner, [490] * 10, 2e5)
    for row in sweep.rows["runs"][:10]:
        row["los_events"] = 9
    headline, words = said(sweep)
    assert headline == ""
    assert words["Return"] == [
        f"{winner} is better than {loser}: higher by 20.0 (20.0 to 20.0).",
        f"{winner} scores 490.0 and {loser} 470.0. Of the baselines, direct scores 100.0.",
    ]
    assert words["LoS per 100 flights"][0].endswith("lower by 7.00 (7.00 to 7.00).")
    assert words["Learning, in decisions"] == [
        f"{winner} learns faster than {loser}: 3.00{FAST} (3.00 to 3.00).",
        f"To reach a return of 460, {winner} takes 200,000 decisions and {loser} 600,000.",
    ]


def test_like_verdicts_share_a_sentence_and_differences_come_first():
    sweep = Sweep().runs("deepsets", [470] * 10).runs("gat", [490] * 10).runs("gatv2", [490] * 10)
    assert said(sweep.runs("gcn", 480 + 90 * WOBBLE))[1]["Return"][:-1] == [
        "gat and gatv2 are better than deepsets: "
        "higher by 20.0 (20.0 to 20.0) and 20.0 (20.0 to 20.0).",
        "gatv2 equals gat, to within 5.",
        "Inconclusive: gcn against deepsets; gcn against gat; gcn against gatv2.",
    ]


def test_many_pairs_are_counted_and_the_widest_gap_is_named():
    sweep = Sweep()
    for arch, final in zip("abcdef", [400, 400, 400, 420, 440, 470], strict=True):
        sweep.runs(arch, [final] * 10)
    sweep.rows["curves"].clear()
    assert said(sweep)[1]["Return"][:2] == [
        "Of 15 pairs: 12 with a difference and 3 with equality. Equal means within 5.",
        "At the widest, f is better than a: higher by 70.0 (70.0 to 70.0).",
    ]


@pytest.mark.parametrize(("winner", "loser"), [("gat", "deepsets"), ("deepsets", "gat")])
def test_runs_that_missed_the_threshold_make_the_finding_a_bound(winner, loser):
    sweep = Sweep().runs(loser, [470] * 10, [5e5] * 5 + [NEVER] * 5).runs(winner, [470] * 10, 1e5)
    sentence, levels = said(sweep)[1]["Learning, in decisions"]
    assert sentence.startswith(f"{winner} learns faster than {loser}: at least 7.50{FAST}")
    assert levels.endswith(f"{loser} over 750,000 (5 of 10 runs got there).")


@pytest.mark.parametrize(
    ("sweep", "headline"),
    [
        (Sweep().runs("gat", [490]), "Only gat has scores"),
        (Sweep().runs("gat", [490]).runs("deepsets", [200]), "There are too few seeds"),
        (Sweep().runs("gat", [490], status="unfinished"), "No run has finished"),
    ],
)
def test_without_a_verdict_no_winner_is_named(sweep, headline):
    found, words = said(sweep)
    assert found.startswith(headline)
    assert all(len(lines) == 1 for lines in words.values())
    assert "finished" in headline or words["Return"][0].startswith("gat scores 490.0")


@pytest.mark.parametrize(
    ("finals", "changes", "metric", "says"),
    [
        (457.5 + 12 * WOBBLE, {}, RETURN, "leaves out 0, but among 4 comparisons"),
        (450 + 9 * WOBBLE, {"arrivals": 2e5}, RETURN, "within the margin (5), but among 4"),
        ([452] * 10, {}, RETURN, "leaves out 0, but all of it lies within the margin (5)"),
        ([490] * 3, {}, RETURN, "leaves out 0, but a verdict needs 10 seeds"),
        ([450] * 10, {"per_s": 2e5, "placement__devices": 8}, SECONDS, "leaves out 1, but the sec"),
        ([450] * 10, {"arrivals": 2e5}, DECISIONS, None),
        (450 + 30 * WOBBLE, {}, RETURN, None),
        ([490], {}, RETURN, None),
    ],
)
def test_a_verdict_is_explained_only_where_its_interval_seems_to_disagree(
    finals, changes, metric, says
):
    sweep = Sweep().runs("deepsets", [450] * 10).runs("gat", finals, **changes)
    comparisons = comparisons_of(*Sorter(sweep).sections(Plan()))
    found = explanation(next(c for c in comparisons if c.metric == metric))
    assert says in found if says else not found


def section_of(env, settings, about=None, **scores):
    sweep, made = Sweep(), record("gat", 0, env) | {"about": about}
    made["settings"] = {"ppo.total_steps": 1, **settings}
    sweep.add("runs", made, {"run": "seed-0", "status": "done", "mean_return": 1.0, **scores})
    return Sorter(sweep).sections(Plan())[0]


def test_a_loss_is_defined_by_the_settings_of_the_runs():
    sections = [
        section_of(env, {"env.los_radius_nm": radius}, flights=10, los_events=1)
        for env, radius in [("atc-stage2", 3.0), ("atc-stage3", 5.0)]
    ]
    narrow, usual = (text for name, text in glossary(sections, {})["Measures"] if "LoS" in name)
    assert narrow.startswith("In atc-stage2") and "within 3 NM and 900 ft" in narrow
    assert usual.startswith("In atc-stage3") and "within 5 NM and 900 ft" in usual
    assert ["los_radius_nm=3" in environment(s, {}) for s in sections] == [True, False]


def test_allocation_is_described_with_its_size_unless_a_file_sets_that():
    drawn, read = (
        section_of(env, {"env.agents": 12}, mean_makespan=20.0)
        for env in ("allocation", "instances-site")
    )
    assert "agents=12" in environment(drawn, {})
    assert "agents=12" not in environment(read, {})
    assert "last agent is home" in dict(glossary([drawn], {})["Measures"])["Makespan"]


def test_a_users_environment_is_described_without_its_plugin_or_in_their_words():
    section = section_of("foraging", {"env.robots": 3}, {"problem": "Foraging"}, scenarios=7)
    assert environment(section, {}) == (
        "Scored on 7 scenarios of foraging. It is a custom environment. It has robots=3."
    )
    assert "sum of the rewards" in dict(glossary([section], {})["Measures"])["Return"]
    own = {"foraging": "Robots gather items.", RETURN: "Items gathered."}
    assert environment(section, own).endswith("foraging. Robots gather items.")
    assert glossary([section], own)["Measures"] == [("Return", "Items gathered. Higher is better.")]


def test_every_built_in_environment_and_baseline_has_words():
    for name in set(registry.names()) & registry.SHIPPED:
        problem = registry.named(name).problem
        assert "custom" not in problem.describe(name, {})
        assert problem.baselines.keys() <= problem.meanings({}).keys()

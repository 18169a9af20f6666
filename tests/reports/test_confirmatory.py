"""Confirmatory questions are corrected as one family."""

import math

import pytest

import jaxatc
from jaxatc.problem.metrics import Metric
from jaxatc.reports.confirmatory import lead_in_margins
from jaxatc.reports.estimates import Estimate
from jaxatc.reports.metrics import DECISIONS, SPEEDUPS
from jaxatc.reports.verdicts import Comparison
from tests.reports.synthetic import WOBBLE, Sweep

QUESTION = """
[[questions]]
name = "{name}"
confirmatory = {confirmatory}
metrics = ["mean_return"]
compare = [["a", "b"]]
contenders = {{ a = "{name}", b = "deepsets" }}
"""


def report_on(folder, **confirmatory):
    sweep = Sweep().runs("deepsets", [450] * 10)
    sweep.runs("gat", 457.5 + 12 * WOBBLE).runs("gcn", 452 + 12 * WOBBLE).write(folder)
    questions = (QUESTION.format(name=k, confirmatory=v) for k, v in confirmatory.items())
    (folder / "plan.toml").write_text("".join(questions))
    return jaxatc.report(folder)


def test_the_family_spans_questions_and_counts_those_without_runs(tmp_path):
    alone = report_on(tmp_path, gat="false", gcn="false")
    smaller, larger = alone.comparisons["p_differs"]
    assert smaller < 0.05 and alone.comparisons["verdict"][0] == "a is better"
    assert "xploratory" not in alone.path.read_text("utf-8")

    together = report_on(tmp_path, gat="true", gcn="false", absent="true", missing="true")
    assert together.comparisons["p_differs"].tolist() == pytest.approx([3 * smaller, larger])
    assert together.comparisons["verdict"][0] == "inconclusive"
    assert "among 3 comparisons" in together.comparisons["explanation"][0]
    page = together.path.read_text("utf-8")
    assert page.index("<b>Confirmatory.") < page.index("<b>Exploratory.")


def test_one_table_and_figure_hold_the_confirmatory_comparisons_alone(tmp_path):
    report_on(tmp_path, gat="true", gcn="false")
    table = (tmp_path / "report/tables/confirmatory.all.md").read_text("utf-8").splitlines()
    assert len(table) == 3 and "| gat | a against b | Return | 457.5 and 450.0 | +7.5 (" in table[2]
    assert (tmp_path / "report/figures/confirmatory.all.pdf").exists()

    report_on(tmp_path, gat="false")
    assert not list(tmp_path.glob("report/*/confirmatory*"))


@pytest.mark.parametrize(
    ("metric", "described", "value", "lead"),
    [
        ("mean_return", Metric("", margin=5), 10, 2),
        ("mean_makespan", Metric("", higher_is_better=False, margin=0.2), 0.1, -0.5),
        (DECISIONS, SPEEDUPS[DECISIONS], math.log(1.25**3), 3),
    ],
)
def test_a_lead_is_drawn_in_margins_and_to_the_right(metric, described, value, lead):
    found = Estimate(value, 0.01, 9)
    comparison = Comparison(None, None, metric, described, described.margin, (10, 10), found)
    assert lead_in_margins(comparison)[0] == pytest.approx(lead)


def test_sweeps_outside_the_plan_are_kept_apart(tmp_path):
    for name, final in {"pilot": 400, "tuning": 420}.items():
        Sweep().runs("gat", [final]).write(tmp_path / name / "atc-stage4")
    scores = report_on(tmp_path, gat="true").scores.query("metric == 'mean_return' and seeds == 1")
    found = scores.set_index("estimate")["section"].str.partition("-")[0].to_dict()
    assert found == {400: "pilot", 420: "tuning"}


def test_a_confirmatory_question_fixes_its_metrics(tmp_path):
    Sweep().runs("deepsets", [450] * 10).write(tmp_path)
    question = QUESTION.format(name="gat", confirmatory="true")
    (tmp_path / "plan.toml").write_text(question.replace('metrics = ["mean_return"]', ""))
    with pytest.raises(jaxatc.InputError, match="gat is confirmatory, so it needs compare and"):
        jaxatc.report(tmp_path)

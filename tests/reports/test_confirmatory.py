"""Confirmatory questions are corrected as one family."""

import pytest

import jaxatc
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


def test_a_confirmatory_question_fixes_its_metrics(tmp_path):
    Sweep().runs("deepsets", [450] * 10).write(tmp_path)
    question = QUESTION.format(name="gat", confirmatory="true")
    (tmp_path / "plan.toml").write_text(question.replace('metrics = ["mean_return"]', ""))
    with pytest.raises(jaxatc.InputError, match="gat is confirmatory, so it needs compare and"):
        jaxatc.report(tmp_path)

from pathlib import Path

import pandas as pd
import pytest

import jaxatc
from tests.cli.tiny import TINY

RUN = Path(__file__).parents[1] / "stored/format-2/atc"
RUNS, FEW = {"mine/seed-0": RUN}, {"evaluation.scenarios": 3}


def scores(**returns):
    labels = [label.replace("mine", "mine/seed-0") for label in returns]
    return pd.DataFrame({"mean_return": list(returns.values())}, index=labels)


def test_a_report_reads_the_newest_scores_under_the_setting_they_were_made_in(tmp_path):
    jaxatc.record_scores(tmp_path, scores(mine=1, direct=2), RUNS, "atc-stage4", settings=FEW)
    jaxatc.record_scores(tmp_path, scores(other=5), {"other": RUN}, "atc-stage3")
    jaxatc.record_scores(tmp_path, scores(mine=3, direct=4), RUNS, "atc-stage4", settings=FEW)
    runs = jaxatc.report(tmp_path).runs.set_index("run")
    assert runs["mean_return"].to_dict() == {"mine/seed-0": 3, "other": 5}
    assert runs.loc["mine/seed-0", ["env", "evaluation.scenarios"]].tolist() == ["atc-stage4", 3]
    assert pd.read_csv(tmp_path / "baselines.csv")["mean_return"].tolist() == [4]


@pytest.mark.parametrize(
    ("given", "runs", "says"),
    [
        (scores(direct=1), RUNS, "no row 'mine/seed-0'"),
        (scores(mine=1, stray=2), RUNS, "'stray' in scores is no baseline"),
        (scores(mine=1), {"mine/seed-0": RUN.parent}, "holds no finished run"),
        (scores(direct=1), {}, "runs is empty"),
        (pd.concat([scores(mine=1)] * 2), RUNS, "one row for each label"),
    ],
)
def test_scores_that_do_not_match_the_runs_are_refused(given, runs, says, tmp_path):
    with pytest.raises(jaxatc.InputError, match=says):
        jaxatc.record_scores(tmp_path, given, runs, "atc-stage4")
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("trained_there", [False, True])
def test_only_a_run_that_trained_on_the_list_is_said_to_have(trained_there, tmp_path):
    circle = jaxatc.airspace(jaxatc.Scenario.circle(2))
    run = jaxatc.train(circle, "gat", settings=TINY).directory if trained_there else RUN
    jaxatc.record_scores(tmp_path, scores(mine=1), {"mine/seed-0": run}, circle)
    jaxatc.report(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("that they trained on" in page) == trained_there

import csv
import html.parser
import io

import pandas as pd
import pytest

import jaxatc
from jaxatc.reports.caveats import caveats
from jaxatc.reports.drawing import shortened
from jaxatc.reports.plan import Plan
from jaxatc.reports.records import read_records
from jaxatc.reports.sorting import Sorter
from tests.reports.synthetic import Sweep, record

HOSTILE = "=<script>x</script> $\\y_{ & |"
PLAN = """
[[questions]]
name = "main"
threshold = 280
metrics = ["decisions_to_threshold_speedup"]
compare = [["new", "old"]]
contenders = { old = "part/deepsets", new = "part/gat/" }
claims = [
  { text = "", compare = ["new", "old"], metric = "decisions_to_threshold_speedup", says = 7.5 },
]
"""


@pytest.fixture
def folder(tmp_path):
    sweep = Sweep().runs("deepsets", [470.25] * 10, 4e5).runs("gat", [490.5] * 10, 2e5)
    sweep.write(tmp_path / "part")
    return tmp_path


def test_the_files_hold_the_same_figures_as_the_frames_and_a_second_report_is_the_same(folder):
    report = jaxatc.report(folder)
    written = {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
    table = pd.read_csv(folder / "report/tables/atc-stage4-comparisons.csv")
    assert (
        list(table["estimate"]) == list(report.comparisons["estimate"].round(6)) == [20.25, 0, 2, 2]
    )
    assert (folder / "report/figures/atc-stage4.pdf").read_bytes().startswith(b"%PDF")
    assert r"gat is better \\" in (folder / "report/tables/atc-stage4-comparisons.tex").read_text()
    assert set(report.runs["ppo.learning_rate"]) == {0.005}
    jaxatc.report(folder)
    assert {path: path.read_bytes() for path in written} == written


def test_a_plan_chooses_the_questions_and_judges_claims(folder):
    (folder / "plan.toml").write_text(PLAN)
    (found,) = jaxatc.report(folder).comparisons.itertuples()
    assert (found.a, found.threshold, found.verdict) == ("gat", 280, "new learns faster")
    assert "| not reproduced |" in (folder / "report/tables/claims.md").read_text()
    (own := folder / "report/tables/mine.tex").touch()
    (folder / "plan.toml").unlink()
    jaxatc.report(folder)
    assert own.exists() and not (folder / "report/tables/claims.md").exists()


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("threshold", "treshold", "Did you mean 'threshold'?"),
        ('[["new"', '[["neu"', "Did you mean 'new'?"),
        ('["decisions_to_', '["decision_to_', "Unknown metric"),
        ('"main"', '"../main"', "questions 1 name"),
        ('[["new", "old"]]', '["new", "old"]', "Write it as compare = "),
        (", says = 7.5", "", "says: Field required. Write it as claims = "),
        ("280", "280 280", "not valid TOML"),
    ],
)
def test_a_wrong_plan_is_refused_before_anything_is_written(folder, old, new, says):
    (folder / "plan.toml").write_text(PLAN.replace(old, new, 1))
    with pytest.raises(jaxatc.InputError, match=says):
        jaxatc.report(folder)
    assert not (folder / "report").exists()


@pytest.mark.parametrize(
    ("place", "plan", "says"),
    [
        (".", PLAN.replace("part/gat", "runs/part/gta"), "as part/gat does"),
        (".", PLAN.split("claims")[0].replace("compare", "#"), "Nothing is compared"),
        ("part", PLAN, "The plan.toml in part is not used"),
    ],
)
def test_a_plan_that_does_nothing_says_why(folder, place, plan, says):
    (folder / place / "plan.toml").write_text(plan)
    assert says in " ".join(jaxatc.report(folder).warnings)


def test_users_text_stays_text(folder):
    (folder / "plan.toml").write_text(
        PLAN.replace("new = ", f"'{HOSTILE}' = ").replace('"new"', f"'{HOSTILE}'")
    )
    tags, texts, parser = [], [], html.parser.HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.handle_data = texts.append
    parser.feed(jaxatc.report(folder).path.read_text("utf-8"))
    assert HOSTILE in texts
    assert not {"script", "link"} & set(tags)
    tables = folder / "report/tables"
    assert f"'{HOSTILE}" in list(pd.read_csv(tables / "main-scores.csv")["policy"])
    assert r"\$\textbackslash{}y\_\{ \& \textbar{}" in (tables / "main-scores.tex").read_text()
    assert "<script>" not in (tables / "main-scores.md").read_text()


def test_tables_saved_again_by_a_spreadsheet_give_the_same_results(folder):
    before = read_records(folder)
    for path in folder.glob("part/*.csv"):
        header, *rows = csv.reader(path.read_text().splitlines())
        rows = [
            [name.upper() for name in header],
            *([c.replace(".", ",") for c in r] for r in rows),
        ]
        csv.writer(text := io.StringIO(), delimiter=";").writerows([["My results"], *rows, []])
        path.write_text(text.getvalue(), "utf-16")
    for name in before.rows:
        pd.testing.assert_frame_equal(read_records(folder).table(name), before.table(name))


@pytest.mark.parametrize(
    ("old", "new", "says"),
    [
        ("490.5", "good", "line 12: mean_return should be a number"),
        (",arch,", ",architecture,", "the column arch is missing"),
        ("deepsets,0,s", "deepsets,0,t", "line 2: its setup is not in"),
        ("gat/seed-0", "../seed-0", "line 12: a run's name"),
    ],
)
def test_a_spoilt_table_is_refused_by_line(folder, old, new, says):
    path = folder / "part/runs.csv"
    path.write_text(path.read_text().replace(old, new, 1))
    with pytest.raises(jaxatc.InputError, match=says):
        jaxatc.report(folder)


def test_a_long_label_keeps_its_name_and_its_last_value():
    assert shortened("deepsets ppo.learning_rate=0.0035", 20) == "deepsets p…te=0.0035"
    assert shortened("gat", 3) == "gat"


def test_a_question_that_compares_no_speed_has_no_default_threshold(folder):
    assert "steps_to_threshold" in set(jaxatc.report(folder).scores["metric"])
    (folder / "plan.toml").write_text('metrics = ["mean_return"]')
    assert "steps_to_threshold" not in set(jaxatc.report(folder).scores["metric"])


def test_a_difference_that_rounds_to_zero_keeps_its_sign(tmp_path):
    Sweep().runs("deepsets", [470.01] * 10, 4e5).runs("gat", [470.0] * 10, 4e5).write(tmp_path)
    assert jaxatc.report(tmp_path).comparisons["estimate_text"][0] == "-0.0 (-0.0 to -0.0)"


def test_a_report_says_how_many_plans_greedy_finished():
    sweep = Sweep()
    for seed, stalled in enumerate([3, 4]):
        scores = {"instances": 50, "mean_makespan": 22.0, "mean_return": -22.0}
        made = record("gat", seed, "allocation") | {"settings": {"ppo.total_steps": 1}}
        row = {"run": f"seed-{seed}", "status": "done", "finished_by_greedy": stalled}
        sweep.add("runs", made, row | scores)
    (section,) = (s for s in Sorter(sweep).sections(Plan()) if s.env == "allocation")
    assert any("7 of 100 test episodes stalled" in text for text in caveats(section, []))


@pytest.mark.parametrize(("in_areas_s", "under_direct_s"), [(250, 0), (0, 700)])
def test_time_in_areas_is_kept_and_shown_unless_nobody_has_any(
    tmp_path, in_areas_s, under_direct_s
):
    sweep = Sweep().runs("gat", [490.0] * 3)
    for table, seconds in {"runs": in_areas_s, "baselines": under_direct_s}.items():
        for row in sweep.rows[table]:  # each is of 100 flights
            row |= {"area_seconds": seconds, "outside_seconds": 0, "fuel_kg": 0}
    sweep.write(tmp_path)
    scores = jaxatc.report(tmp_path).scores.set_index(["metric", "policy"])["estimate"]
    expected = {"gat": in_areas_s / 100, "direct": under_direct_s / 100}
    assert scores["area_seconds_per_flight"].to_dict() == expected
    assert "outside_seconds_per_flight" not in scores and "fuel_kg_per_flight" not in scores

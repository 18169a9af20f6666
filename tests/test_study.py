"""The committed study: its page, its recipes and the statistics on real seeds."""

import dataclasses
import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest

import jaxatc
from jaxatc.reports import estimates
from jaxatc.reports.plan import read_plan
from jaxatc.reports.records import read_records
from jaxatc.reports.sorting import Sorter
from jaxatc.runs.accelerators import Accelerators
from jaxatc.runs.experiment import read_experiment
from tests.cli.tiny import TINY

ROOT = Path(__file__).parents[1]
STUDY, RESULTS = ROOT / "experiments/study", ROOT / "experiments/results"
TRAINED = sorted(path.stem for path in STUDY.glob("*.toml") if (RESULTS / path.stem).is_dir())
CHOSEN = {path.stem.removeprefix("tuning-") for path in STUDY.glob("tuning-*.toml")}
scores_by_rate = runpy.run_path(str(STUDY / "choose_rates.py"))["scores_by_rate"]


@pytest.mark.slow
def test_the_results_pages_hold_the_reports_tables(tmp_path):
    copy = shutil.copytree(RESULTS, tmp_path / "results", ignore=shutil.ignore_patterns("report*"))
    jaxatc.report(copy)
    script = runpy.run_path(str(STUDY / "fill_page.py"))
    pages = [path.read_text("utf-8") for path in script["PAGES"]]
    assert "<!-- table: claims -->" in pages[0]
    for page in pages:
        assert "<!-- table: " in page
        assert script["filled"](page, copy / "report/tables") == page


@pytest.mark.parametrize("part", TRAINED)
def test_each_file_plans_the_runs_that_are_committed(part):
    if (plugin := STUDY / f"{part}.py").exists():
        runpy.run_path(str(plugin))
    experiment, records = read_experiment(STUDY / f"{part}.toml"), read_records(RESULTS / part)
    stored = {row["run"]: records.setups[row["setup"]] for row in records.rows["runs"]}
    planned = {r.directory.relative_to(experiment.out).as_posix(): r for r in experiment.plan()}
    assert stored.keys() == planned.keys()
    for name, setup in stored.items():
        assert planned[name].config.settings().items() <= setup.items()


@pytest.mark.slow
def test_a_gpu_leaves_every_files_batch_sizes_as_they_are():
    runpy.run_path(str(STUDY / "scale.py"))
    for recipe in STUDY.glob("*.toml"):
        experiment = dataclasses.replace(read_experiment(recipe), seeds=[0])
        on_a_gpu = dataclasses.replace(experiment, accelerators=Accelerators(1, 80e9))
        assert on_a_gpu.plan()[0].config.ppo == experiment.plan()[0].config.ppo, recipe.name


def test_one_architecture_against_itself_shows_no_difference(monkeypatch):
    monkeypatch.setattr(estimates, "RESAMPLES", 400)
    records = read_records(RESULTS)
    sections = {s.name: s for s in Sorter(records).sections(read_plan(RESULTS, records.metrics()))}
    stage2, rng = sections["causes"], np.random.default_rng(0)
    for name in ("deepsets", "gat with a second hop"):
        runs = stage2.contenders[name]
        for statistic, values in [
            (estimates.interquartile_mean, stage2.scores(runs, "mean_return")),
            (estimates.log_mean, runs.arrivals(stage2.threshold).clip(upper=runs.budget)),
        ]:
            halves = (rng.permutation(values.to_numpy()).reshape(2, 10) for _ in range(400))
            found = [estimates.difference(statistic, *pair, paired=False) for pair in halves]
            assert np.mean([each.p_differs() < 0.05 for each in found]) <= 0.075  # 5%, and noise


@pytest.mark.slow
def test_attention_is_tallied_against_the_neighbour_that_is_met_first(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    script = runpy.run_path(str(STUDY / "attention.py"))
    # Flight 1 is the nearest to flight 0, and flies beside it. Flight 2 meets flight 0 head-on.
    scenario = jaxatc.Scenario.of(
        start_nm=[[0, 0], [0, 12], [40, 0]],
        route_nm=[[[80, 0]], [[80, 12]], [[-40, 0]]],
        entry_s=[0.2, 0.1, 0.3],  # so that they enter in another order than they are listed
    )
    tracks = jaxatc.fly("pretrained", jaxatc.airspace(scenario), neighbours=True)
    first = tracks.groupby("flight").first()
    assert [sorted(seen) for seen in first["neighbours"]] == [[1, 2], [0, 2], [0, 1]]
    assert first["neighbours"][0][0] == 2  # threats come first
    on_threat = first["attention"][0][0] + first["attention"][2][0]
    on_nearest = first["attention"][0].min() + first["attention"][2].max()

    sums = script["watch"](script["decisions"](tracks))
    assert sums["count"][0] == 2
    assert sums[""][0, 1] == pytest.approx(on_threat, abs=1e-5)
    assert sums["-by-nearness"][0, 1] == pytest.approx(on_nearest, abs=1e-5)


def test_the_control_puts_the_observers_own_level_first(monkeypatch):
    monkeypatch.syspath_prepend(STUDY)
    # Flight 0 meets flight 2 head-on. Flight 1 is nearer to both, but 2,000 ft above.
    now = {
        "position_nm": [[0, 0], [15, 1], [30, 0]],
        "alt_ft": [35_000, 37_000, 35_000],
        "velocity_kt": [[450, 0], [0, 450], [-450, 0]],
        "climb_fpm": [0, 0, 0],
        "neighbours": [[1, 2], [0, 2], [1, 0]],
        "weights": [[0.4, 0.1]] * 3,  # the rest is the observer's own
    }
    watch = runpy.run_path(str(STUDY / "attention.py"))["watch"]
    sums = watch({name: np.array([values], float) for name, values in now.items()})
    assert sums["count"][0] == 2
    np.testing.assert_allclose([sums[""][0], sums["-by-nearness"][0]], [[0, 0.4], [2, 1.6]], 1e-6)


@pytest.mark.parametrize("part", [p for p in TRAINED if p in CHOSEN])
def test_a_part_trains_at_the_rates_that_its_tuning_chose_inside_the_grid(part):
    scores = scores_by_rate(RESULTS / f"tuning-{part}")
    assert scores.notna().all(axis=None)
    chosen = scores.idxmax(axis="columns")
    assert chosen.isin(scores.columns[1:-1]).all()
    for run in read_experiment(STUDY / f"{part}.toml").plan():
        assert run.config.settings()["ppo.learning_rate"] == chosen[run.config.arch.name]


@pytest.mark.slow
def test_a_part_goes_on_from_its_tables_when_its_runs_are_gone(tmp_path):
    train = runpy.run_path(str(STUDY / "run.py"))["train"]
    recipe, runs, results = (tmp_path / name for name in ("part.toml", "runs", "results"))
    tiny = "".join(f"{key} = {value}\n" for key, value in TINY.items())
    for seeds in ([0], [0, 1]):
        shutil.rmtree(runs, ignore_errors=True)
        recipe.write_text(f'archs = ["gat"]\nseeds = {seeds}\n{tiny}')
        train(recipe, runs, results, cores=2)
    assert [path.name for path in runs.glob("*/gat/seed-*")] == ["seed-1"]
    kept = read_records(results)
    assert sorted(kept.table("runs")["seed"]) == [0, 1]
    assert kept.table("curves")["run"].nunique() == kept.table("groups")["run"].nunique() == 2
    assert kept.table("baselines")["policy"].is_unique

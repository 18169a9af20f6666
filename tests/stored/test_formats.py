"""What each release wrote still opens. Never remake a folder here: add one for a new format."""

import json
import shutil
from pathlib import Path

import jax
import jax.numpy as jnp
import pytest
import safetensors.numpy

import jaxatc
from jaxatc.atc import env as atc
from jaxatc.core import programs
from jaxatc.problem import registry
from jaxatc.runs import checkpoints, migration, storage
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.loops import blank_state
from jaxatc.runs.milestones import Milestones
from jaxatc.runs.policies import read_policy
from jaxatc.runs.verifying import stored_config

HERE = Path(__file__).parent
RUNS = sorted(str(path.parent.relative_to(HERE)) for path in HERE.glob("format-*/*/config.json"))


@pytest.fixture(params=RUNS)
def run(request, tmp_path):
    return RunDirectory(Path(shutil.copytree(HERE / request.param, tmp_path / "moved")))


def test_every_format_has_a_run_of_each_problem():
    versions = range(1, storage.FORMAT_VERSION + 1)
    assert [f"format-{n}/{name}" for n in versions for name in ("allocation", "atc")] == RUNS


def test_every_setting_is_known_and_the_checkpoint_fits(run):
    config = stored_config(run.path)
    assert config.settings().keys() == run.record()["settings"].keys()  # or see settings_added
    run.check(config)
    learner = Milestones(config, config.ppo.total_steps).learner_at(0)
    steps, arrays, notes = run.rewind()
    state, episodes_kept = migration.restore(
        blank_state(learner, 0), arrays, notes["format_version"]
    )
    # An airspace now remembers its last instructions, which these episodes did not store.
    assert episodes_kept == (run.record()["env"] == "allocation") and state.steps == steps
    assert any(leaf.any() for leaf in jax.tree.leaves(state.optimiser_state))
    stored = safetensors.numpy.load_file(run.policy_file)
    assert [leaf.tolist() for leaf in jax.tree.leaves(state.params)] == [
        stored[name].tolist() for name in sorted(stored, key=lambda name: name.split("/"))
    ]


def test_the_policy_scores_as_it_did(run):
    record = run.record()
    same = {k: v for k, v in record["settings"].items() if k.startswith(("env.", "evaluation."))}
    same.pop("env.order", None)
    score = jaxatc.evaluate(run.path, env=record["env"], settings=same).mean_return.item()
    assert score == pytest.approx(run.result()["evaluation"]["mean_return"], rel=1e-4)


def test_training_goes_on_from_it(run):
    record, steps = run.record(), run.result()["steps"]
    settings = record["settings"] | {"ppo.total_steps": 2 * steps}
    rows = (run.path / "metrics.csv").read_text()
    longer = jaxatc.train(record["env"], record["arch"], record["seed"], settings, run.path)
    assert (run.path / "metrics.csv").read_text().startswith(rows)
    assert longer.metrics["steps"].iloc[-1] >= 2 * steps


@pytest.mark.slow
def test_training_goes_on_after_the_environment_gains_a_counter_and_a_reward_term(
    tmp_path, monkeypatch, caplog
):
    run = RunDirectory(Path(shutil.copytree(HERE / "format-1/atc", tmp_path / "moved")))
    record, (steps, before, _) = run.record(), run.rewind()
    count_step, reward_terms = atc.count_step, atc.reward_terms
    monkeypatch.setattr(atc, "count_step", lambda *a: count_step(*a) | {"new": jnp.float32(1)})
    monkeypatch.setattr(atc, "reward_terms", lambda *a: reward_terms(*a) | {"new": jnp.zeros(8)})
    programs.forget_all()
    settings = record["settings"] | {"ppo.total_steps": 2 * steps}
    longer = jaxatc.train(record["env"], record["arch"], record["seed"], settings, run.path)
    programs.forget_all()

    assert run.record()["fresh_episodes_at"] == [steps]
    assert "fresh episodes" in caplog.text and "reward_new" in caplog.text
    assert longer.metrics["iteration"].tolist() == [1, 2]
    assert (longer.metrics["reward_los"] <= 0).all() and "reward_new" not in longer.metrics
    after = run.rewind().arrays
    assert after["optimiser-1-count"] == 2 * before["optimiser_state-1-count"]
    assert (after[migration.STARTED] == before["episodes-started"].max() + 1).all()


def test_a_stored_policy_gets_the_network_settings_of_its_time(monkeypatch):
    """As if the default of a setting had changed since."""
    source, run = registry.named("atc-stage2"), HERE / "format-1/atc"
    monkeypatch.setitem(source.problem.settings_added, "network.pool_norm", "layer")
    assert read_policy(run, source, {}).network.config.pool_norm == "layer"


def test_parameters_that_do_not_fit_are_refused_by_name():
    run = RunDirectory(HERE / "format-1/atc")
    config = stored_config(run.path)
    arrays = checkpoints.load_latest(run.checkpoints, lambda notes: None).arrays
    arrays["params-heads-bias"] = arrays["params-heads-bias"][:5]
    blank = blank_state(Milestones(config, config.ppo.total_steps).learner_at(0), 0)
    with pytest.raises(jaxatc.InputError, match=r"params-heads-bias is float32\[5\]"):
        migration.restore(blank, arrays, 1)


@pytest.mark.parametrize("version", range(1, storage.FORMAT_VERSION + 1))
def test_stored_tables_are_compared_with_the_run_that_they_describe(version, tmp_path):
    """The tables lack the settings that are newer than the run, as a release's would."""
    copy = shutil.copytree(HERE / f"format-{version}/tables", tmp_path / "tables")
    shutil.copytree(HERE / f"format-{version}/atc", copy / "again")
    report = jaxatc.report(copy)
    assert report.runs["mean_return"].tolist() == pytest.approx(
        [RunDirectory(copy / "again").result()["evaluation"]["mean_return"]] * 2
    )
    assert report.scores["section"].nunique() == 1
    assert report.scores.dropna(subset="seeds")["policy"].nunique() == 1


def test_a_newer_format_is_refused(run):
    record = json.loads(run.config_file.read_text())
    run.config_file.write_text(json.dumps(record | {"format_version": storage.FORMAT_VERSION + 1}))
    with pytest.raises(jaxatc.InputError, match="needs a newer jaxatc"):
        jaxatc.evaluate(run.path, env=record["env"])


def test_a_saved_plan_opens_and_can_be_planned_again():
    plan = jaxatc.load_plan(HERE / "plans/format-1.json")
    assert (plan.routes, plan.start_times) == ([[], [0, 1], [0]], [13, 24])
    assert (plan.makespan, plan.late, plan.failed) == (31, [1], [0])
    assert plan.replan(23, failed=[1]).start_times == [13, 24]

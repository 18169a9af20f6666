"""Real, tiny sweeps. They stand in one file so that they share compiled programs."""

import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import filelock
import jax
import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.runs import checkpoints, sweeping, training

TINY = {
    "ppo.num_envs": 8,
    "ppo.rollout_steps": 8,
    "ppo.minibatch_size": 48,
    "ppo.block_size": 16,
    "ppo.total_steps": 3000,
    "evaluation.scenarios": 8,
    "evaluation.points": 3,
    "checkpoint.every_s": 0,
}


def sweep(*seeds, out="runs", **changes):
    settings = TINY | {key.replace("__", "."): value for key, value in changes.items()}
    assignments = [word for key, value in settings.items() for word in ("--set", f"{key}={value}")]
    return ["sweep", "--arch", "gat", "--seeds", *map(str, seeds), "--out", out, *assignments]


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def assert_same_run(run, reference):
    folder = Path(run["dir"])
    assert run["params_sha256"] == reference.params_sha256
    assert (folder / "metrics.csv").read_text() == (reference.directory / "metrics.csv").read_text()
    curves = pd.read_csv(folder / "curve.csv"), reference.curve
    pd.testing.assert_frame_equal(*(curve.drop(columns="train_s") for curve in curves))


@pytest.fixture(scope="module")
def alone(tmp_path_factory):
    """Seed 1, trained from Python with nothing beside it."""
    return jaxatc.train("atc-stage2", "gat", 1, TINY, tmp_path_factory.mktemp("alone"))


@pytest.fixture
def copy_of_alone(alone, tmp_path):
    return Path(shutil.copytree(alone.directory, tmp_path / "runs/atc-stage2/gat/seed-1"))


def crash_before_save(monkeypatch, number):
    save, calls = checkpoints.save, iter(range(1, 1000))

    def save_or_crash(*arguments):
        if next(calls) == number:
            raise KeyboardInterrupt
        save(*arguments)

    monkeypatch.setattr(checkpoints, "save", save_or_crash)


def test_a_seed_gives_the_same_bits_alone_or_in_a_sweep(jaxatc_command, alone):
    output = jaxatc_command.json(*sweep(2, 1, 0))
    runs = output["runs"]
    assert [(r["seed"], r["status"], r["resumed_from_step"]) for r in runs] == [
        (seed, "done", 0) for seed in (2, 1, 0)
    ]
    assert_same_run(runs[1], alone)
    assert len({run["params_sha256"] for run in runs}) == 3
    assert all(3000 <= run["steps"] < 3000 + 128 for run in runs)
    assert Path(output["pictures"][0]).read_bytes().startswith(b"\x89PNG")


def test_the_chunk_size_changes_no_bit(jaxatc_command, alone):
    (run,) = jaxatc_command.json(*sweep(1, checkpoint__updates_per_chunk=1))["runs"]
    assert_same_run(run, alone)


def test_a_resumed_run_equals_an_unbroken_one(jaxatc_command, alone, monkeypatch):
    crash_before_save(monkeypatch, 3)  # with rows in the tables that no checkpoint covers
    assert "same command" in jaxatc_command(*sweep(1), status=130).err
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert 0 < run["resumed_from_step"] < 3000
    assert_same_run(run, alone)


def test_a_terminated_process_saves_and_another_goes_on(jaxatc_command, alone, tmp_path):
    long = {"ppo__total_steps": 200_000, "checkpoint__every_s": 1000}
    command = [sys.executable, "-m", "jaxatc.sweep", *sweep(1, **long)[1:]]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        metrics = tmp_path / "runs/atc-stage2/gat/seed-1/metrics.csv"
        while process.poll() is None and not (metrics.exists() and metrics.stat().st_size):
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert "same command goes on" in process.communicate()[1]
    (run,) = jaxatc_command.json(*sweep(1, **long))["runs"]
    assert 0 < run["resumed_from_step"] < 200_000
    settings = TINY | {"ppo.total_steps": 200_000, "checkpoint.every_s": 1000}
    assert_same_run(run, jaxatc.train("atc-stage2", "gat", 1, settings, tmp_path / "unbroken"))


def test_a_damaged_checkpoint_falls_back_to_the_one_before(
    jaxatc_command, alone, copy_of_alone, caplog
):
    (copy_of_alone / "result.json").unlink()
    earlier, latest = sorted(int(path.name) for path in (copy_of_alone / "checkpoints").iterdir())
    for path, content in contents(copy_of_alone / f"checkpoints/{latest}/state").items():
        path.write_bytes(content[: len(content) // 2])
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert run["resumed_from_step"] == earlier
    assert "is damaged" in caplog.text
    assert_same_run(run, alone)


def test_checkpoints_that_cannot_be_read_are_left_as_they_are(
    jaxatc_command, copy_of_alone, monkeypatch
):
    def too_many_open_files(folder):
        raise OSError(24, "Too many open files")

    (copy_of_alone / "result.json").unlink()
    before = contents(copy_of_alone)
    monkeypatch.setattr(checkpoints, "_manager", too_many_open_files)
    assert "Too many open files" in jaxatc_command(*sweep(1), status=2).err
    assert contents(copy_of_alone) == before


def test_a_run_that_appears_after_planning_is_checked_too(
    jaxatc_command, copy_of_alone, monkeypatch
):
    monkeypatch.setattr(sweeping, "check", lambda runs: None)
    assert "was made with ppo.clip" in jaxatc_command(*sweep(1, ppo__clip=0.3), status=2).err


def test_a_finished_run_is_not_trained_again_and_is_tabled_beside_the_baselines(
    jaxatc_command, copy_of_alone
):
    before = contents(copy_of_alone)
    table = jaxatc_command(*sweep(1)).out
    assert contents(copy_of_alone) == before
    rows = {line.split()[0]: line.split()[1:] for line in table.splitlines() if line.strip()}
    assert rows["direct"][:3] == ["8", "0.0", "100.0"]
    assert {"random", "gat"} <= rows.keys()


@pytest.mark.parametrize("change", [{"ppo__clip": 0.3}, {"ppo__total_steps": 2000}])
def test_other_settings_are_refused_and_nothing_is_written(jaxatc_command, copy_of_alone, change):
    before = contents("runs")
    message = jaxatc_command.refusal(*sweep(0, 1, **change))
    assert f"was made with {next(iter(change)).replace('__', '.')}" in message
    assert contents("runs") == before


def test_a_larger_budget_extends_a_run_at_its_last_learning_rate(
    jaxatc_command, alone, copy_of_alone
):
    (run,) = jaxatc_command.json(*sweep(1, ppo__total_steps=4000))["runs"]
    assert run["resumed_from_step"] == alone.metrics["steps"].iloc[-1]
    assert run["steps"] >= 4000
    assert run["extended_from"] == [3000]
    metrics = pd.read_csv(copy_of_alone / "metrics.csv")
    pd.testing.assert_frame_equal(metrics[: len(alone.metrics)], alone.metrics)
    last_rate = 0.05 * metrics["learning_rate"][0]
    np.testing.assert_allclose(metrics["learning_rate"][len(alone.metrics) :], last_rate, rtol=1e-5)
    assert json.loads((copy_of_alone / "config.json").read_text())["extended_from"] == [3000]


def test_a_run_that_another_sweep_holds_is_left_alone(jaxatc_command, copy_of_alone):
    with filelock.FileLock(copy_of_alone / ".lock"):
        assert "Another sweep" in jaxatc_command(*sweep(1), status=2).err


def test_a_run_that_goes_nan_fails_alone(jaxatc_command, alone, monkeypatch):
    blank_state = training.blank_state

    def poison_seed_0(learner, seed):
        state = blank_state(learner, seed)
        factor = np.float32(np.nan if seed == 0 else 1)
        return state._replace(params=jax.tree.map(lambda leaf: leaf * factor, state.params))

    monkeypatch.setattr(training, "blank_state", poison_seed_0)
    failed, sound = jaxatc_command.json(*sweep(0, 1), status=1)["runs"]
    assert (failed["status"], failed["evaluation"]) == ("failed", None)
    assert_same_run(sound, alone)


def test_a_curriculum_passes_through_its_stages_and_resumes_inside_one(jaxatc_command, monkeypatch):
    lessons = {"curriculum__stages": "atc-stage1", "curriculum__share": 0.6}
    (unbroken,) = jaxatc_command.json(*sweep(1, out="unbroken", **lessons))["runs"]
    metrics = pd.read_csv(Path(unbroken["dir"]) / "metrics.csv")
    lone = metrics["steps"].shift(fill_value=0) < 1800
    assert not metrics["reward_conflict"][lone].any()
    assert metrics["reward_conflict"][~lone].any()

    crash_before_save(monkeypatch, 2)
    jaxatc_command(*sweep(1, **lessons), status=130)
    (resumed,) = jaxatc_command.json(*sweep(1, **lessons))["runs"]
    assert 0 < resumed["resumed_from_step"] < 1800
    assert resumed["params_sha256"] == unbroken["params_sha256"]


def test_evaluate_repeats_the_sweeps_figures_in_either_back_end(jaxatc_command, alone):
    words = ["evaluate", alone.directory, "direct", "--env", "atc-stage2", "--scenarios", 8]
    trained, direct = jaxatc_command.json(*words)["results"]
    assert trained == alone.evaluation
    assert (direct["policy"], direct["flights"], direct["los_events"]) == ("direct", 16, 8)
    assert jaxatc_command.json(*words, "--seed", 1)["results"][1] != direct
    on_graphs = jaxatc_command.json(*words, "--set", "network.backend=jraph")["results"][0]
    del on_graphs["policy"], trained["policy"]
    assert on_graphs == pytest.approx(trained, rel=1e-4, abs=1e-6)


def test_a_policy_runs_on_a_larger_stage_than_it_was_trained_on(alone):
    env = jaxatc.make("atc-stage4")
    _, step = jax.eval_shape(env.reset, jax.random.key(0))
    policy = jaxatc.load_policy(alone.directory, env)
    assert jax.eval_shape(policy, jax.random.key(0), step).shape == (50, 3)


def test_a_damaged_or_newer_policy_is_refused(jaxatc_command, copy_of_alone):
    path = copy_of_alone / "policy.safetensors"
    intact = path.read_bytes()
    for content, says in [
        (intact[:-1] + bytes([intact[-1] ^ 1]), "damaged"),
        (intact[:1000], "damaged"),
        (intact.replace(b'format_version\\": 1', b'format_version\\": 9'), "newer jaxatc"),
    ]:
        path.write_bytes(content)
        assert says in jaxatc_command.refusal("evaluate", copy_of_alone, "--env", "atc-stage2")

"""Real, tiny sweeps. They stand in one file so that they share compiled programs."""

import itertools
import json
import resource
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import filelock
import jax
import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.runs import checkpoints, provenance, sweeping, training
from tests.cli.tiny import TINY, assert_same_run, contents, kill, sweep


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


@pytest.mark.slow
def test_a_run_keeps_what_it_scored_on_each_group_of_scenarios(alone):
    few = {"evaluation.scenarios": 8}
    each = jaxatc.evaluate(alone, env="atc-stage2", settings=few, per_scenario=True)
    kept = pd.read_csv(alone.directory / "groups.csv")
    assert list(kept["mean_return"]) == pytest.approx(list(each["mean_return"]))
    assert list(kept["los_events"]) == list(each["los_events"])


def test_the_chunk_size_changes_no_bit(jaxatc_command, alone):
    (run,) = jaxatc_command.json(*sweep(1, checkpoint__updates_per_chunk=1))["runs"]
    assert_same_run(run, alone)


def test_a_resumed_run_equals_an_unbroken_one(jaxatc_command, alone, monkeypatch):
    crash_before_save(monkeypatch, 3)  # with rows in the tables that no checkpoint covers
    assert "same command" in jaxatc_command(*sweep(1), status=130).err
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert 0 < run["resumed_from_step"] < 3000
    assert_same_run(run, alone)


@pytest.mark.slow
def test_a_process_that_is_killed_or_terminated_loses_nothing(jaxatc_command, alone, tmp_path):
    kill(sweep(1), tmp_path, chunks=2)
    stopped = kill(sweep(1), tmp_path, chunks=1, how=signal.SIGTERM)
    assert stopped.status == 130 and "same command goes on" in stopped.stderr
    rows = pd.read_csv(tmp_path / "runs/atc-stage2/gat/seed-1/metrics.csv")
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert 0 < run["resumed_from_step"] == rows["steps"].iloc[-1] < 3000
    assert_same_run(run, alone)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_25_kills_at_random_moments_change_no_bit(jaxatc_command, alone, tmp_path, seed):
    draw, kills, mid_save, reached = np.random.default_rng(seed), 0, 0, set()
    for attempt in itertools.count():
        words = sweep(1, out=f"runs-{attempt}")
        folder = tmp_path / f"runs-{attempt}/atc-stage2/gat/seed-1"
        while kills < 25 and not (folder / "result.json").exists():
            chunks = draw.choice(3, p=[0.2, 0.4, 0.4])  # at 0, while it starts, resumes or compiles
            delay_s = draw.uniform(0, 0.25 if chunks else 8)
            kills += kill(words, tmp_path, chunks, delay_s).status == -signal.SIGKILL
            mid_save += (folder / "checkpoints" / checkpoints.DRAFT).exists()
            reached.update(path.name for path in checkpoints.newest_first(folder / "checkpoints"))
        assert_same_run(jaxatc_command.json(*words)["runs"][0], alone)
        if kills == 25:
            break
    print(f"{mid_save} kills left a half-written checkpoint, in {attempt + 1} runs")
    assert mid_save >= 1 and len(reached) >= 4


def damage(path, how):
    content = bytearray(path.read_bytes())
    place = np.random.default_rng(len(content)).integers(len(content) - 1)
    content[place] ^= 1
    path.write_bytes(content if how == "flip" else content[:place])


@pytest.mark.parametrize("how", ["flip", "cut"])
def test_damage_to_any_stored_file_is_named(jaxatc_command, copy_of_alone, how):
    files = {path: content for path, content in contents(copy_of_alone).items() if content}
    assert len(files) > 15
    for path, content in files.items():
        damage(path, how)
        assert f"{path} is damaged" in jaxatc_command.refusal("verify", copy_of_alone)
        path.write_bytes(content)


@pytest.mark.parametrize("name", ["notes.json", "state/manifest.ocdbt"])
def test_a_damaged_checkpoint_falls_back_to_the_one_before(
    jaxatc_command, alone, copy_of_alone, caplog, name
):
    (copy_of_alone / "result.json").unlink()
    latest, earlier = checkpoints.newest_first(copy_of_alone / "checkpoints")
    damage(latest / name, "flip")
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert run["resumed_from_step"] == int(earlier.name)
    assert "is damaged" in caplog.text
    assert_same_run(run, alone)


@pytest.mark.parametrize("name", ["result.json", "policy.safetensors"])
def test_a_damaged_result_is_made_again(jaxatc_command, alone, copy_of_alone, caplog, name):
    damage(copy_of_alone / name, "flip")
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert f"{name} is damaged" in caplog.text
    assert run["evaluation"] | {"policy": None} == alone.evaluation | {"policy": None}
    assert (copy_of_alone / "policy.safetensors").read_bytes() == (
        alone.directory / "policy.safetensors"
    ).read_bytes()


@pytest.fixture(params=["the same processor", "another processor"])
def any_processor(request, copy_of_alone, monkeypatch):
    if request.param == "another processor":
        monkeypatch.setattr(provenance, "processor_generation", lambda: "another")


@pytest.mark.parametrize(
    "total_steps", [TINY["ppo.total_steps"], 4000], ids=["resumed", "extended"]
)
def test_a_run_with_no_sound_checkpoint_is_left_as_it_is(
    jaxatc_command, copy_of_alone, any_processor, total_steps
):
    damage(copy_of_alone / "policy.safetensors", "flip")
    for checkpoint in checkpoints.newest_first(copy_of_alone / "checkpoints"):
        damage(checkpoint / "notes.json", "cut")
    before = contents(copy_of_alone)
    refusal = jaxatc_command(*sweep(1, ppo__total_steps=total_steps), status=2)
    assert "No checkpoint is left" in refusal.err
    assert contents(copy_of_alone) == before


def test_a_run_without_checkpoints_is_not_lost_by_extending_it(
    jaxatc_command, copy_of_alone, any_processor
):
    shutil.rmtree(copy_of_alone / "checkpoints")
    before = contents(copy_of_alone)
    assert "no checkpoint" in jaxatc_command(*sweep(1, ppo__total_steps=4000), status=2).err
    assert contents(copy_of_alone) == before


def test_a_full_disk_gives_one_error_and_keeps_the_last_checkpoint(
    jaxatc_command, alone, monkeypatch
):
    save, limits = checkpoints.save, resource.getrlimit(resource.RLIMIT_FSIZE)

    def save_until_full(folder, *arguments):
        room = 10_000 if checkpoints.newest_first(folder) else limits[0]
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
        try:
            save(folder, *arguments)
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "save", save_until_full)
        assert (
            "File too large. Its last checkpoint is kept" in jaxatc_command(*sweep(1), status=2).err
        )
    (run,) = jaxatc_command.json(*sweep(1))["runs"]
    assert 0 < run["resumed_from_step"] < 3000
    assert_same_run(run, alone)


def test_a_read_only_folder_is_refused(jaxatc_command, copy_of_alone, monkeypatch):
    monkeypatch.setattr("os.access", lambda path, mode: False)  # root may write anywhere
    assert "not a folder that can be written" in jaxatc_command.refusal(*sweep(1))


def test_verify_finds_the_same_bits_or_says_where_they_part(
    jaxatc_command, copy_of_alone, monkeypatch
):
    jaxatc_command(*sweep(1, ppo__total_steps=3500))
    before = contents(copy_of_alone)
    assert jaxatc_command.json("verify", copy_of_alone)["identical"]
    take = training._Run.take

    def drift_after_update_8(run, state, metrics):
        factor = np.float32(1.001 if state.iteration == 8 else 1)
        take(run, state._replace(params=jax.tree.map(lambda x: x * factor, state.params)), metrics)

    monkeypatch.setattr(training._Run, "take", drift_after_update_8)
    monkeypatch.setattr("platform.python_version", lambda: "4.0")
    verdict = jaxatc_command.json("verify", copy_of_alone, status=1)
    assert (verdict["identical"], verdict["first_departure"]["update"]) == (False, 9)
    assert [text[:19] for text in verdict["differences"]] == ["packages.python was"]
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
    assert "extended" in jaxatc_command(*sweep(1, ppo__total_steps=4000)).out


def test_a_run_that_another_sweep_holds_is_waited_for_and_not_done_twice(
    jaxatc_command, alone, tmp_path, monkeypatch
):
    held = tmp_path / "runs/atc-stage2/gat/seed-1"
    held.mkdir(parents=True)
    lock = filelock.FileLock(held / ".lock", thread_local=False)
    lock.acquire()

    def other_sweep_finishes(*_):
        assert (held.with_name("seed-0") / "result.json").exists()
        shutil.copytree(alone.directory, held, dirs_exist_ok=True)
        lock.release()

    monkeypatch.setattr(sweeping.log, "warning", other_sweep_finishes)
    theirs, ours = jaxatc_command.json(*sweep(1, 0))["runs"]
    assert (theirs["resumed_from_step"], ours["resumed_from_step"]) == (theirs["steps"], 0)


@pytest.mark.slow
def test_two_sweeps_at_once_share_the_runs(alone, tmp_path):
    command = [sys.executable, "-m", "jaxatc", *sweep(0, 1, 2, 3), "--workers", "1", "--json"]
    both = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) for _ in range(2)]
    first, second = (json.loads(process.communicate()[0])["runs"] for process in both)
    for pair in zip(first, second, strict=True):
        assert sorted(run["resumed_from_step"] for run in pair) == [0, pair[0]["steps"]]
    assert_same_run(first[1], alone)


def test_a_run_that_goes_nan_fails_alone(jaxatc_command, alone, monkeypatch):
    blank_state = training.blank_state

    def poison_seed_0(learner, seed):
        state = blank_state(learner, seed)
        factor = np.float32(np.nan if seed == 0 else 1)
        return state._replace(params=jax.tree.map(lambda leaf: leaf * factor, state.params))

    monkeypatch.setattr(training, "blank_state", poison_seed_0)
    failed, sound = jaxatc_command.json(*sweep(0, 1), status=1)["runs"]
    assert (failed["status"], failed["evaluation"]) == ("failed", None)
    assert "NaN or infinite in update 1;" in failed["cause"]
    assert_same_run(sound, alone)

    monkeypatch.setattr(training, "blank_state", None)  # it is not tried again
    assert "gat: 1 of 2 runs failed" in jaxatc_command(*sweep(0, 1), status=1).out
    assert "NaN" in jaxatc_command.refusal("evaluate", failed["dir"], "--env", "atc-stage2")


@pytest.mark.slow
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


@pytest.mark.slow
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
        (intact.replace(b'neighbours\\": 10', b'neighbours\\": 11'), "damaged"),
        (intact.replace(b'format_version\\": 2', b'format_version\\": 9'), "newer jaxatc"),
    ]:
        path.write_bytes(content)
        assert says in jaxatc_command.refusal("evaluate", copy_of_alone, "--env", "atc-stage2")

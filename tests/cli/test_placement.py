"""Many seeds in a program, many devices, many processes and many jobs."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import chex
import jax
import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from jaxatc.runs import memory, placement, training
from jaxatc.runs.experiment import Experiment

TWO_UPDATES = {
    "ppo.num_envs": 8,
    "ppo.rollout_steps": 32,
    "ppo.minibatch_size": 200,
    "ppo.total_steps": 600,
    "evaluation.scenarios": 2,
    "evaluation.points": 1,
}
LONG = {"ppo.total_steps": 1_500_000, "checkpoint.every_s": 1000}


def sweep(out, *words, seeds="0", settings=None):
    chosen = TWO_UPDATES | (settings or {})
    assignments = [word for key, value in chosen.items() for word in ("--set", f"{key}={value}")]
    return ["sweep", "--arch", "gat", "--seeds", seeds, "--out", str(out), *assignments, *words]


def start(words, *launcher):
    command = [*launcher, sys.executable, "-m", "jaxatc", *words, "--json"]
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True)


def finish(process):
    printed = process.communicate(timeout=600)[0]
    assert process.returncode == 0
    return printed and json.loads(printed)["runs"]


def assert_close(run, reference):
    def stored(run):
        folder = Path(run["dir"])
        metrics = pd.read_csv(folder / "metrics.csv").fillna(0).to_numpy()
        return safetensors.numpy.load_file(folder / "policy.safetensors"), metrics

    chex.assert_trees_all_close(stored(run), stored(reference), rtol=1e-3, atol=1e-4)


def wait_for_training(out):
    metrics, deadline = out / "atc-stage2/gat/seed-0/metrics.csv", time.monotonic() + 300
    while not (metrics.exists() and metrics.stat().st_size):
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return finish(start(sweep(tmp_path_factory.mktemp("plain"), seeds="0-2")))


def test_only_seeds_of_one_config_share_a_program():
    runs = Experiment(seeds=range(3), settings={"placement.seeds_at_once": 2}).plan()
    assert placement.seed_groups([run.config for run in runs]) == [[0, 1], [3, 4], [2], [5]]


def test_runs_that_do_not_fit_side_by_side_take_turns(monkeypatch):
    configs = [run.config for run in Experiment().plan()]
    needed = memory.estimate_bytes(configs[0])
    monkeypatch.setattr(memory, "available_bytes", lambda: 3.5 * needed)
    assert [placement.fit(configs, workers) for workers in (2, 6)] == [2, 3]


@pytest.mark.parametrize(
    ("words", "says"),
    [
        (["--set", "ppo.num_envs=1000000", "--set", "ppo.rollout_steps=4096"], "GB can be used"),
        (["--set", "placement.devices=3"], "multiple of placement.devices"),
        (["--coordinator", "nowhere", "--process", "0/2"], "HOST:PORT"),
        (["--coordinator", "127.0.0.1:1", "--process", "2/2"], "count from 0"),
        (["--slurm", "cluster=local", "timeout=5"], "timeout_min"),
        (["--slurm", "--workers", "2"], "--workers does not go with --slurm"),
    ],
)
def test_what_cannot_be_placed_is_refused_before_anything_is_written(jaxatc_command, words, says):
    assert says in jaxatc_command.refusal(*sweep("runs", *words))
    assert not Path("runs").exists()


@pytest.mark.slow
def test_vmapped_seeds_match_lone_ones_and_ignore_their_company(plain, tmp_path):
    two = {"placement.seeds_at_once": 2}
    runs = finish(start(sweep(tmp_path / "all", seeds="0-2", settings=two)))
    for run, reference in zip(runs, plain, strict=True):
        assert_close(run, reference)
    (alone,) = finish(start(sweep(tmp_path / "one", seeds="1", settings=two)))
    assert alone["params_sha256"] == runs[1]["params_sha256"]


@pytest.mark.slow
def test_a_run_on_two_devices_matches_one(plain, tmp_path):
    (run,) = finish(start(sweep(tmp_path, settings={"placement.devices": 2})))
    assert_close(run, plain[0])


@pytest.mark.slow
def test_a_run_from_two_devices_goes_on_with_one(tmp_path):
    finish(start(sweep(tmp_path / "a", settings={"placement.devices": 2})))
    moved = (tmp_path / "a").rename(tmp_path / "b")
    (run,) = finish(start(sweep(moved, settings={"ppo.total_steps": 1200})))
    assert 600 <= run["resumed_from_step"] < 1200 <= run["steps"]
    record = json.loads((Path(run["dir"]) / "config.json").read_text())
    assert [r["placement"]["devices"] for r in (record, *record["resumed_with"])] == [2, 1]


@pytest.mark.slow
def test_a_seed_that_goes_nan_leaves_the_others_in_its_program_alone(jaxatc_command, monkeypatch):
    two, blank_state = {"placement.seeds_at_once": 2}, training.blank_state
    (alone,) = jaxatc_command.json(*sweep("alone", seeds="1", settings=two))["runs"]

    def poison_seed_0(learner, seed):
        state, factor = blank_state(learner, seed), np.float32(np.nan if seed == 0 else 1)
        return state._replace(params=jax.tree.map(lambda leaf: leaf * factor, state.params))

    monkeypatch.setattr(training, "blank_state", poison_seed_0)
    failed, sound = jaxatc_command.json(*sweep("both", seeds="0-1", settings=two), status=1)["runs"]
    assert (failed["status"], sound["params_sha256"]) == ("failed", alone["params_sha256"])


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("taskset"), reason="needs taskset")
@pytest.mark.parametrize("env", ["atc-stage4", "allocation"])
def test_the_cores_allowed_change_no_bit(env, tmp_path):
    def digest(out, *launcher):
        usual = ["--set", "ppo.total_steps=20000", "--set", "evaluation.scenarios=1"]
        words = ["sweep", "--env", env, "--arch", "gat", "--seeds", "0", "--out", str(out), *usual]
        return finish(start(words, *launcher))[0]["params_sha256"]

    one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    assert digest(tmp_path / "all") == digest(tmp_path / "one", *one_core)


def two_processes(out, settings=None):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        meet = ["--coordinator", f"127.0.0.1:{probe.getsockname()[1]}", "--process"]
    return [start(sweep(out, *meet, f"{index}/2", settings=settings)) for index in range(2)]


@pytest.mark.slow
def test_a_run_on_two_processes_matches_one(plain, tmp_path):
    (run,), silence = map(finish, two_processes(tmp_path))
    assert not silence
    assert_close(run, plain[0])


@pytest.mark.slow
def test_two_processes_stop_together_and_go_on(tmp_path):
    settings = LONG | {"ppo.total_steps": 100_000}
    processes = two_processes(tmp_path, settings)
    wait_for_training(tmp_path)
    for process in processes:
        process.send_signal(signal.SIGTERM)
    assert [process.wait(120) for process in processes] == [130, 0]
    (run,), _ = map(finish, two_processes(tmp_path, settings))
    assert 0 < run["resumed_from_step"] < 100_000


@pytest.mark.slow
def test_a_job_array_gives_the_bits_of_a_local_sweep(plain, tmp_path):
    cluster = "slurm" if os.environ.get("JAXATC_TEST_SLURM") else "local"
    words = sweep(tmp_path, "--slurm", f"cluster={cluster}", seeds="0-1")
    assert [run["params_sha256"] for run in finish(start(words))] == [
        run["params_sha256"] for run in plain[:2]
    ]
    shutil.rmtree(tmp_path / "slurm")
    assert [run["status"] for run in finish(start(words))] == ["done", "done"]
    assert not list(tmp_path.glob("slurm/*.out"))  # nothing was queued again


@pytest.mark.slow
@pytest.mark.skipif(
    not os.environ.get("JAXATC_TEST_SLURM"), reason="set JAXATC_TEST_SLURM to queue"
)
def test_a_pre_empted_job_is_queued_again_and_resumes(tmp_path):
    driver = start(sweep(tmp_path, "--slurm", settings=LONG))
    wait_for_training(tmp_path)
    (submitted,) = tmp_path.glob("slurm/*_submitted.pkl")
    job = submitted.name.removesuffix("_submitted.pkl")
    subprocess.run(["scancel", "--signal=USR2", job], check=True)
    (run,) = finish(driver)
    assert 0 < run["resumed_from_step"] < LONG["ppo.total_steps"]

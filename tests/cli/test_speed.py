"""What spares a sweep the compiler, and what it does on finding an accelerator."""

import dataclasses
import json
import os
import runpy
import socket
import threading
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

import jaxatc
from jaxatc.core import threads
from jaxatc.core.programs import Program
from jaxatc.problem import registry
from jaxatc.problem.scoring import Candidate, EvaluationConfig, Player
from jaxatc.runs import cluster, placement, slurm
from jaxatc.runs.accelerators import Accelerators
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import Experiment
from tests.cli.tiny import TINY, sweep

H100 = Accelerators(devices=1, bytes_each=54e9)
FITTED = ("ppo.num_envs", "ppo.minibatch_size", "placement.seeds_at_once")


def test_other_rates_costs_and_budgets_compile_nothing_and_take_effect(jaxatc_command, monkeypatch):
    (first,) = jaxatc_command.json(*sweep(0, out="first"))["runs"]
    monkeypatch.setattr(Program, "__init__", None)
    changes = {"ppo__learning_rate": 0.001, "env__instruction_cost": 3, "ppo__total_steps": 2000}
    printed = jaxatc_command.json(*sweep(0, out="second", **changes))
    before, after = (
        pd.read_csv(f"{r['dir']}/metrics.csv").iloc[0] for r in (first, *printed["runs"])
    )
    assert (before.learning_rate, after.learning_rate) == (0.005, 0.001)
    assert after.reward_instruction == pytest.approx(2 * before.reward_instruction)
    assert before.reward_instruction < 0


def test_a_cost_is_charged_in_evaluation_as_the_rules_say():
    def random(cost):
        settings = {"env.instruction_cost": cost, "evaluation.scenarios": 8}
        return jaxatc.evaluate("random", env="atc-stage2", settings=settings).iloc[0]

    free, dear = random(0), random(2)
    charged = free.mean_return - dear.mean_return
    assert charged == pytest.approx(2 * dear.instructions_per_flight, rel=1e-4)


def test_rates_and_costs_are_vmapped_like_seeds():
    grid = {"ppo.clip": [0.1, 0.2], "env.los_event_cost": [1, 2], "ppo.epochs": [1, 2]}
    runs = Experiment(archs=["gat"], seeds=[0], settings=grid | {FITTED[2]: 4}).plan()
    groups = placement.seed_groups([run.config for run in runs])
    assert [[runs[i].varied["ppo.epochs"] for i in group] for group in groups] == [[1] * 4, [2] * 4]


@pytest.mark.slow
def test_vmapped_rates_match_lone_runs(jaxatc_command):
    def first_updates(out, **more):
        words = sweep(0, out=out, ppo__learning_rate=[0.001, 0.01], **more)
        runs = jaxatc_command.json(*words)["runs"]
        return pd.concat(pd.read_csv(f"{run['dir']}/metrics.csv").head(2) for run in runs)

    together = first_updates("together", placement__seeds_at_once=3)
    pd.testing.assert_frame_equal(together, first_updates("alone"), rtol=1e-3, atol=1e-5)


@pytest.mark.parametrize(
    ("env", "seeds", "given", "expected"),
    [
        ("atc-stage4", 10, {}, [2048, 32_768, 5]),
        ("atc-stage4", 3, {"ppo.num_envs": 64}, [64, 3200, 3]),
        ("atc-stage4", 10, {"ppo.num_envs": 16_384}, [16_384, 32_768, 1]),
        ("atc-stage2", 1, {"ppo.minibatch_size": 100}, [8192, 100, 1]),
    ],
)
def test_an_accelerator_gets_large_batches_unless_the_user_chose(env, seeds, given, expected):
    experiment = Experiment([env], archs=["gat"], seeds=range(seeds), settings=given)
    settings = dataclasses.replace(experiment, accelerators=H100).plan()[0].config.settings()
    assert [settings[key] for key in FITTED] == expected


@pytest.mark.slow
def test_an_accelerators_larger_batch_scores_the_same_scenarios(monkeypatch):
    source = registry.named("atc-stage2")
    player, evaluation = Player(source.baselines["direct"]), EvaluationConfig(scenarios=300)
    candidate = Candidate("direct", source, evaluation, player)

    def summaries():
        return [source.problem.score(candidate, brief).summary for brief in (True, False)]

    on_a_cpu = summaries()
    monkeypatch.setattr("jax.default_backend", lambda: "gpu")
    for found, expected, scenarios in zip(summaries(), on_a_cpu, (256, 300), strict=True):
        assert found["scenarios"] == scenarios
        assert found["mean_return"] == pytest.approx(expected["mean_return"], rel=1e-4)


def test_the_sweep_says_what_it_chose(jaxatc_command, monkeypatch, caplog):
    monkeypatch.setattr(Accelerators, "found", lambda: H100)
    run, *_ = jaxatc_command.json("sweep", "--env", "atc-stage3", "--dry-run")["runs"]
    assert run["settings"]["ppo.num_envs"] == 8192
    assert "atc-stage3 takes ppo.num_envs=8192, ppo.minibatch_size=32768" in caplog.text


@pytest.mark.parametrize(("first", "then"), [(H100, None), (None, H100)])
def test_the_same_command_goes_on_with_a_run_on_another_kind_of_device(tmp_path, first, then):
    experiment = Experiment(archs=["gat"], seeds=[0], out=tmp_path)
    (begun,) = dataclasses.replace(experiment, accelerators=first).plan()
    begun.directory.mkdir(parents=True)
    RunDirectory(begun.directory).open(begun.config)
    (again,) = dataclasses.replace(experiment, accelerators=then).plan()
    assert again.config.ppo == begun.config.ppo


def test_a_bucket_is_refused(jaxatc_command):
    assert "gs://" in jaxatc_command.refusal(*sweep(0, out="gs://bucket/runs"))
    with pytest.raises(jaxatc.InputError, match="s3://"):
        jaxatc.train(settings=TINY, directory="s3://bucket/run")
    assert not list(Path().iterdir())


def test_folders_hold_no_colon_but_those_that_do_are_still_found(tmp_path):
    def folder():
        settings = {"curriculum.start_from": ["c:a"]}
        return Experiment(archs=["gat"], seeds=[0], out=tmp_path, settings=settings).plan()[0]

    assert folder().directory.parent.name == "curriculum.start_from=c%3Aa"
    (old := tmp_path / "atc-stage2/gat/curriculum.start_from=c:a").mkdir(parents=True)
    assert folder().directory.parent == old


@pytest.mark.parametrize(
    ("host", "resolves_to", "bound", "device"),
    [
        ("localhost", "127.0.0.1", "localhost:1", 3),
        ("node", "127.0.1.1", None, None),
        ("node", "10.0.0.5", "node:1", None),
    ],
)
def test_the_coordinator_listens_where_others_reach_it(
    host, resolves_to, bound, device, monkeypatch
):
    monkeypatch.setattr(socket, "gethostbyname", lambda _: resolves_to)
    monkeypatch.setattr(os, "environ", {})
    assert (cluster.bind_address(f"{host}:1"), cluster.own_device(f"{host}:1", 3)) == (
        bound,
        device,
    )
    os.environ.update(JAX_COORDINATOR_BIND_ADDRESS="[::]:1", JAX_LOCAL_DEVICE_IDS="0,1")
    assert (cluster.bind_address(f"{host}:1"), cluster.own_device(f"{host}:1", 3)) == (None, None)


@pytest.mark.parametrize("users_own", [False, True])
def test_jobs_inherit_a_number_of_threads_only_from_the_user(users_own, monkeypatch):
    monkeypatch.setattr(threads, "_USERS_OWN", users_own)
    monkeypatch.setenv("PJRT_NPROC", "7")
    with threads.without_our_pool_size():
        assert ("PJRT_NPROC" in os.environ) == users_own
    assert "PJRT_NPROC" in os.environ


def test_a_result_that_shows_up_after_its_job_has_gone_is_not_a_failure(tmp_path, monkeypatch):
    result = tmp_path / "result"
    paths = SimpleNamespace(result_pickle=result, stderr="")
    job = SimpleNamespace(
        paths=paths, done=lambda: True, exception=lambda: None, result=lambda: [1]
    )
    monkeypatch.setattr(slurm.time, "sleep", lambda _: result.touch())
    assert slurm._outcomes(job, []) == [1]


@pytest.fixture
def script():
    return runpy.run_path(str(Path(__file__).parents[2] / "experiments/on_a_gpu.py"))


def test_one_slow_compile_does_not_hold_back_the_other_figures_of_a_gpu(tmp_path, script):
    measured = threading.Event()

    def slow():
        in_time = measured.wait(20)
        return lambda: {"passed": in_time}

    def quick():
        return lambda: measured.set() or {"passed": True}

    script["work"](tmp_path / "found.json", {"slow": slow, "quick": quick}, compiling_s=0)
    assert json.loads((tmp_path / "found.json").read_text())["parts"] == {
        "slow": {"passed": True, "timed_alone": True},
        "quick": {"passed": True, "timed_alone": False},
    }


@pytest.mark.slow
def test_the_script_for_a_gpu_works_on_a_cpu(tmp_path, script):
    script["work"](tmp_path / "found.json", script["parts"](small=True))
    parts = json.loads((tmp_path / "found.json").read_text())["parts"]
    # Three updates learn nothing, and the script should say so.
    assert [name for name, part in parts.items() if not part["passed"]] == ["learning atc-stage2"]
    assert parts["8 scenarios"]["decisions_per_s"] > 0

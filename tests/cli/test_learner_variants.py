"""The central critic and memory through the sweep, and runs that start from another."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import jax
import pandas as pd
import pytest

import jaxatc
from tests.cli.tiny import TINY, sweep

BOTH = {"ppo__critic": "central", "network__memory": "gru", "ppo__total_steps": 600}


@pytest.mark.slow
def test_both_together_resume_bit_for_bit_and_play_alike_everywhere(jaxatc_command):
    (run,) = jaxatc_command.json(*sweep(0, **BOTH))["runs"]
    folder = Path(run["dir"])
    (folder / "result.json").unlink()
    shutil.rmtree(max((folder / "checkpoints").iterdir(), key=lambda path: int(path.name)))
    (resumed,) = jaxatc_command.json(*sweep(0, **BOTH))["runs"]
    assert 0 < resumed["resumed_from_step"] < run["steps"]
    assert resumed["params_sha256"] == run["params_sha256"]

    one = ["--env", "atc-stage2", "--scenarios", 1, "--samples", 1]
    (scored,) = jaxatc_command.json("evaluate", folder, *one)["results"]
    (shown,) = jaxatc_command.json("replay", folder, *one, "--out", "replay.html")["results"]
    assert shown == pytest.approx(scored, abs=1e-3) and scored["instructions_per_flight"] > 0
    assert '"attention_percent":[[' in Path("replay.html").read_text()

    env = jaxatc.make("atc-stage2")
    with pytest.raises(jaxatc.InputError, match="has a memory"):
        jaxatc.load_policy(folder, env)(jax.random.key(0), None)


@pytest.mark.slow
def test_a_changed_starting_policy_is_refused(tmp_path):
    short, start = TINY | {"ppo.total_steps": 100}, tmp_path / "start.safetensors"
    runs = [jaxatc.train("atc-stage2", "gat", seed, short) for seed in (0, 1)]
    settings = short | {"curriculum.start_from": str(start)}

    def train():
        return jaxatc.train("atc-stage2", "gat", 2, settings, tmp_path / "run")

    shutil.copy(runs[0].directory / "policy.safetensors", start)
    record = json.loads((train().directory / "config.json").read_text())
    assert record["start_from_sha256"] == runs[0].params_sha256
    shutil.copy(runs[1].directory / "policy.safetensors", start)
    with pytest.raises(jaxatc.InputError, match="started from another policy"):
        train()
    start.unlink()
    train()


@pytest.mark.slow
def test_runs_of_another_loop_are_compared_with_ours(tmp_path):
    few = {key: value for key, value in TINY.items() if key.startswith("evaluation.")}
    jaxatc.compare("atc-stage2", ["gat"], [0, 1], TINY | {"ppo.total_steps": 100}, tmp_path)
    scores = jaxatc.evaluate("direct", "mvp", env="atc-stage2", settings=few).assign(steps=[0, 100])
    for seed in (0, 1):
        jaxatc.record_run(tmp_path, "atc-stage2", "mine", seed, scores, few)
    found = jaxatc.report(tmp_path)
    ours = found.runs.query("arch == 'gat'")["mean_return"].mean()
    row = found.comparisons.set_index("metric").loc["mean_return"]
    assert (row["a"], row["b"]) == ("mine", "gat")
    assert row["estimate"] == pytest.approx(scores.loc["mvp", "mean_return"] - ours)
    again = jaxatc.report(shutil.copytree(tmp_path / "report/data", tmp_path.parent / "copied"))
    assert again.comparisons["estimate"].iloc[0] == pytest.approx(row["estimate"])

    for wrong, says in [
        ((2, scores.drop(columns="steps"), few), "column steps"),
        ((2, pd.concat([scores] * 2), few), "one row for each"),
        ((2, scores, {"evaluation.scenarios": 4}), "of 8 scenarios"),
        ((0, scores, few), "holds a run already"),
    ]:
        with pytest.raises(jaxatc.InputError, match=says):
            jaxatc.record_run(tmp_path, "atc-stage2", "mine", *wrong)


@pytest.mark.slow
def test_wide_floats_change_nothing(tmp_path, jaxatc_command):
    words = sweep(0, ppo__total_steps=100)
    done = subprocess.run(
        [sys.executable, "-m", "jaxatc", *sweep(0, out="wide", ppo__total_steps=100), "--json"],
        env=os.environ | {"JAX_ENABLE_X64": "1"},
        capture_output=True,
        check=True,
    )
    (wide,), (narrow,) = json.loads(done.stdout)["runs"], jaxatc_command.json(*words)["runs"]
    assert wide["params_sha256"] == narrow["params_sha256"]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["atc-stage2", "allocation"])
@pytest.mark.slow
def test_a_users_own_program_may_use_wide_floats(name):
    with jax.enable_x64(True):
        env = jaxatc.make(name)
        policy = jaxatc.load_policy("pretrained", env)

        def two_steps(key):
            state, step = env.reset(key)
            state, step = env.step(state, env.sample_action(key, step))
            return env.step(state, policy(key, step))[1].reward

        assert jax.jit(two_steps)(jax.random.key(0)).dtype == "float32"
        ppo = jaxatc.learner(name, "gat", {"ppo.num_envs": 2, "ppo.rollout_steps": 2})
        jax.jit(lambda seed: ppo.run(ppo.init(seed), 100, 1)).lower(0)

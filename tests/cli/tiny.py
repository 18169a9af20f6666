"""A real run that takes a moment, and ways to compare two."""

import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pandas as pd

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


def kill(words, folder, chunks, delay_s=0, how=signal.SIGKILL):
    """Signal a real sweep, `delay_s` after it has logged so many chunks or written its policy."""
    run = folder / words[words.index("--out") + 1] / "atc-stage2/gat/seed-1"

    def logged():
        return sum(path.stat().st_size for path in run.glob("metrics.csv"))

    command, before = [sys.executable, "-m", "jaxatc", *words], logged()
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **pipes) as process:
        while chunks and process.poll() is None and not (run / "policy.safetensors").exists():
            time.sleep(0.002)
            now = logged()
            chunks, before = chunks - (now > before), now  # resuming first drops some rows
        time.sleep(delay_s)
        process.send_signal(how)
        stderr = process.communicate()[1]
    return SimpleNamespace(status=process.returncode, stderr=stderr)

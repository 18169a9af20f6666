"""Real, tiny sweeps: with a user's architecture, tuned settings and a policy to start from."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from tensorboardX.proto.event_pb2 import Event

from jaxatc.cli import main
from jaxatc.networks.registry import REGISTERED
from tests.cli.tiny import sweep
from tests.reports.synthetic import Sweep

PLUGIN = Path(__file__).parents[2] / "examples/summed.py"
CONTRACT = {"env", "a", "b", "settings", "metric", "seeds", "estimate", "low", "high", "verdict"}


def events(path):
    """TensorBoard's records: a length, a checksum, the event and a checksum."""
    data = path.read_bytes()
    while data:
        size = int.from_bytes(data[:8], "little")
        yield Event.FromString(data[12 : 12 + size])
        data = data[16 + size :]


@pytest.mark.slow
def test_a_users_architecture_is_swept_and_reported(jaxatc_command, monkeypatch):
    Path("mine.toml").write_text("[tuned.summed]\nppo.learning_rate = 0.001\n")
    words = ["sweep", "mine.toml", *sweep(0, 1)[1:], "--arch", "summed"]
    assert "Unknown architecture" in jaxatc_command.refusal(*words)
    runs = jaxatc_command.json(*words, "--plugin", PLUGIN)["runs"]

    report = jaxatc_command.json("report", "runs", "--tensorboard")
    first = report["comparisons"][0]
    returns = [run["evaluation"]["mean_return"] for run in runs]
    assert first.keys() >= CONTRACT
    assert (first["a"], first["b"], first["metric"], first["seeds"]) == (
        "summed",
        "gat",
        "mean_return",
        2,
    )
    assert first["estimate"] == pytest.approx((sum(returns[2:]) - sum(returns[:2])) / 2)
    assert first["verdict"] == "inconclusive: too few seeds"
    assert "ppo.learning_rate is 0.001 for summed, 0.005 for gat" in str(report["warnings"])
    assert {"direct", "mvp"} < {row["policy"] for row in report["scores"]}

    (log,) = Path("runs/report/tensorboard/atc-stage2/gat/seed-0").iterdir()
    logged = {(v.tag, e.step): v.simple_value for e in events(log) for v in e.summary.value}
    last = pd.read_csv(Path(runs[0]["dir"]) / "curve.csv").iloc[-1]
    assert logged["test/mean_return", last["steps"]] == pytest.approx(last["mean_return"])

    shutil.copytree("runs/report/data", "shared")
    again = jaxatc_command.json("report", "shared")["comparisons"]
    assert [c["estimate"] for c in again] == pytest.approx(
        [c["estimate"] for c in report["comparisons"]]
    )

    (Path(runs[0]["dir"]) / "curve.csv").write_text("")
    assert "gat: 1 of 2 runs damaged" in str(jaxatc_command.json("report", "runs")["warnings"])

    del REGISTERED["summed"]
    assert "--plugin" in jaxatc_command.refusal("evaluate", runs[2]["dir"], "--env", "atc-stage2")


def test_a_dry_run_finds_a_fault_in_a_plugin(jaxatc_command, monkeypatch):
    words = ["sweep", "--env", "atc-stage3", "allocation", "--arch", "dot", "--dry-run", "--plugin"]
    example = PLUGIN.with_name("dot_product.py")
    assert len(jaxatc_command.json(*words, example)["runs"]) == 6
    Path("wrong.py").write_text(example.read_text().replace("sum(-1)", "sum(-1, keepdims=True)"))
    assert "Give one score for each pair" in jaxatc_command.refusal(*words, "wrong.py")


@pytest.mark.slow
def test_a_run_starts_from_a_trained_policy(jaxatc_command):
    (first,) = jaxatc_command.json(*sweep(0, out="First"))["runs"]
    words = sweep(1, curriculum__start_from="First/atc-stage2/gat/seed-0")
    assert "--set network.width=32" in jaxatc_command.refusal(*words, "--set", "network.width=8")
    assert "hops=1" in jaxatc_command.refusal(*words, "--set", "env.hops=2")
    assert not Path("runs").exists()
    (second,) = jaxatc_command.json(*words)["runs"]
    start = pd.read_csv(Path(second["dir"]) / "curve.csv")["mean_return"][0]
    assert start == pytest.approx(first["evaluation"]["mean_return"])
    assert jaxatc_command.json("verify", second["dir"])["identical"]


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("[tuned.gta]\nppo.clip = 0.1", "Unknown architecture in [tuned] 'gta'"),
        ("[tuned.gat]\nenv.neighbours = 3", "cannot set env.neighbours"),
        ("[ppo]\nclip = [0.1, 0.2]\n[tuned.gat]\nppo.clip = 0.1", "cannot set ppo.clip"),
        ("tuned = 3", "a table for each architecture"),
    ],
)
def test_wrong_tuned_settings_are_refused(jaxatc_command, text, says):
    Path("mine.toml").write_text(text)
    assert says in jaxatc_command.refusal("sweep", "mine.toml", "--dry-run")


def test_a_flag_overrides_a_tuned_setting(jaxatc_command):
    Path("mine.toml").write_text("[tuned.gat]\nppo.clip = 0.1")
    for flags, expected in [([], [0.2, 0.1]), (["--set", "ppo.clip=0.3"], [0.3, 0.3])]:
        runs = jaxatc_command.json("sweep", "mine.toml", "--seeds", 0, "--dry-run", *flags)["runs"]
        assert [run["settings"]["ppo.clip"] for run in runs] == expected


def test_the_terminal_explains_a_verdict_that_its_interval_seems_to_contradict(capsys, tmp_path):
    runs = Sweep().runs("deepsets", [450] * 3).runs("gat", [490] * 3)
    runs.rows["curves"].clear()
    runs.write(tmp_path)
    assert main(["report", str(tmp_path)]) == 0
    assert "gat against deepsets, Return: The interval leaves out 0" in capsys.readouterr().out


def test_a_folder_without_runs_is_refused(jaxatc_command):
    assert "holds no runs" in jaxatc_command.refusal("report", ".")
    assert "is not a folder" in jaxatc_command.refusal("report", "nowhere")

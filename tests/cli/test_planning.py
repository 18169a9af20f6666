"""What the commands do before any training: help, plans and refusals."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from jaxatc.atc.problem import ATC
from jaxatc.cli import parser
from jaxatc.runs.experiment import read_experiment
from jaxatc.runs.plugins import load_plugins

EXPERIMENTS = sorted((Path(__file__).parents[2] / "experiments").glob("*.toml"))


@pytest.mark.parametrize(
    "folder", ["pretrained-allocation", "pretrained-atc", "pretrained-v1", "study"]
)
def test_every_file_of_a_recipe_plans(folder):
    load_plugins([EXPERIMENTS[0].parent / "study/scale.py"])
    paths = sorted((EXPERIMENTS[0].parent / folder).glob("*.toml"))
    assert paths and all(read_experiment(path).plan() for path in paths)


def planned(command, *words):
    return command.json("sweep", *words, "--dry-run")["runs"]


@pytest.mark.parametrize("module", ["jaxatc", "jaxatc.sweep"])
def test_help_imports_nothing_heavy(module, tmp_path):
    command = [sys.executable, "-X", "importtime", "-m", module, "--help"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True)
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "usage: jaxatc" in done.stdout
    assert "argparse" in imported
    assert not imported & {"jax", "numpy", "pandas", "matplotlib", "pydantic"}


def test_version_is_the_projects(capsys):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    with pytest.raises(SystemExit, match="0"):
        parser.make_parser().parse_args(["--version"])
    assert capsys.readouterr().out == f"{project['version']}\n"


def test_help_lists_every_architecture():
    assert set(parser.ARCHS.split(", ")) == set(ATC.architectures())


def test_sweep_alone_plans_the_quick_start_and_a_dry_run_writes_nothing(jaxatc_command, tmp_path):
    runs = planned(jaxatc_command)
    assert [(r["env"], r["arch"], r["seed"], r["status"]) for r in runs] == [
        ("atc-stage2", arch, seed, "planned") for arch in ("deepsets", "gat") for seed in range(3)
    ]
    assert runs[0]["dir"] == str(tmp_path / "runs/atc-stage2/deepsets/seed-0")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "seeds"),
    [(["2-4"], [2, 3, 4]), (["7", "0", "3"], [7, 0, 3]), (["1,5-6", "1"], [1, 5, 6])],
)
def test_seeds_keep_their_order(jaxatc_command, words, seeds):
    assert [r["seed"] for r in planned(jaxatc_command, "--arch", "gcn", "--seeds", *words)] == seeds


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_flags_override_the_file_and_lists_are_swept(jaxatc_command, tmp_path, encoding):
    text = (
        'envs = ["atc-stage4"]\r\narchs = "gcn"\r\nseeds = "0-9"\r\n'
        "[env]\r\nneighbours = [3, 20]\r\n[ppo]\r\nepochs = 5\r\nclip = 0.3\r\n"
    )
    (tmp_path / "k.toml").write_bytes(text.encode(encoding))
    flags = ["--seeds", "4", "--set", "ppo.epochs=1", "--set", "ppo.total_steps=1e5"]
    runs = planned(jaxatc_command, "k.toml", *flags)
    assert [str(Path(run["dir"]).relative_to(tmp_path)) for run in runs] == [
        "runs/k/atc-stage4/gcn/env.neighbours=3/seed-4",
        "runs/k/atc-stage4/gcn/env.neighbours=20/seed-4",
    ]
    expected = {"env.neighbours": 20, "ppo.epochs": 1, "ppo.clip": 0.3, "ppo.total_steps": 100_000}
    assert expected.items() <= runs[1]["settings"].items()


def test_the_default_budget_grows_with_the_number_of_scenarios(jaxatc_command):
    settings = planned(jaxatc_command, "--set", "ppo.num_envs=2048")[0]["settings"]
    assert settings["ppo.total_steps"] == 100 * 2048 * 2 * settings["ppo.rollout_steps"]


@pytest.mark.parametrize("experiment", EXPERIMENTS, ids=lambda path: path.name)
def test_every_committed_experiment_is_valid(jaxatc_command, experiment):
    assert planned(jaxatc_command, experiment)


@pytest.mark.parametrize(
    ("words", "says"),
    [
        ("sweep --arch gat deepset", "Did you mean 'deepsets'?"),
        ("sweep --env atc-stage5", "'atc-stage5'"),
        ("sweep --set ppo.num_env=4", "Did you mean 'ppo.num_envs'?"),
        ("sweep --set ppo.lr=0.1", "ppo.learning_rate"),
        ("sweep --set ppo.neighbours=3", "Did you mean 'env.neighbours'?"),
        ("sweep --set env.neighbours=3,10", "values to sweep as [3,10]"),
        ("sweep --set ppo.clip=0.1 ppo.epochs=2", "Repeat --set"),
        ("sweep --arch gat,deepset", "'deepset'. Did you mean 'deepsets'?"),
        ("sweep --set num_envs=4", "Did you mean 'ppo.num_envs'?"),
        ("sweep --set ppo.num_envs=0", "ppo.num_envs = 0"),
        ("sweep --set ppo.num_envs=many", "ppo.num_envs = 'many'"),
        ("sweep --set ppo.learning_rate=nan", "ppo.learning_rate"),
        ("sweep --set ppo.num_envs", "KEY=VALUE"),
        ("sweep --set network.backend=sparse", "'dense' or 'jraph'"),
        ("sweep --set curriculum.stages=atc-stag1", "Did you mean 'atc-stage1'?"),
        ("sweep --set traffic.density=2", "--traffic"),
        ("sweep --seeds 5-2", "'5-2'"),
        ("sweep --seeds 0-999999999", "at most 10,000"),
        ("sweep --seeds 99999999999", "4294967295"),
        ("sweep --sede 1", "--sede"),
        ("sweep missing.toml", "missing.toml"),
        ("sweep --traffic missing.csv", "missing.csv"),
        ("evaluate direkt --env atc-stage2", "Did you mean 'direct'?"),
        ("evaluate . --env atc-stage2", "not a run directory"),
        ("evaluate direct", "--env"),
        ("evaluate direct --env atc-stage2 --samples 8", "--samples 1"),
        ("evaluate direct --env atc-stage2 --seed -1", "evaluation.seed"),
        ("evaluate direct --env atc-stage2 --set network.width=8", "fixed by training"),
        ("evaluate direct --traffic missing.csv", "missing.csv"),
        ("inspect missing.csv", "missing.csv"),
    ],
)
def test_bad_input_gets_one_message_and_writes_nothing(jaxatc_command, tmp_path, words, says):
    assert says in jaxatc_command.refusal(*words.split())
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("seeds = [0,\nenvs", "line 2"),
        ('arch = ["gat"]', "Did you mean 'archs'?"),
        ("envs = 2", "envs should be text"),
        ("[ppo]\nepoch = 3", "Did you mean 'ppo.epochs'?"),
        ("[ppo]\nepochs = true", "ppo.epochs = True"),
        ("[ppo]\nepochs = []", "empty list"),
    ],
)
def test_a_bad_experiment_file_names_the_place(jaxatc_command, tmp_path, text, says):
    (tmp_path / "bad.toml").write_text(text)
    assert says in jaxatc_command.refusal("sweep", "bad.toml")


def test_a_folder_of_other_files_is_never_written_to(jaxatc_command, tmp_path):
    notes = tmp_path / "runs/atc-stage2/gat/seed-2/notes.txt"
    notes.parent.mkdir(parents=True)
    notes.write_text("mine")
    assert "holds files but no run" in jaxatc_command.refusal("sweep")
    assert "not a folder" in jaxatc_command.refusal("sweep", "--out", notes)
    assert [path for path in tmp_path.rglob("*") if path.is_file()] == [notes]

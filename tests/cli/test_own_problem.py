"""A third problem, from one file outside the package."""

import runpy
import shutil
from pathlib import Path

import flax.linen as nn
import jax.numpy as jnp
import pandas as pd
import pytest

import jaxatc
from jaxatc.problem import registry

EXAMPLE = Path(__file__).parents[2] / "examples/foraging.py"
SHORT = {"ppo.total_steps": 6000, "evaluation.scenarios": 16, "evaluation.points": 2}


def sweep(plugin, *words, **changes):
    sets = [w for key, value in (SHORT | changes).items() for w in ("--set", f"{key}={value}")]
    return ["sweep", "--plugin", plugin, "--env", "foraging", "--seeds", "0-1", *sets, *words]


def test_it_sweeps_resumes_verifies_and_reports(jaxatc_command, tmp_path):
    plugin = shutil.copy(EXAMPLE, tmp_path)
    first = jaxatc_command.json(*sweep(plugin))
    assert [run["arch"] for run in first["runs"]] == ["deepsets"] * 2 + ["gat"] * 2
    baselines = {b["evaluation"]["policy"]: b["evaluation"] for b in first["baselines"]}
    nearest = baselines["nearest"]
    assert nearest["mean_gathered"] > 5.5 > baselines["random"]["mean_gathered"]
    # Three robots share what is gathered, and each pays for every step.
    earned = nearest["mean_gathered"] / 3 - 0.02 * nearest["mean_steps"]
    assert nearest["mean_return"] == pytest.approx(earned, abs=1e-5)

    run = Path(first["runs"][-1]["dir"])
    (run / "result.json").unlink()
    resumed = jaxatc_command.json(*sweep(plugin))["runs"][-1]
    assert resumed["resumed_from_step"] > 0
    assert resumed["params_sha256"] == first["runs"][-1]["params_sha256"]
    assert jaxatc_command.json("verify", run, "--plugin", plugin)["identical"]
    assert "Items gathered" in jaxatc_command(*sweep(plugin)).out

    Path(plugin).write_text(EXAMPLE.read_text().replace("# robots that meet", "# Those that meet"))
    jaxatc_command(*sweep(plugin, "--dry-run"))
    Path(plugin).write_text(EXAMPLE.read_text().replace("STEP_COST = 0.02", "STEP_COST = 0.03"))
    assert "other scenarios or code under the name foraging" in jaxatc_command.refusal(
        *sweep(plugin)
    )
    assert "other scenarios or code" in jaxatc_command.refusal("verify", run, "--plugin", plugin)

    del registry.SOURCES["foraging"]  # a report needs no plugin
    assert "--plugin" in jaxatc_command.refusal("verify", run)
    found = jaxatc.report("runs")
    steps = found.comparisons.set_index("metric").loc["mean_steps"]
    by_arch = found.runs.groupby("arch")["mean_steps"].mean()
    assert steps["estimate"] == pytest.approx(by_arch["gat"] - by_arch["deepsets"])
    assert "Items gathered" in found.path.read_text()
    again = jaxatc.report(shutil.copytree("runs/report/data", "tables"))
    pd.testing.assert_frame_equal(again.comparisons, found.comparisons, atol=1e-6, rtol=1e-4)


def test_the_example_passes_the_conformance_check():
    jaxatc.adapters.check_env(runpy.run_path(str(EXAMPLE))["Foraging"]())


class Linear(nn.Module):
    outputs: int = 5

    @nn.compact
    def __call__(self, seen):
        heads = nn.Dense(self.outputs + 1)(seen["own"])
        return heads[:, None, :-1], heads[:, -1]


def test_an_object_with_a_module_of_its_own_trains_and_plays(tmp_path):
    env = runpy.run_path(str(EXAMPLE))["Foraging"](robots=2)
    jaxatc.register_env("pair", env, {"mlp": Linear()})
    run = jaxatc.train("pair", settings=SHORT | {"network.memory": "gru", "ppo.critic": "central"})
    few = {"evaluation.scenarios": 16}
    scores = jaxatc.evaluate(
        run, run.policy, jaxatc.load_policy(run.directory, env), env=env, settings=few
    )
    assert scores["mean_return"].tolist() == pytest.approx([run.evaluation["mean_return"]] * 3)
    with pytest.raises(jaxatc.InputError, match=r"logits of \(2, 1, 5\)"):
        jaxatc.train(env, Linear(outputs=4), directory=tmp_path / "wrong")
    assert not (tmp_path / "wrong").exists()


def test_a_changed_object_is_not_answered_with_its_old_result():
    env = runpy.run_path(str(EXAMPLE))["Foraging"](limit=3)

    def steps():
        still = {"still": lambda key, step: jnp.zeros((3, 1), int)}
        return jaxatc.evaluate(still, "random", env=env)["mean_steps"].tolist()

    assert steps() == [3, 3]
    env.limit = 2
    assert steps() == [2, 2]


def test_an_episode_that_never_ends_is_refused(monkeypatch):
    monkeypatch.setattr(jaxatc.Problem, "most_decisions", 5)
    with pytest.raises(jaxatc.InputError, match="not done after 5 steps"):
        jaxatc.evaluate("random", env=runpy.run_path(str(EXAMPLE))["Foraging"]())


@pytest.mark.slow
def test_the_example_learns():
    runpy.run_path(str(EXAMPLE))
    rules = jaxatc.evaluate("random", "nearest", env="foraging")["mean_gathered"]
    halfway = rules.mean()
    assert jaxatc.train("foraging").evaluation["mean_gathered"] > halfway

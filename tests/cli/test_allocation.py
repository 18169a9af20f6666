import csv
import json
import sys
from pathlib import Path

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc.runs.policies import SHIPPED
from tests.allocation.examples import small
from tests.allocation.scorer import load, score
from tests.compiling import play_episode, quick_jit

TINY_RUN = {
    "env.agents": 3,
    "env.tasks": 4,
    "env.skills": 2,
    "ppo.total_steps": 64,
    "ppo.num_envs": 4,
    "ppo.rollout_steps": 8,
    "evaluation.scenarios": 2,
}


@pytest.fixture
def site(tmp_path):
    path = tmp_path / "site.json"
    path.write_text(json.dumps(small(0)))
    return path


def test_pretrained_beats_greedy_with_plans_that_the_scorer_accepts(jaxatc_command, shared_data):
    path = shared_data / "allocation" / "optimal_12x10.json"
    instances = load(shared_data, "optimal_12x10")
    results = jaxatc_command.json("evaluate", "pretrained", "random", "--instances", path)[
        "results"
    ]
    for result in results:
        for instance, plan in zip(instances, result["plans"], strict=True):
            makespan, starts = score(instance, plan["routes"])
            assert (plan["name"], plan["makespan"]) == (instance["name"], pytest.approx(makespan))
            assert plan["start_times"] == pytest.approx(starts)
    optimum = np.mean([instance["solutions"]["cpsat"]["makespan"] for instance in instances])
    assert results[0]["mean_makespan"] < 1.07 * optimum  # greedy: 1.16
    assert results[1]["mean_makespan"] > 2 * optimum
    assert (SHIPPED / "allocation.safetensors").stat().st_size < 2e6


def test_the_best_of_several_samples_is_never_worse_than_one_pass(jaxatc_command, shared_data):
    words = ["evaluate", "pretrained", "--instances", shared_data / "allocation/optimal_12x10.json"]
    once, best = (
        np.array(
            [plan["makespan"] for plan in jaxatc_command.json(*words, *more)["results"][0]["plans"]]
        )
        for more in ([], ["--samples", 3])
    )
    assert (best <= once + 1e-4).all()
    assert (best < once - 0.01).sum() >= 5


def test_pretrained_plays_in_python_and_only_in_its_own_order():
    env, key = jaxatc.make("allocation", agents=3, tasks=2, skills=8), jax.random.key(0)
    policy = jaxatc.load_policy("pretrained", env)
    totals = quick_jit(lambda: play_episode(env, policy, key, key))()
    assert totals["return"] == pytest.approx(-totals["makespan"]) and totals["makespan"] > 0
    with pytest.raises(jaxatc.InputError, match="made with order='task-first'"):
        jaxatc.load_policy("pretrained", jaxatc.make("allocation", order="agent-first"))


@pytest.mark.slow
def test_a_legacy_readout_trains_and_plans_instances_up_to_its_size(jaxatc_command, site):
    settings = [f"--set={k}={v}" for k, v in (TINY_RUN | {"network.readout": "cat"}).items()]
    swept = jaxatc_command.json(
        "sweep", "--env", "allocation", "--arch", "gat", "--seeds", 0, *settings
    )
    (run,) = swept["runs"]
    assert (run["status"], len(run["evaluation"]["plans"])) == ("done", 2)
    assert [b["evaluation"]["policy"] for b in swept["baselines"]] == ["greedy", "random"]
    (result,) = jaxatc_command.json("evaluate", run["dir"], "--instances", site)["results"]
    assert result["mean_makespan"] == pytest.approx(
        score(small(0), result["plans"][0]["routes"])[0]
    )
    refusal = jaxatc_command.refusal("evaluate", run["dir"], "--env", "allocation")
    assert "at most 3 agents, 4 tasks and 2 skills" in refusal
    with pytest.raises(jaxatc.InputError, match="made with agents=3"):
        jaxatc.load_policy(run["dir"], jaxatc.make("allocation", order="agent-first"))


@pytest.mark.slow
def test_a_sweep_with_constraints_leaves_out_the_baseline_that_cannot_keep_them(jaxatc_command):
    settings = [f"--set={k}={v}" for k, v in (TINY_RUN | {"env.constraints": "release"}).items()]
    words = "sweep", "--env", "allocation", "--arch", "deepsets", "--seeds", 0, *settings
    swept = jaxatc_command.json(*words)
    assert [run["status"] for run in swept["runs"]] == ["done"]
    assert [b["evaluation"]["policy"] for b in swept["baselines"]] == ["greedy"]


def test_the_shipped_legacy_gat_plans_a_smaller_site_and_refuses_a_larger(jaxatc_command, site):
    (result,) = jaxatc_command.json("evaluate", "legacy-gat", "--instances", site)["results"]
    (plan,) = result["plans"]
    assert plan["makespan"] == pytest.approx(score(small(0), plan["routes"])[0])
    assert plan["finished_by_greedy"] is False
    refusal = jaxatc_command.refusal(
        "evaluate", "legacy-gat", "--env=allocation", "--set=env.tasks=11"
    )
    assert "at most 12 agents, 10 tasks and 4 skills" in refusal
    with pytest.raises(jaxatc.InputError, match="made with order='simultaneous'"):
        jaxatc.load_policy("legacy-gat", jaxatc.make("allocation"))


@pytest.mark.slow
@pytest.mark.parametrize(("flags", "most"), [([], 1.22), (["--samples", 128], 1.08)])
def test_the_shipped_legacy_gat_is_near_the_optimum(jaxatc_command, shared_data, flags, most):
    path, instances = (
        shared_data / "allocation/optimal_12x10.json",
        load(shared_data, "optimal_12x10"),
    )
    (result,) = jaxatc_command.json("evaluate", "legacy-gat", "--instances", path, *flags)[
        "results"
    ]
    plans = result["plans"]
    found = sum(score(i, plan["routes"])[0] for i, plan in zip(instances, plans, strict=True))
    assert found <= most * sum(i["solutions"]["cpsat"]["makespan"] for i in instances)
    assert np.mean([plan["finished_by_greedy"] for plan in plans]) <= 0.02


@pytest.mark.slow
@pytest.mark.parametrize(
    ("arch", "backend"), [("gat", "jraph"), ("deepsets", "dense"), ("gcn", "dense")]
)
def test_every_pooling_trains_in_the_simultaneous_order(arch, backend, site, tmp_path):
    env = jaxatc.make("allocation", order="simultaneous", agents=3, tasks=4, skills=2)
    settings = {k: v for k, v in TINY_RUN.items() if not k.startswith("env.")}
    settings |= {"network.backend": backend, "ppo.critic": "central", "ppo.minibatch_size": 24}
    run = jaxatc.train(env, arch, settings=settings, directory=tmp_path / "run")
    assert (run.metrics["approx_kl"] > 0).all()
    stalled = sum(plan["finished_by_greedy"] for plan in run.evaluation["plans"])
    assert run.evaluation["finished_by_greedy"] == stalled
    (plan,) = jaxatc.evaluate(run, instances=site)["plans"].item()
    assert plan["makespan"] == pytest.approx(score(small(0), plan["routes"])[0])


def test_replay_writes_the_plan_that_evaluate_prints(jaxatc_command, site):
    (result,) = jaxatc_command.json("evaluate", "greedy", "--instances", site)["results"]
    jaxatc_command("replay", "greedy", "--instances", site, "--out", "plans/site.csv")
    rows = list(csv.DictReader(Path("plans/site.csv").read_text().splitlines()))
    routes = [[int(row["task"]) for row in rows if row["agent"] == agent] for agent in "012"]
    assert routes == result["plans"][0]["routes"]
    assert "task 3" in jaxatc_command("evaluate", "greedy", "--instances", site).out


def test_inspect_shows_what_was_read(jaxatc_command, site):
    (found,) = jaxatc_command.json("inspect", site)["instances"]
    assert found["tasks"][2] == small(0)["tasks"][2] | {"name": "task 2"}
    assert "site: 3 agents" in jaxatc_command("inspect", site).out
    assert "take no --set" in jaxatc_command.refusal("inspect", site, "--set", "traffic.density=2")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("evaluate cpsat --instances site.json", "needs OR-Tools"),
        ("evaluate gredy --instances site.json", "Did you mean 'greedy'"),
        ("evaluate greedy --instances site.json --search --seconds nan", "seconds = nan"),
        ("evaluate greedy --instances site.json --set env.tasks=3", "not to --instances"),
        ("evaluate greedy --instances site.json --seconds 5", "time for --search or cpsat"),
        ("evaluate direct --env atc-stage1 --search", "--search does not apply to atc"),
        ("replay greedy --instances site.json --out plan.scn", ".html, .csv"),
        (
            "sweep --env allocation --set env.order=simultaneous --set network.memory=gru",
            "Leave network.memory out",
        ),
        ("sweep --env allocation --arch flatten", "Unknown architecture 'flatten'"),
        (
            "sweep --env allocation --set env.order=agent-first",
            "pointer readout decides task-first",
        ),
    ],
)
def test_mistakes_get_one_message(jaxatc_command, site, monkeypatch, words, message):
    monkeypatch.setitem(sys.modules, "ortools.sat.python", None)
    assert message in jaxatc_command.refusal(*words.split())

"""Default settings learn."""

import pandas as pd
import pytest
from safetensors.numpy import load_file

import jaxatc
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.problem import ATC

pytestmark = pytest.mark.slow


def assert_separates(run, share, arriving, **traffic):
    table = jaxatc.evaluate("direct", run.directory, **traffic)
    direct, trained = table.iloc[0], table.iloc[1]
    assert 1 - trained.los_events / direct.los_events >= share
    assert trained.arrived / trained.flights >= arriving
    assert trained.extra_distance <= 0.05


@pytest.fixture(scope="module")
def stage4_gat(tmp_path_factory):
    return jaxatc.train("atc-stage4", "gat", directory=tmp_path_factory.mktemp("stage4"))


def test_a_lone_flight_learns_to_arrive(tmp_path):
    assert jaxatc.train("atc-stage1", "gcn", directory=tmp_path).evaluation["mean_return"] >= 490


@pytest.mark.parametrize(
    "settings", [{"ppo.num_envs": 2048}, {"network.backend": "jraph"}], ids=str
)
def test_stage_2_is_learned(settings, tmp_path):
    run = jaxatc.train("atc-stage2", "gat", settings=settings, directory=tmp_path)
    assert_separates(run, 0.9, 0.98, env="atc-stage2")


def test_stage_4_is_learned_with_turns_and_climbs_both_in_use(stage4_gat):
    assert_separates(stage4_gat, 0.95, 0.98, env="atc-stage4")
    assert (stage4_gat.metrics[["use_lateral", "use_level"]].tail(20).mean() > 0.005).all()


def test_stage_4_training_carries_over_to_real_traffic(stage4_gat, shared_data):
    recording = shared_data / "adsb" / "switzerland_busy.csv"
    settings = {"traffic.density": 3}
    assert_separates(stage4_gat, 0.9, 0.95, traffic=pd.read_csv(recording), settings=settings)


def test_stage_3_is_learned_with_a_central_critic_and_a_memory(tmp_path):
    settings = {"ppo.critic": "central", "network.memory": "gru", "ppo.total_steps": 4_990_000}
    run = jaxatc.train("atc-stage3", "gat", settings=settings, directory=tmp_path)
    assert run.metrics["steps"].iloc[-1] <= 5_000_000
    assert_separates(run, 0.9, 0.98, env="atc-stage3")


@pytest.mark.parametrize(
    ("arch", "stage"), list(zip(ATC.architectures(), 3 * list(STAGES)[1:4], strict=False))
)
def test_every_architecture_improves(arch, stage, tmp_path):
    settings = {"ppo.total_steps": 600_000, "evaluation.scenarios": 8}
    metrics = jaxatc.train(stage, arch, settings=settings, directory=tmp_path).metrics
    first, last = metrics["reward_los"].head(20).mean(), metrics["reward_los"].tail(20).mean()
    assert abs(last) < 0.7 * abs(first)


@pytest.mark.parametrize(
    ("stage", "arch", "term"),
    [("atc-obstacles", "deepsets", "reward_area"), ("atc-merge", "gat", "reward_los")],
)
def test_obstacles_and_merges_are_learned(stage, arch, term, tmp_path):
    settings = {"ppo.total_steps": 1_500_000, "evaluation.scenarios": 8}
    costs = jaxatc.train(stage, arch, settings=settings, directory=tmp_path).metrics[term]
    assert abs(costs.tail(20).mean()) < 0.5 * abs(costs.head(20).mean())


def test_a_run_sees_the_areas_though_its_curriculum_has_none(tmp_path):
    settings = {"curriculum.stages": ["atc-stage2"], "ppo.total_steps": 20_000}
    settings |= {"evaluation.scenarios": 2, "evaluation.points": 1}
    run = jaxatc.train("atc-obstacles", "deepsets", settings=settings, directory=tmp_path)
    assert "own_encoder/Dense_0/areas_beside" in load_file(run.directory / "policy.safetensors")


@pytest.mark.parametrize("start", ["pretrained", "pretrained-v1"])
def test_a_run_on_a_plain_stage_starts_as_good_as_the_shipped_policy(start, tmp_path):
    settings = {"network.width": 48, "network.neighbour_layers": 2, "network.trunk_width": 96}
    few = {"evaluation.scenarios": 8}
    settings |= few | {"curriculum.start_from": start, "ppo.total_steps": 1_000}
    run = jaxatc.train("atc-stage3", "gat", settings=settings, directory=tmp_path)
    shipped = jaxatc.evaluate(start, env="atc-stage3", settings=few).mean_return.item()
    assert run.curve["mean_return"].iloc[0] == pytest.approx(shipped, abs=0.01)
    own, stored = run.policy, run.directory
    table = jaxatc.evaluate({"own": own}, stored, env="atc-stage3", settings=few)
    assert table.mean_return.iloc[0] == pytest.approx(table.mean_return.iloc[1], abs=0.01)

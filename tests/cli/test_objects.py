"""An object in place of a name counts in full: none of it gives way to a default or a namesake."""

import dataclasses
from pathlib import Path

import flax.linen as nn
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.adapters.pettingzoo import parallel_env
from jaxatc.networks.plain import PlainNetwork
from jaxatc.problem.registry import source_of
from jaxatc.runs.candidates import candidates
from jaxatc.runs.config import resolve
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.experiment import plan_run
from tests.ppo import probes

CROSSING = jaxatc.Scenario.crossing(90)
STORED = Path(__file__).parents[1] / "stored"


class Paying(probes.Matching):
    def __init__(self, pay: float = 1.0):
        self.pay = pay

    def step(self, coins, action):
        return coins, probes.time_step(jnp.zeros((3, 1)), reward=self.pay, terminated=True)


def begin(env, folder, settings=None, arch="gat"):
    config = plan_run(source_of(env), arch, 0, settings or {}, folder).config
    RunDirectory(folder).check(config)
    RunDirectory(folder).open(config)


@pytest.mark.parametrize("change", [{"los_radius_nm": 6.5}, {"hops": 2}, {"wind_kt": 20}], ids=str)
def test_a_run_is_refused_under_an_object_with_other_settings(tmp_path, change):
    begin(jaxatc.airspace(CROSSING), tmp_path)
    with pytest.raises(jaxatc.InputError, match=f"env.{min(change)}"):
        begin(jaxatc.airspace(CROSSING, **change), tmp_path)


def test_a_run_is_refused_under_a_changed_stage(tmp_path):
    def begin_after(pay):
        jaxatc.register_env("easy", Paying(pay))
        begin("hard", tmp_path, {"curriculum.stages": "easy"}, "mlp")

    jaxatc.register_env("hard", Paying(3))
    begin_after(1)
    begin_after(1)
    with pytest.raises(jaxatc.InputError, match="curriculum's stages"):
        begin_after(2)


def test_own_reward_terms_are_paid_in_every_stage():
    env = jaxatc.airspace("atc-stage2", rewards={"low": lambda aircraft: -aircraft.alt_ft})
    stage = resolve(source_of(env), "gat", 0, {"curriculum.stages": "atc-stage1"}).stage(
        "atc-stage1"
    )
    assert stage.env.num_actors == 1 and "low" in stage.shapes[1].reward_terms


def test_a_network_that_is_passed_wins_for_that_call_alone():
    class Mlp(probes.Mlp):
        pass

    jaxatc.register_env("pay", Paying, {"mlp": probes.Mlp(width=8)})
    assert jaxatc.learner("pay", probes.Mlp(width=64)).network.width == 64
    assert jaxatc.learner("pay").network.width == 8
    assert type(jaxatc.learner(probes.Scripted(), Mlp).network) is Mlp
    assert type(jaxatc.learner(probes.Scripted()).network) is PlainNetwork


def test_an_objects_view_wins_over_that_of_a_trained_policy():
    env = jaxatc.make("atc-stage4", neighbours=2, ranking="distance")
    (found,) = candidates([("it", "pretrained")], source_of(env), {}, {})
    assert found.source.config == dataclasses.replace(env.config, foresight=True)
    with pytest.raises(jaxatc.InputError, match="decides task-first"):
        jaxatc.learner(jaxatc.make("allocation", order="agent-first"))


def test_a_subclass_of_a_built_in_environment_is_kept_or_refused():
    stage, allocation = jaxatc.make("atc-stage2"), jaxatc.make("allocation")
    own = type("Own", (type(stage),), {})
    fields = {field.name: getattr(stage, field.name) for field in dataclasses.fields(stage)}
    assert type(jaxatc.learner(own(**fields)).env) is own
    with pytest.raises(jaxatc.InputError, match="Own changes"):
        jaxatc.learner(type("Own", (type(allocation),), {})(allocation.config))


def test_further_scores_are_stored_with_the_conditions_of_their_test(tmp_path):
    scores, env = (
        pd.DataFrame({"mean_return": [1.0]}, ["it"]),
        jaxatc.make("atc-stage3", wind_kt=50),
    )
    jaxatc.record_scores(tmp_path, scores, {"it": STORED / "format-2/atc"}, env)
    row = jaxatc.report(tmp_path).runs.iloc[0]
    assert (row["env.wind_kt"], row["evaluation.scenarios"]) == (50, 250)


def test_adapters_with_other_settings_share_no_program():
    def paid(pay):
        adapter = parallel_env("pay", pay=pay)
        adapter.reset(0)
        return set(adapter.step({})[1].values())

    jaxatc.register_env("pay", Paying)
    assert [paid(1.0), paid(7.0)] == [{1.0}, {7.0}]


def test_the_flat_adapter_has_an_agent_for_each_slot_where_flights_share_them():
    env = dataclasses.replace(jaxatc.airspace(jaxatc.Scenario.circle(6)), slots=4)
    assert len(parallel_env(env, flat=True).possible_agents) == 4
    assert len(parallel_env(env).possible_agents) == 6


class Dropping(nn.Module):
    @nn.compact
    def __call__(self, seen):
        return probes.Mlp()(nn.Dropout(0.5, deterministic=False)(seen))


class FlatMask(probes.Matching):
    def reset(self, key):
        state, step = super().reset(key)
        return state, step._replace(action_mask=step.action_mask[:, 0])


def with_term(term):
    return jaxatc.airspace(CROSSING, rewards={"mine": term})


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: with_term(lambda a: np.abs(a.alt_ft)), r"rewards\['mine'\] cannot be compiled"),
        (lambda: with_term(lambda a: None), r"rewards\['mine'\] gives None"),
        (lambda: with_term(lambda a, b: a), r"function of \(aircraft\)"),
        (lambda: jaxatc.airspace(lambda: CROSSING), r"scenarios should be a function of \(key\)"),
        (lambda: jaxatc.evaluate(lambda step: 0, env="atc-stage2"), r"of \(key, step\)"),
        (lambda: jaxatc.evaluate(probes.Mlp(), env="atc-stage2"), "as_policy"),
        (lambda: jaxatc.learner(FlatMask()), r"action_mask has the shape \(3, 2\)"),
        (lambda: jaxatc.train(probes.Matching(), Dropping), "draws random numbers"),
        (lambda: jaxatc.register_env("needy", lambda pay: Paying(pay)), "'pay'"),
    ],
)
def test_a_common_mistake_is_named(call, says):
    with pytest.raises(jaxatc.InputError, match=says):
        call()

"""Programs keep working: `public.json` lists what they may use. Add to it, and never take away."""

import dataclasses
import functools
import inspect
import json
import pkgutil
from pathlib import Path

import pytest

import jaxatc
from jaxatc.allocation.planners.planner import PlanningConfig
from jaxatc.atc.bluesky import BlueskyConfig
from jaxatc.cli.parser import make_parser
from jaxatc.problem import registry
from jaxatc.runs.config import setting_groups
from jaxatc.runs.problems import PROBLEMS

PINNED = json.loads(Path(__file__).with_name("public.json").read_text())


def flags():
    (commands,) = make_parser()._subparsers._group_actions
    return {name: list(sub._option_string_actions) for name, sub in commands.choices.items()}


def names():
    groups = [{"bluesky": BlueskyConfig, "planning": PlanningConfig}]
    groups += map(setting_groups, PROBLEMS.values())
    fields = (f"{n}.{f.name}" for g in groups for n, c in g.items() for f in dataclasses.fields(c))
    return {
        "settings": sorted(set(fields)),
        "environments": registry.names(),
        **{
            name: [*problem.architectures(), *problem.baselines, *problem.other_policies]
            for name, problem in PROBLEMS.items()
        },
    }


def parameters(dotted):
    found = functools.reduce(getattr, dotted.split("."), jaxatc)
    return [] if found is jaxatc.InputError else list(inspect.signature(found).parameters)


@pytest.mark.parametrize(("kind", "current"), [("flags", flags), ("names", names)])
def test_the_command_line_has_what_is_pinned(kind, current):
    assert {key: sorted(values) for key, values in current().items()} == PINNED[kind]


def test_functions_keep_their_arguments_in_order():
    assert set(jaxatc.__all__) <= PINNED["python"].keys()
    for name, pinned in PINNED["python"].items():
        assert parameters(name)[: len(pinned)] == pinned, name


def test_what_functions_return_keeps_its_fields():
    for name, pinned in PINNED["fields"].items():
        found = pkgutil.resolve_name(f"jaxatc.{name}")
        assert set(pinned) <= {*dir(found), *getattr(found, "__annotations__", ())}, name


@pytest.mark.parametrize(
    ("call", "says"),
    [
        (lambda: jaxatc.make(4), "make: name = 4"),
        (lambda: jaxatc.make("atc-stage4", neighbours="many"), "neighbours = 'many'"),
        (lambda: jaxatc.train(seed="0"), "train: seed = '0'"),
        (lambda: jaxatc.train(settings=["ppo.clip"]), "train: settings"),
        (lambda: jaxatc.train(settings={"ppo.clip": -1}), "ppo.clip = -1"),
        (lambda: jaxatc.evaluate(["direct"], env="atc-stage2"), "evaluate: policies"),
        (lambda: jaxatc.replay("direct", traffic=3), "replay: traffic = 3"),
        (lambda: jaxatc.load_policy("direct", "atc-stage2"), "load_policy: env"),
    ],
)
def test_a_wrong_argument_is_named(call, says):
    with pytest.raises(jaxatc.InputError, match=says):
        call()

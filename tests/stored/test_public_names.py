"""Programs keep working: `public.json` lists what they may use. Add to it, and never take away."""

import functools
import inspect
import json
import pkgutil
import subprocess
import sys
from pathlib import Path

import pytest

import jaxatc
from jaxatc.cli.parser import make_parser
from jaxatc.core.settings import fields_of
from jaxatc.problem import registry
from jaxatc.runs.config import setting_groups

PINNED = json.loads(Path(__file__).with_name("public.json").read_text())


def flags():
    (commands,) = make_parser()._subparsers._group_actions
    return {name: list(sub._option_string_actions) for name, sub in commands.choices.items()}


def names():
    settings = set()
    for source in map(registry.named, registry.names()):
        for arch in source.architectures.values():
            settings |= {
                *fields_of({**setting_groups(source, arch), **source.problem.option_groups})
            }
    return {
        "settings": settings,
        "environments": registry.names(),
        **{
            p.name: [*p.architectures(), *p.baselines, *p.other_policies, *p.shipped, "pretrained"]
            for p in registry.problems()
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


def test_released_modules_are_there_without_being_imported():
    code = "import jaxatc; a = jaxatc.envs.atc; a.observation.Observation, a.separation.Conflicts"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_threads_may_be_the_first_to_use_a_name():
    code = (
        "import jaxatc; from concurrent.futures import ThreadPoolExecutor as Pool; "
        "list(Pool(4).map(lambda n: getattr(jaxatc, n), ['make', 'learner', 'networks', 'plan']))"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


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

"""Environments by name, and the problem that an environment, a file or a stored run belongs to."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError, check_name, unknown
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.settings import Settings, amend, build, checked, group_of, group_values
from jaxatc.core.types import Env
from jaxatc.networks.plain import parts_of
from jaxatc.networks.registry import Architecture
from jaxatc.problem.metrics import Metric
from jaxatc.problem.networks import first_step
from jaxatc.problem.own_policies import as_rule
from jaxatc.problem.problem import Problem, SetProblem
from jaxatc.problem.sources import Additions, Source

BUILT_IN = ("jaxatc.atc.problem", "jaxatc.allocation.problem")  # each registers itself

PROBLEMS: dict[str, Problem] = {}
# Made on first use, since a plugin may not start JAX before its devices are set up.
SOURCES: dict[str, Callable[[], Source]] = {}
SHIPPED: set[str] = set()


@functools.cache
def _load_built_in() -> None:
    for module in BUILT_IN:
        importlib.import_module(module)


@checked
def register_env(
    name: str,
    env: Env | Callable,
    architectures: Mapping[str, Any] | None = None,
    *,
    baselines: Mapping[str, Callable] | None = None,
    metrics: Mapping[str, Metric] | None = None,
    defaults: Settings | None = None,
    problem: Problem | None = None,
) -> None:
    """Name your environment, so that every tool and command takes it.

    A run stores a digest of its code and data, and is refused under a changed one.

    Args:
        name: Lower-case letters, digits, - and _.
        env: An `Env`. Or a class or function that makes one, whose arguments are then
            settings, `env.<argument>`.
        architectures: Flax modules or their classes by name, as `networks.register` takes them.
            A sweep compares these by default. Without any, there is a plain `mlp`, and every
            pooling if the observation has just the parts `own`, `neighbours` and `present`.
        baselines: Policies by name. Every sweep scores them, and `random`.
        metrics: A `Metric` for each of `env.totals` that a report should compare. Each total is
            reported as `mean_<name>`, and the return as `mean_return`.
        defaults: Settings that suit it, such as `{"ppo.discount": 0.99}`.
        problem: A `Problem` of your own, where the defaults do not serve.

    Example:
        >>> import jaxatc
        >>> jaxatc.register_env("circle", jaxatc.airspace(jaxatc.Scenario.circle(4)))
        >>> jaxatc.make("circle", neighbours=3).num_actors
        4
    """
    check_name(name, "register")
    shipped = type(problem).__module__ in BUILT_IN
    if shipped and name not in SOURCES:
        SHIPPED.add(name)
    elif name in names() and name in SHIPPED:
        raise InputError(f"{name} is built in. Choose another name.")
    try:
        if not isinstance(env, Env):
            inspect.signature(env).bind()
    except TypeError as error:
        raise InputError(f"The env of {name} is {error}. Give each one a default.") from None
    for key in (*(architectures or ()), *(baselines or ())):
        check_name(key, "name an architecture or baseline")
    additions = Additions(
        {key: Architecture.of(key, network) for key, network in (architectures or {}).items()},
        {key: as_rule(key, policy) for key, policy in (baselines or {}).items()},
        dict(metrics or {}),
        dict(defaults or {}),
    )
    if problem:
        PROBLEMS[problem.name] = problem
    code_sha256 = None if isinstance(env, Env) else fingerprint(env)

    def source() -> Source:
        example = env if isinstance(env, Env) else env()
        if not isinstance(example, Env):
            raise InputError(f"The env of {name} gave {example!r:.60}, not a jaxatc.Env.")
        found = (problem or problem_of(example)).source_of(example)
        config: Any = None if isinstance(env, Env) else build(group_of(env, {}, ()), {}, "env.")
        if callable(env) and config and vars(config):
            if found.problem.observation_settings:
                raise InputError(f"{name} has the settings of {found.problem.name}. Give an Env.")
            found = dataclasses.replace(found, make=env, config=config, sha256=code_sha256)
        return dataclasses.replace(found, name=name, additions=additions)

    SOURCES[name] = functools.cache(source)


def names() -> list[str]:
    _load_built_in()
    return list(SOURCES)


def named(name: str) -> Source:
    if name not in names():
        raise unknown("environment", name, SOURCES)
    return SOURCES[name]()


def problems() -> list[Problem]:
    _load_built_in()
    return sorted(PROBLEMS.values(), key=lambda problem: type(problem).__module__ != BUILT_IN[0])


def problem_of(env: Env) -> Problem:
    """A class that no problem claims is a problem of its own."""
    claims = (p for p in problems() if p.env_class and isinstance(env, p.env_class))
    if claimed := next(claims, None):
        return claimed
    if not isinstance(getattr(env, "num_actors", None), int):
        raise InputError(f"{type(env).__name__} needs num_actors, a whole number.")
    return (SetProblem if parts_of(first_step(env).observation) else Problem)(type(env).__name__)


def source_of(env: str | Env) -> Source:
    """An object gets what was registered with its like, or else with the last of its class."""
    if isinstance(env, str):
        return named(env)
    source = problem_of(env).source_of(env)
    if source.sha256 is None:
        return source
    kin = [
        k for name in names() if name not in SHIPPED and type((k := named(name)).env) is type(env)
    ]
    for other in kin:
        if other.sha256 == source.sha256:
            return dataclasses.replace(other, make=source.make, config=source.config)
    if kin and source.problem.env_class is None:
        return dataclasses.replace(source, problem=kin[-1].problem, additions=kin[-1].additions)
    return source


def open_source(env: str | Env | None = None, **data: Any) -> Source:
    """From an environment, or from one kind of users' data, such as `traffic`."""
    given = {kind: value for kind, value in data.items() if value is not None}
    if len(given) + (env is not None) != 1:
        raise InputError(f"Give either an environment or {' or '.join(data)}.")
    if env is not None:
        return source_of(env)
    ((kind, value),) = given.items()
    reader = next(problem for problem in problems() if problem.data_kind == kind)
    return reader.read(as_paths(value) if kind == "traffic" or isinstance(value, str) else value)


def as_paths(data: Any) -> Any:
    """A name as a path, and several as a tuple of paths."""
    if not isinstance(data, list | tuple):
        return Path(data) if isinstance(data, str) else data
    if not data:
        raise InputError("The list of files is empty. Name at least one.")
    return tuple(map(Path, data)) if len(data) > 1 else Path(data[0])


def stored_problem(env_name: str, about: Mapping[str, Any] | None) -> Problem:
    """Of a stored run, which may be read without its plugin. Format 1 had no `about`."""
    known = {problem.name: problem for problem in problems()}
    if about:
        return known.get(about["problem"]) or Problem(about["problem"])
    from_data = (p for p in known.values() if env_name.startswith(f"{p.data_kind}-"))
    return next(from_data, None) or named(env_name).problem


@checked
def make(name: str, **settings: Any) -> Env:
    """Make an environment by name.

    Args:
        name: Such as "atc-stage4" or "allocation", or one that you registered.
        **settings: Its `env.` settings, without that prefix.

    Returns:
        The environment. Its `reset` and `step` are pure, so they can be jitted and vmapped.

    Example:
        >>> import jax, jaxatc
        >>> env = jaxatc.make("atc-stage3", neighbours=4)
        >>> state, step = jax.eval_shape(env.reset, jax.random.key(0))
        >>> step.observation.neighbours.shape
        (8, 4, 16)
    """
    source = named(name)
    own = group_values(source.additions.defaults, "env")
    return dataclasses.replace(source, config=amend(source.config, own | settings)).build()

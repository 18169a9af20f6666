"""Scoring and watching policies as single calls, for scripts and notebooks."""

import logging
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.api.arguments import EnvLike, Instances, OnePolicy, PolicyLike, Traffic, named_policies
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, checked
from jaxatc.core.types import AnyPolicy, Env
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.problem.registry import open_source, source_of
from jaxatc.problem.scoring import Candidate
from jaxatc.runs.candidates import candidates
from jaxatc.runs.loading import playable

log = logging.getLogger(__name__)


@checked
def evaluate(
    *policies: PolicyLike,
    env: EnvLike | None = None,
    traffic: Traffic | None = None,
    instances: Instances | None = None,
    settings: Settings | None = None,
    bluesky: bool = False,
    per_scenario: bool = False,
) -> pd.DataFrame:
    """Score policies on the same scenarios.

    Args:
        *policies: Each is a baseline's name, "pretrained", a run or its directory, or a jittable
            function `policy(key, step)`. A dict gives its policies your own labels.
        env: A name or an `Env`. Scenarios that are listed are each played once.
        traffic: In place of `env`, a recording: a file, a folder, a list of those, or a DataFrame.
        instances: In place of `env`, allocation instances: a path, a DataFrame, or dicts.
        settings: Dotted settings, such as `{"evaluation.scenarios": 20, "traffic.density": 3}`.
        bluesky: Whether that simulator flies the aircraft.
        per_scenario: Whether to give a row for each policy and scenario.

    Returns:
        A row of figures for each policy, indexed by its label.

    Example:
        >>> import jax.numpy as jnp, jaxatc
        >>> def silent(key, step):
        ...     return jnp.zeros(step.action_mask.shape[:-1], int)
        >>> head_on = jaxatc.airspace(jaxatc.Scenario.crossing(180))
        >>> jaxatc.evaluate({"mine": silent}, env=head_on)["los_events"].to_dict()
        {'mine': 1}
    """
    flags = {"bluesky": True} if bluesky else {}
    found = _candidates(policies, env, settings, flags, traffic=traffic, instances=instances)
    rows = []
    for candidate in found:
        scores = candidate.source.problem.score(candidate)
        each = enumerate(scores.by_scenario if per_scenario else [scores.summary])
        rows += [{"policy": candidate.name, "scenario": index} | row for index, row in each]
    table = pd.DataFrame(rows, columns=None if rows else ["policy", "scenario"])
    table = table.set_index(["policy", "scenario"])
    return table if per_scenario else table.droplevel("scenario")


@checked
def replay(
    *policies: PolicyLike,
    env: EnvLike | None = None,
    traffic: Traffic | None = None,
    settings: Settings | None = None,
    instances: Instances | None = None,
) -> Any:
    """Show one scenario, or the plans of some instances, under each policy.

    Args:
        *policies: As for `evaluate`, and so are `env`, `traffic` and `instances`.
        settings: Dotted settings. `evaluation.seed` chooses the scenario.

    Returns:
        A view that a notebook shows inline. Its `save(path)` writes .html, .png, .gif or .csv.

    Example:
        >>> import jaxatc
        >>> jaxatc.replay("direct", env="atc-stage2").summary()
        '2 flights'
    """
    found = _candidates(policies, env, settings, {}, traffic=traffic, instances=instances)
    if not found:
        raise InputError("Name at least one policy.")
    return found[0].source.problem.replay(found, settings or {}, None)


@checked
def fly(
    policy: OnePolicy,
    env: EnvLike | None = None,
    *,
    traffic: Traffic | None = None,
    settings: Settings | None = None,
    neighbours: bool = False,
) -> pd.DataFrame:
    """Fly air traffic under a policy, and return the tracks.

    Args:
        policy: As for `evaluate`, and so are `env` and `traffic`.
        settings: Dotted settings. Each listed scenario is flown once. Of drawn ones the first is
            flown, or the first `evaluation.scenarios`.
        neighbours: Whether to add a column `neighbours`, with the flights that each one observes,
            and for a policy with attention a column `attention`, with its weight on each.

    Returns:
        A row for each flight at its entry, after each step, and where it has `ended`. Among the
        columns are `scenario`, `flight` (as listed, from 0), `time_s`, `x_nm`, `y_nm`, `alt_ft`,
        the `instruction` given there, and the `los_s` of the step that follows.

    Example:
        >>> import jaxatc
        >>> tracks = jaxatc.fly("direct", jaxatc.airspace(jaxatc.Scenario.crossing(90)))
        >>> tracks.groupby("flight")["x_nm"].first().round().abs().tolist()
        [0.0, 60.0]
    """
    (candidate,) = _candidates([policy], env, settings, {}, traffic=traffic)
    asked = candidate.source.listed or "evaluation.scenarios" in (settings or {})
    scenarios = candidate.evaluation.scenarios if asked else 1
    return candidate.source.problem.tracks(candidate, scenarios, neighbours)


@checked
def load_policy(name: str | Path, env: Env, *, sample: bool = False) -> AnyPolicy:
    """A baseline or a trained policy as a pure function.

    Args:
        name: A baseline's name, a shipped policy such as "pretrained", or a run directory.
        env: The environment that it will play.
        sample: Whether a trained policy draws its actions. By default it takes the likeliest.

    Returns:
        `policy(key, step) -> action`, or a `RecurrentPolicy` if the network has a memory.

    Example:
        >>> import jax, jaxatc
        >>> env, key = jaxatc.make("atc-stage2"), jax.random.key(0)
        >>> policy = jaxatc.load_policy("pretrained", env)
        >>> jax.eval_shape(lambda: policy(key, env.reset(key)[1])).shape
        (2, 3)
    """
    source = source_of(env)
    problem = source.problem
    if isinstance(name, str) and name in source.baselines:
        return source.baselines[name](env)
    if name in problem.other_policies:
        raise InputError(f"{name} plays whole scenarios. Use it through jaxatc.evaluate.")
    return playable(name, source, env, sample)


def _candidates(
    policies: Any, env: EnvLike | None, settings: Settings | None, flags: Settings, **data: Any
) -> list[Candidate]:
    prefer_side_by_side()
    return candidates(named_policies(policies), open_source(env, **data), settings or {}, flags)

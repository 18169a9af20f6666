"""Training as single calls, for scripts and notebooks."""

import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.api.arguments import ArchLike, EnvLike, Instances, Traffic, named_architectures
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings, checked
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.ppo import Ppo
from jaxatc.problem.registry import open_source
from jaxatc.problem.sources import Source
from jaxatc.reports import rescoring
from jaxatc.reports.report import Report, report
from jaxatc.runs import outside
from jaxatc.runs.config import resolve
from jaxatc.runs.directory import CURVE, METRICS
from jaxatc.runs.experiment import QUICK_START_ENV, Experiment, plan_run
from jaxatc.runs.interactive import TrainedRun
from jaxatc.runs.loading import playable
from jaxatc.runs.milestones import Milestones
from jaxatc.runs.sweeping import check, sweep


@checked
def train(
    env: EnvLike | None = None,
    arch: ArchLike | None = None,
    seed: int = 0,
    settings: Settings | None = None,
    directory: str | Path | None = None,
    *,
    traffic: Traffic | None = None,
    instances: Instances | None = None,
) -> TrainedRun:
    """Train one run exactly as the sweep would.

    Args:
        env: A name or an `Env`. With neither it nor data, "atc-stage2".
        arch: A name, or a class or module as `networks.register` takes it. By default "gat", or
            the network of your own problem.
        seed: Decides the first parameters, the actions and the training scenarios.
        settings: Dotted settings, such as `{"ppo.num_envs": 64}`.
        directory: The run is kept there, and resumed from there. By default, a new temporary one.
        traffic: A recording to train on, in random windows. It is given as for `evaluate`.
        instances: Allocation instances to train on: a path, a DataFrame, or dicts as in JSON.

    Returns:
        The policy, its scores and its logs.

    Example:
        >>> import jaxatc
        >>> short = {"ppo.total_steps": 4096, "evaluation.scenarios": 4, "evaluation.points": 1}
        >>> run = jaxatc.train("atc-stage2", "gat", settings=short)
        >>> run.evaluation["flights"]
        8
    """
    source, name = _with_architecture(_source(env, traffic, instances), arch)
    path = Path(directory or tempfile.mkdtemp(prefix="jaxatc-"))
    run = plan_run(source, name, seed, settings or {}, path)
    check([run])
    (result,), _ = sweep([run], lambda *_: None, baselines=False)
    if result["status"] != "done":
        raise FloatingPointError(f"Training failed: {result['cause']}.")
    return TrainedRun(
        policy=playable(path, run.config.source, run.config.source.env, sample=False),
        metrics=pd.read_csv(path / METRICS),
        curve=pd.read_csv(path / CURVE),
        evaluation=result["evaluation"],
        params_sha256=result["params_sha256"],
        directory=path,
    )


@checked
def learner(
    env: EnvLike | None = None,
    arch: ArchLike | None = None,
    settings: Settings | None = None,
    *,
    traffic: Traffic | None = None,
    instances: Instances | None = None,
) -> Ppo:
    """The `Ppo` that a sweep would run, to jit, vmap and scan yourself.

    Args:
        env: As for `train`, and so are `arch`, `traffic` and `instances`.
        settings: Dotted settings. A curriculum and placement belong to sweeps, and are refused.

    Returns:
        The learner, with its `env`, `network` and `config`.

    Example:
        >>> import jaxatc
        >>> ppo = jaxatc.learner("atc-stage4", "gat", {"ppo.num_envs": 2048})
        >>> ppo.config.num_envs, ppo.env.num_actors
        (2048, 50)
    """
    config = resolve(*_with_architecture(_source(env, traffic, instances), arch), 0, settings or {})
    for name in ("curriculum", "placement"):
        if (group := getattr(config, name)) != type(group)():
            raise InputError(f"A learner has no {name}. Leave those settings out, or use train.")
    return Milestones(config, config.ppo.total_steps).learner_at(0)


@checked
def compare(
    env: EnvLike | None = None,
    archs: Sequence[ArchLike] | Mapping[str, ArchLike] | None = None,
    seeds: Sequence[int] | range = range(10),
    settings: Settings | None = None,
    directory: str | Path | None = None,
    *,
    traffic: Traffic | None = None,
    instances: Instances | None = None,
) -> Report:
    """Train as `jaxatc sweep` would, and report on all that `directory` then holds.

    Args:
        env: As for `train`, and so are `traffic` and `instances`.
        archs: Names, classes or modules, in a list or by name in a dict. By default "deepsets"
            and "gat", or the networks of your own problem.
        seeds: A verdict needs 10.
        settings: Dotted settings. A list of values is swept.
        directory: The runs are kept there, and resumed from there. By default, a temporary one.

    Returns:
        The report, which a notebook shows as a page.

    Example:
        >>> import jaxatc
        >>> short = {"ppo.total_steps": 4096, "evaluation.scenarios": 4, "evaluation.points": 1}
        >>> found = jaxatc.compare("atc-stage2", ["gat"], seeds=[0, 1], settings=short)
        >>> found.runs["seed"].tolist()
        [0, 1]
    """
    if (archs is not None and not archs) or not seeds:
        raise InputError("compare needs at least one architecture and one seed.")
    source, names = named_architectures(_source(env, traffic, instances), archs or ())
    out = Path(directory or tempfile.mkdtemp(prefix="jaxatc-"))
    runs = Experiment([source], (), names, seeds, out, settings or {}).plan()
    check(runs)
    sweep(runs, lambda *_: None)
    return report(out)


@checked
def record_run(
    directory: str | Path,
    env: EnvLike,
    name: str,
    seed: int,
    scores: pd.DataFrame,
    settings: Settings | None = None,
) -> Path:
    """Store a run of your own training loop, so that a report sets it beside ours.

    Args:
        directory: The folder that you will report on, such as the `--out` of a sweep.
        env: What the policy was tested on.
        name: Of your learner. It takes the place of an architecture's.
        seed: Of this run.
        scores: Rows of `evaluate` for this run, with a column `steps` for the decisions made by
            then, and optionally `train_s`. The row with the most steps is its result.
        settings: Those that `evaluate` was given.

    Returns:
        The run's directory.

    Example:
        >>> import tempfile, jaxatc
        >>> few, out = {"evaluation.scenarios": 4}, tempfile.mkdtemp()
        >>> scores = jaxatc.evaluate("mvp", env="atc-stage2", settings=few).assign(steps=10_000)
        >>> jaxatc.record_run(out, "atc-stage2", "mine", 0, scores, few).name
        'seed-0'
    """
    return outside.record(Path(directory), _source(env), name, seed, scores, settings or {})


@checked
def record_scores(
    directory: str | Path,
    scores: pd.DataFrame,
    runs: Mapping[str, str | Path],
    env: EnvLike | None = None,
    *,
    traffic: Traffic | None = None,
    settings: Settings | None = None,
) -> None:
    """Store further scores of trained runs, such as on other traffic, for a report to compare.

    Args:
        directory: The scores are added to the tables there, in place of any with the same label.
        scores: A row for each label, as `evaluate` gives. Labels not in `runs` are baselines.
        runs: The directory of each run, by its label. A run that failed needs no scores.
        env: What they were tested on, or else `traffic`.
        settings: Those that `evaluate` was given.

    Example:
        >>> import tempfile, jaxatc
        >>> few, out = {"evaluation.scenarios": 4}, tempfile.mkdtemp()
        >>> short = few | {"ppo.total_steps": 4096, "evaluation.points": 1}
        >>> runs = {"gat/seed-0": jaxatc.train("atc-stage2", "gat", settings=short).directory}
        >>> scores = jaxatc.evaluate("direct", runs, env="atc-stage3", settings=few)
        >>> jaxatc.record_scores(out, scores, runs, "atc-stage3", settings=few)
        >>> jaxatc.report(out).runs[["env", "flights"]].to_dict("records")
        [{'env': 'atc-stage3', 'flights': 32.0}]
    """
    source = open_source(env, traffic=traffic)
    rescoring.record(Path(directory), source, scores, runs, settings or {})


def _source(env: EnvLike | None, traffic: Any = None, instances: Any = None) -> Source:
    prefer_side_by_side()
    if env is None and traffic is None and instances is None:
        env = QUICK_START_ENV
    return open_source(env, traffic=traffic, instances=instances)


def _with_architecture(source: Source, arch: ArchLike | None) -> tuple[Source, str]:
    chosen = source.default_architectures[-1] if arch is None else arch
    source, (name,) = named_architectures(source, [chosen])
    return source, name

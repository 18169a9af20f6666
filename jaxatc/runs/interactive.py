"""Training and evaluation as single calls, for scripts and notebooks."""

import dataclasses
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.core.settings import Settings, checked
from jaxatc.core.types import Policy
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.runs.config import resolve
from jaxatc.runs.directory import CURVE, METRICS
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.policies import load_policy
from jaxatc.runs.scoring import evaluate_policies
from jaxatc.runs.sources import Source
from jaxatc.runs.sweeping import check, sweep


@dataclasses.dataclass(frozen=True)
class TrainedRun:
    policy: Policy = dataclasses.field(repr=False)  # takes the likeliest action
    metrics: pd.DataFrame = dataclasses.field(repr=False)  # a row for each update
    curve: pd.DataFrame = dataclasses.field(repr=False)  # test scores along the way
    evaluation: dict[str, Any]
    params_sha256: str
    directory: Path


@checked
def train(
    env: str = "atc-stage2",
    arch: str = "gat",
    seed: int = 0,
    settings: Settings | None = None,
    directory: str | Path | None = None,
) -> TrainedRun:
    """Train one run exactly as the sweep would, with settings such as {"ppo.num_envs": 64}.

    It is kept in `directory`, and resumed from there; by default, in a new temporary folder.
    """
    prefer_side_by_side()
    config = resolve(Source.named(env), arch, seed, settings or {})
    path = Path(directory or tempfile.mkdtemp(prefix="jaxatc-"))
    runs = [PlannedRun(config, {}, path)]
    check(runs)
    (result,), _ = sweep(runs, lambda *_: None, baselines=False)
    if result["status"] != "done":
        raise FloatingPointError(f"Training failed: {result['cause']}.")
    return TrainedRun(
        policy=load_policy(path, config.make_env()),
        metrics=pd.read_csv(path / METRICS),
        curve=pd.read_csv(path / CURVE),
        evaluation=result["evaluation"],
        params_sha256=result["params_sha256"],
        directory=path,
    )


@checked
def evaluate(
    *policies: str | Path,
    env: str | None = None,
    traffic: str | Path | None = None,
    instances: str | Path | None = None,
    settings: Settings | None = None,
    bluesky: bool = False,
) -> pd.DataFrame:
    """A row of metrics for each baseline or run directory, on `env` or on one of the files."""
    prefer_side_by_side()
    source = Source.either(env, traffic, instances)
    results = evaluate_policies(list(map(str, policies)), source, settings or {}, bluesky=bluesky)
    return pd.DataFrame(results, columns=None if results else ["policy"]).set_index("policy")

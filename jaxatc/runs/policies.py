"""Trained policies as single safetensors files, and policies by name."""

import dataclasses
import json
import logging
from pathlib import Path
from typing import Any

import flax.linen as nn
import numpy as np
import safetensors
import safetensors.numpy
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import ArrayLike

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.settings import Settings, build, checked
from jaxatc.core.types import Env, Policy, PyTree
from jaxatc.ppo import as_policy
from jaxatc.runs.config import RunConfig
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.problems import PROBLEMS, Problem
from jaxatc.runs.storage import Damaged, digest, read_json, sealed, unsealed, write_whole

log = logging.getLogger(__name__)

PRETRAINED = "pretrained"
SHIPPED = Path(__file__).parents[1] / PRETRAINED  # a policy file for each problem


@dataclasses.dataclass(frozen=True)
class Player:
    """A baseline by name, or a network. Parameters stay apart, so seeds share one program."""

    baseline: str | None = None
    network: nn.Module | None = None
    sample: bool = False

    def __call__(self, env: Env, params: PyTree, temperature: ArrayLike = 1.0) -> Policy:
        if self.network is None:
            return _problem_of(env).baselines[str(self.baseline)](env)
        return as_policy(self.network, params, sample=self.sample, temperature=temperature)


@dataclasses.dataclass(frozen=True)
class StoredPolicy:
    network: nn.Module
    params: PyTree
    env_settings: dict[str, Any]  # as in training

    def check_readable(self, name: str | Path, problem: Problem, env_config: Any) -> None:
        for key in problem.fixed_by_training(self.network.config):
            if (trained := self.env_settings[key]) != getattr(env_config, key):
                raise InputError(f"{name} needs an environment made with {key}={trained!r}.")


def save_policy(path: Path, config: RunConfig, params: PyTree) -> str:
    """Returns the digest of the parameters."""
    arrays = {name: np.asarray(leaf) for name, leaf in flatten_dict(params, sep="/").items()}
    record = {
        "problem": config.source.problem.name,
        "env_version": config.source.problem.env_class.version,
        "arch": config.arch,
        "network": dataclasses.asdict(config.network),
        "env": dataclasses.asdict(config.env),
        "params_sha256": digest(arrays),
    }
    write_whole(path, safetensors.numpy.save(arrays, {"jaxatc": json.dumps(sealed(record))}))
    return digest(arrays)


def check_network_settings(problem: Problem, values: Settings) -> None:
    if fixed := sorted(set(values) - {"backend"}):
        raise InputError(
            f"network.{fixed[0]} is fixed by training. Only network.backend can change."
        )
    build(problem.network_config, values, "network.")


def read_policy(name: str | Path, problem: Problem, network_settings: Settings) -> StoredPolicy:
    """The policy of a run directory, or in a policy file."""
    path = _policy_file(name, problem)
    try:
        with safetensors.safe_open(path, "numpy") as file:
            text = (file.metadata() or {}).get("jaxatc", "")
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
    except (safetensors.SafetensorError, ValueError, TypeError, AttributeError):
        text = ""
    record = unsealed(text, path)
    if digest(arrays) != record["params_sha256"]:
        raise Damaged(f"{path} is damaged: its parameters do not match their digest.")
    if record["problem"] != problem.name:
        raise InputError(f"{name} is a policy for {record['problem']}, not for {problem.name}.")
    if record["arch"] not in problem.architectures():
        raise InputError(
            f"{name} has the architecture {record['arch']!r:.60}, which is not registered. "
            "Name the file that defines it with --plugin."
        )
    if record["env_version"] != problem.env_class.version:
        log.warning("%s was trained on version %s of the environment.", name, record["env_version"])
    config: Any = build(
        problem.network_config, {**record["network"], **network_settings}, "network."
    )
    network = problem.make_network(record["arch"], config)
    added = unflatten_dict(dict(problem.settings_added), sep=".").get("env", {})
    return StoredPolicy(network, unflatten_dict(arrays, sep="/"), added | record["env"])


def starting_params(config: RunConfig) -> PyTree:
    """The parameters of `curriculum.start_from`, which must be those of this run's network."""
    name, problem = config.curriculum.start_from, config.source.problem
    stored = read_policy(name, problem, {"backend": config.network.backend})
    theirs = {"arch": stored.network.arch, **dataclasses.asdict(stored.network.config)}
    for key, value in {"arch": config.arch, **dataclasses.asdict(config.network)}.items():
        if theirs[key] != value:
            flag = "--arch " if key == "arch" else f"--set network.{key}="
            raise InputError(f"To start from {name}, use its network: {flag}{theirs[key]}.")
    stored.check_readable(name, problem, config.env)
    return stored.params


def _policy_file(name: str | Path, problem: Problem) -> Path:
    path = SHIPPED / f"{problem.name}.safetensors" if name == PRETRAINED else Path(name)
    if path.is_file():
        return path
    if not path.is_dir():
        nearby = [str(entry) for entry in sorted(path.parent.glob("*")) if entry.is_dir()]
        known = (
            nearby
            if len(path.parts) > 1 and nearby
            else [*problem.baselines, *problem.other_policies, "a run directory"]
        )
        raise unknown("policy", str(name), known)
    run = RunDirectory(path)
    if run.config_file.is_file():
        run.record()  # refuses a newer format
    if run.result_file.is_file() and (cause := read_json(run.result_file).get("cause")):
        raise InputError(f"{path} failed, and has no policy: {cause}.")
    # While a run is being extended, its policy is still that of the smaller budget.
    if run.policy_file.is_file() and (run.result_file.is_file() or not run.config_file.is_file()):
        return run.policy_file
    raise run.not_finished()


@checked
def load_policy(name: str | Path, env: Env, *, sample: bool = False) -> Policy:
    """A baseline by name, or the trained policy in a run directory, as `policy(key, step)`.

    A trained policy takes its likeliest action unless `sample` is set.
    """
    problem = _problem_of(env)
    if isinstance(name, str) and name in problem.baselines:
        return problem.baselines[name](env)
    if name != PRETRAINED and name in problem.other_policies:
        raise InputError(f"{name} plans whole instances. Use it through jaxatc.evaluate.")
    stored = read_policy(name, problem, {})
    stored.check_readable(name, problem, env.config)
    for key in problem.observation_settings:
        trained, given = stored.env_settings[key], getattr(env.config, key)
        if trained != given:
            log.warning("%s was trained with %s=%r, and now gets %r.", name, key, trained, given)
    return as_policy(stored.network, stored.params, sample=sample)


def _problem_of(env: Env) -> Problem:
    for problem in PROBLEMS.values():
        if isinstance(env, problem.env_class):
            return problem
    raise InputError(f"load_policy needs an environment from jaxatc.make, not {env!r}.")

"""Trained policies as single safetensors files."""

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

from jaxatc.core.errors import InputError, unknown
from jaxatc.core.settings import Settings, build, dotted, group_values
from jaxatc.core.types import PyTree
from jaxatc.core.writing import write_whole
from jaxatc.networks.layers import BESIDE
from jaxatc.networks.registry import PASSED
from jaxatc.problem.networks import make_network
from jaxatc.problem.sources import Source
from jaxatc.runs.config import RunConfig
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.storage import Damaged, digest, read_json, sealed, unsealed

log = logging.getLogger(__name__)

PRETRAINED = "pretrained"
SHIPPED = Path(__file__).parents[1] / PRETRAINED


@dataclasses.dataclass(frozen=True)
class StoredPolicy:
    arch: str
    network: nn.Module
    params: PyTree
    params_sha256: str
    trained_with: dict[str, Any]  # dotted settings, and whether the architecture `is_pooling`


def save_policy(path: Path, config: RunConfig, params: PyTree) -> str:
    """Returns the digest of the parameters."""
    arrays = {name: np.asarray(leaf) for name, leaf in flatten_dict(params, sep="/").items()}
    settings = config.settings()
    record = {
        "problem": config.source.problem.name,
        "env_version": config.source.version,
        "arch": config.arch.name,
        "arch_sha256": config.arch.sha256,
        "arch_settings": group_values(settings, "arch"),
        "action_shape": list(config.action_shape()),
        "network": group_values(settings, "network"),
        "env": group_values(settings, "env"),
    }
    return write_policy(path, record, arrays)


def write_policy(path: Path, record: dict[str, Any], arrays: dict[str, np.ndarray]) -> str:
    """Returns the digest of the parameters, which it adds to the record."""
    record = record | {"params_sha256": digest(arrays)}
    write_whole(path, safetensors.numpy.save(arrays, {"jaxatc": json.dumps(sealed(record))}))
    return record["params_sha256"]


def read_policy(name: str | Path, source: Source, network_settings: Settings) -> StoredPolicy:
    """The policy of a run directory, or in a policy file."""
    path, problem = _policy_file(name, source), source.problem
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
    if (arch := source.architectures.get(record["arch"])) is None:
        raise InputError(
            f"{name} has the architecture {record['arch']!r:.60}, which is not registered. "
            "Name the file that defines it with --plugin."
        )
    if (passed := PASSED.get(arch.name)) and passed.sha256 == record.get("arch_sha256"):
        arch = passed
    if record.get("arch_sha256", arch.sha256) != arch.sha256:
        raise InputError(
            f"{name} was trained with other code under the name {arch.name}. "
            "Register the class as it was then."
        )
    if record["env_version"] != source.version:
        log.warning("%s was trained on version %s of the environment.", name, record["env_version"])
    arch = arch.configured(record.get("arch_settings", {}))
    groups = {"env": record["env"], "network": {**record["network"], **network_settings}}
    stored = {f"{g}.{k}": v for g, values in groups.items() for k, v in values.items()}
    trained_with = problem.upgraded(stored) | dotted({"arch": arch.settings})
    config: Any = build(problem.network_config, group_values(trained_with, "network"), "network.")
    return StoredPolicy(
        arch.name,
        make_network(problem, arch, config, record.get("action_shape", ()), trained_with),
        unflatten_dict(arrays, sep="/"),
        record["params_sha256"],
        trained_with | {"is_pooling": arch.is_pooling},
    )


def starting_policy(config: RunConfig) -> StoredPolicy:
    """That of `curriculum.start_from`, which must have this run's network."""
    name, source = config.curriculum.start_from, config.source
    features = source.problem.feature_settings
    if name == PRETRAINED and not all(getattr(source.config, key) for key in features):
        name = source.problem.plain_pretrained  # as in the runs of the release that shipped it
    stored = read_policy(name, source, {})
    if stored.arch != config.arch.name:
        raise InputError(f"To start from {name}, use its network: --arch {stored.arch}.")
    for key, value in config.settings().items():
        shapes_it = key.startswith(("arch.", "network.")) and key != "network.backend"
        if shapes_it and (theirs := stored.trained_with[key]) != value:
            raise InputError(f"To start from {name}, use its network: --set {key}={theirs}.")
    source.problem.check_readable(name, stored.trained_with, source.config)
    return stored


def inherited_settings(source: Source, values: Settings, run: RunDirectory) -> dict[str, Any]:
    """The `feature_settings` of the policy that a run starts from. Its faults are told later."""
    name, keys = values.get("curriculum.start_from"), source.problem.feature_settings
    if not (name and keys):
        return {}
    try:
        trained_with = read_policy(str(name), source, {}).trained_with
    except InputError:  # a run that has begun can do without it
        trained_with = run.record()["settings"] if run.config_file.is_file() else {}
    return {f"env.{key}": True for key in keys if trained_with.get(f"env.{key}")}


def carried_over(stored: PyTree, fresh: PyTree) -> PyTree:
    """The stored parameters that `fresh` has too. A central critic may be in either alone."""
    kept = flatten_dict(stored, sep="/")

    def start(name: str, own: Any) -> Any:
        # An input that the stored policy never had changes nothing at first.
        return kept.get(name, 0 * own if name.endswith(BESIDE) else own)

    named = flatten_dict(fresh, sep="/")
    return unflatten_dict({name: start(name, own) for name, own in named.items()}, sep="/")


def _policy_file(name: str | Path, source: Source) -> Path:
    problem = source.problem
    stems = {PRETRAINED: problem.name} | {own: f"{problem.name}-{own}" for own in problem.shipped}
    path = SHIPPED / f"{stems[str(name)]}.safetensors" if name in stems else Path(name)
    if name == PRETRAINED and not path.is_file():
        raise InputError(f"No policy is shipped for {source.name}. Give a run directory.")
    if path.is_file():
        return path
    if not path.is_dir():
        nearby = [str(entry) for entry in sorted(path.parent.glob("*")) if entry.is_dir()]
        known = (
            nearby
            if len(path.parts) > 1 and nearby
            else [*source.baselines, *stems, *problem.other_policies, "a run directory"]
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

"""What the public functions take in place of a name, and how each gets one."""

import collections
import os
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import flax.linen as nn
import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.types import Env
from jaxatc.networks.registry import PASSED, keep
from jaxatc.problem.sources import Source
from jaxatc.runs.candidates import NamedPolicy
from jaxatc.runs.interactive import TrainedRun

EnvLike = str | Env
Traffic = str | Path | pd.DataFrame | Sequence[str | Path]
Instances = str | Path | pd.DataFrame | dict | list
ArchLike = str | type[nn.Module] | nn.Module
OnePolicy = str | Path | TrainedRun | Callable
PolicyLike = OnePolicy | Mapping[str, OnePolicy]


def named_policies(policies: Sequence[PolicyLike]) -> list[NamedPolicy]:
    """A function goes by its own name, which is numbered if another has it too."""
    named: list[NamedPolicy] = []
    uses: collections.Counter[str] = collections.Counter()
    for given in policies:
        for label, policy in given.items() if isinstance(given, Mapping) else [(None, given)]:
            policy = policy.directory if isinstance(policy, TrainedRun) else policy
            policy = os.fspath(policy) if isinstance(policy, Path) else policy
            if label is None and not isinstance(policy, str):
                name = getattr(policy, "__name__", "policy").strip("<>")
                label = f"{name} {uses[name] + 1}" if uses[name] else name
                uses[name] += 1
            named.append((label or str(policy), policy))
            uses[named[-1][0]] = uses[named[-1][0]] or 1
    return named


def named_architectures(
    source: Source, archs: Sequence[ArchLike] | Mapping[str, Any]
) -> tuple[Source, list[str]]:
    """The source with these among its own. A class or module goes by its name, in lower case."""
    if isinstance(archs, Mapping):
        named = dict(archs)
    else:
        named = {_name_of(arch): arch for arch in archs}
        if any(named[_name_of(arch)] != arch for arch in archs):
            raise InputError('Two of archs have one name. Give them as {"small": a, "large": b}.')
    for name, arch in named.items():
        if not isinstance(arch, str):
            source = source.with_architectures({name: keep(name, arch, PASSED)})
        elif name != arch:
            raise InputError(f"archs cannot rename {arch}. Write {{{arch!r}: {arch!r}}}.")
    return source, list(named)


def _name_of(arch: ArchLike) -> str:
    if isinstance(arch, str):
        return arch
    name = (arch if isinstance(arch, type) else type(arch)).__name__.strip("_")
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "-", name).lower()

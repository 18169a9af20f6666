"""Architectures by name: a pooling or a whole network, with its settings."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import flax.linen as nn

from jaxatc.core import programs
from jaxatc.core.errors import InputError, check_name
from jaxatc.core.fingerprint import fingerprint
from jaxatc.core.settings import as_tuples, build, group_of
from jaxatc.networks import pooling as poolings
from jaxatc.networks.graphs import Neighbourhood
from jaxatc.networks.pooling import Pooled, Pooling
from jaxatc.networks.transformer import Transformer

Network = type[nn.Module] | nn.Module


@dataclasses.dataclass(frozen=True)
class Architecture:
    name: str
    module: type[nn.Module]
    group: type = dataclasses.field(compare=False)  # of its `arch.` settings
    fixed: Mapping[str, Any] = dataclasses.field(compare=False)  # its other fields
    sha256: str | None  # of a user's code
    settings: Any = None  # the filled group

    @classmethod
    def of(cls, name: str, network: Network, *, built_in: bool = False) -> "Architecture":
        """Of a class, or of an instance, whose fields are then the defaults."""
        module = network if isinstance(network, type) else type(network)
        if not issubclass(module, nn.Module):
            raise InputError(
                f"For {name}, give a subclass of jaxatc.networks.Pooling, or a flax module."
            )
        supplied = ["parent", "name", "action_shape"]
        supplied += ["width", "edge_features"] * issubclass(module, Pooling)
        fields = [f.name for f in dataclasses.fields(module) if f.init and f.name not in supplied]
        given = {} if network is module else {field: getattr(network, field) for field in fields}
        group = group_of(module, given, supplied)
        swept = {field.name for field in dataclasses.fields(group)}
        fixed = {field: as_tuples(value) for field, value in given.items() if field not in swept}
        sha256 = None if built_in else fingerprint(module, *sorted(fixed.items()))
        return cls(name, module, group, fixed, sha256)

    @property
    def is_pooling(self) -> bool:
        return issubclass(self.module, Pooling)

    def configured(self, values: Mapping[str, Any]) -> "Architecture":
        return dataclasses.replace(self, settings=build(self.group, values, "arch."))

    def build(self, **supplied: Any) -> Any:
        """The module, given those of `supplied` that it has a field for."""
        wanted = {field.name for field in dataclasses.fields(self.module)}
        settings = vars(self.settings or build(self.group, {}, "arch."))
        return self.module(
            **self.fixed, **settings, **{k: v for k, v in supplied.items() if k in wanted}
        )

    def pool(self, around: Neighbourhood, backend: str) -> Pooled:
        """Call it in a compact method."""
        sizes = {"width": around.own.shape[-1], "edge_features": around.edges.shape[-1]}
        pooling = self.build(**sizes, name="pooling")
        pooled = pooling.with_jraph(around) if backend == "jraph" else pooling.dense(around)
        if pooled.shape[:-1] != around.own.shape[:-1]:
            raise InputError(
                f"The pooling {self.name} gives the shape {pooled.shape}. "
                f"Give one vector for each observer, {around.own.shape}."
            )
        return pooled


BUILT_IN = {
    name: Architecture.of(name, module, built_in=True)
    for name, module in {
        "deepsets": poolings.Mean,
        "gat": poolings.AdditiveAttention,
        "gcn": poolings.Convolution,
        "deepsets-max": poolings.Max,
        "gatv2": poolings.DynamicAttention,
        "deepsets-sum": poolings.Sum,
        "transformer": Transformer,
    }.items()
}
FLATTEN = "flatten"
REGISTERED: dict[str, Architecture] = {}
# Classes that a call was given in place of a name, kept so that their runs can be opened.
PASSED: dict[str, Architecture] = {}


def register(name: str, pooling: Network) -> None:
    """Make your own class an architecture of this process.

    Each field of the class that holds a plain value becomes a setting, `arch.<field>`. A run
    stores those and a digest of the code, and is refused under a changed class.

    Args:
        name: Lower-case letters, digits, - and _.
        pooling: A subclass of `Pooling`, which takes its place in the built-in networks. Or a
            whole network: an `ActorCritic`, or a flax module that maps a batch of observations
            to logits and values. A field `action_shape` is given (kinds, choices).

    Example:
        >>> import jaxatc
        >>> class Scaled(jaxatc.networks.Pooling):
        ...     factor: float = 1.0
        ...     def dense(self, around):
        ...         return self.factor * (around.neighbours * around.present[..., None]).sum(1)
        >>> jaxatc.networks.register("scaled", Scaled)
        >>> ppo = jaxatc.learner("atc-stage3", "scaled", {"arch.factor": 0.1})
    """
    keep(name, pooling, REGISTERED)


def keep(name: str, network: Network, known: dict[str, Architecture]) -> Architecture:
    check_name(name, "register")
    if name in (*BUILT_IN, FLATTEN):
        raise InputError(f"{name} is built in. Choose another name.")
    architecture = Architecture.of(name, network)
    if any(e.get(name, architecture).sha256 != architecture.sha256 for e in (REGISTERED, PASSED)):
        programs.forget_all()  # the same class may now read other globals
    known[name] = architecture
    return architecture

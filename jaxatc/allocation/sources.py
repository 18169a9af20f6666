"""A user's instances as a source, to plan or to train on."""

import dataclasses
import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import PRNGKeyArray

from jaxatc.allocation.config import AllocationConfig
from jaxatc.allocation.env import AllocationEnv
from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.instance import Instance, constraints_of
from jaxatc.allocation.orders import ORDERS
from jaxatc.allocation.padding import Size, centred, pad, with_rounding_slack
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Integer, Settings, settings
from jaxatc.core.types import Env
from jaxatc.problem.problem import Problem
from jaxatc.problem.sources import Source, stem_of

GENERATED_TIME_UNIT = 5.1  # a trip across the unit square at 0.2, and half the longest task
MAX_TRAINING_NUMBERS = 50_000_000


@settings
class InstancesConfig(AllocationConfig):
    skills: Integer = 4  # a file may hold more than the generator draws


def make_env(**settings: Any) -> AllocationEnv:
    config = AllocationConfig(**settings)
    return ORDERS[config.order](config)


@dataclasses.dataclass(frozen=True, kw_only=True)
class InstanceSource(Source):
    """Its `env.agents` and `env.tasks` are those of its largest instances."""

    instances: Sequence[NamedInstance] = dataclasses.field(compare=False, repr=False)

    @classmethod
    def read(cls, problem: Problem, data: Any) -> "InstanceSource":
        from jaxatc.allocation.files.reading import read_instances  # pandas is slow to import

        return cls.of(problem, read_instances(data), data)

    @classmethod
    def of(
        cls, problem: Problem, instances: Sequence[NamedInstance], data: Any
    ) -> "InstanceSource":
        agents, tasks, skills = np.max([Size.of(named.instance) for named in instances], 0).tolist()
        numbers = [[leaf.tolist() for leaf in jax.tree.leaves(n.instance)] for n in instances]
        return cls(
            name=f"{problem.data_kind}-{stem_of(data)}",
            problem=problem,
            make=make_env,
            config=InstancesConfig(agents=agents, tasks=tasks, skills=skills),
            sha256=hashlib.sha256(repr(numbers).encode()).hexdigest(),
            path=data if isinstance(data, Path) else None,
            instances=instances,
        )

    def configured(self, chosen: Mapping[str, Settings]) -> Self:
        found = super().configured(chosen)
        view = {key: getattr(self.config, key) for key in self.problem.observation_settings}
        if dataclasses.replace(found.config, **view) != self.config:
            raise InputError("The env settings apply to --env allocation, not to --instances FILE.")
        return found

    @property
    def version(self) -> int:
        return AllocationEnv.version  # planning needs no environment that holds them all

    @property
    def listed(self) -> int:
        return len(self.instances)

    def build(self) -> Env:
        size = Size(self.config.agents, self.config.tasks, self.config.skills)
        links = size.tasks**2 // 4 * any(named.instance.constraints for named in self.instances)
        numbers = (size.agents + size.tasks) * (size.skills + 3) + links
        if len(self.instances) * numbers > MAX_TRAINING_NUMBERS:
            raise InputError(f"{self.title} is too large to train on, padded to {size}. Split it.")
        # As the planner does, which moves no coordinates for a policy of fixed size.
        moved = [
            n.instance if self.config.order == "agent-first" else centred(n.instance)
            for n in self.instances
        ]
        if any(instance.constraints for instance in moved):
            moved = [each._replace(constraints=constraints_of(each)) for each in moved]
        padded = (pad(with_rounding_slack(instance), size) for instance in moved)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *padded)

        def draw(key: PRNGKeyArray) -> Instance:
            index = jax.random.randint(key, (), 0, len(moved))
            return jax.tree.map(lambda leaf: jnp.asarray(leaf)[index], stacked)

        time_unit = float(jax.jit(jax.vmap(Instance.time_unit))(stacked).mean())
        return ORDERS[self.config.order](self.config, draw, time_unit / GENERATED_TIME_UNIT)

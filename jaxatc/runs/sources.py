"""Where scenarios come from: a named generator, or a user's recording or instances."""

import dataclasses
import functools
import hashlib
import logging
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.readers import read_instances
from jaxatc.atc.files.recording import Recording
from jaxatc.atc.files.scenarios import peak_airborne, to_scenario
from jaxatc.atc.files.traffic import Flight
from jaxatc.core.errors import InputError
from jaxatc.core.types import Env
from jaxatc.problem.registry import make
from jaxatc.runs.problems import (
    ALLOCATION,
    ATC,
    RECORDING_BUDGET,
    RECORDING_PREFIX,
    Budget,
    Problem,
    problem_of,
)

log = logging.getLogger(__name__)

# Detours and held entries keep more aircraft in the sector than the plans do.
SLOT_MARGIN, SPARE_SLOTS = 1.25, 4


@dataclasses.dataclass(frozen=True)
class Source:
    name: str
    problem: Problem
    budget: Budget
    sha256: str | None = None  # of a recording, which stands for it in comparisons
    recording: Recording | None = dataclasses.field(default=None, compare=False, repr=False)
    path: Path | None = dataclasses.field(default=None, compare=False)
    instances: Sequence[NamedInstance] = dataclasses.field(default=(), compare=False, repr=False)

    @classmethod
    def named(cls, name: str) -> "Source":
        problem = problem_of(name)
        return cls(name, problem, problem.budgets[name])

    @classmethod
    def recorded(cls, path: Path) -> "Source":
        recording = Recording(path)
        traffic = recording.traffic()
        if traffic.skipped:
            count = len(traffic.skipped)
            log.warning(
                "%s: skipped %d rows, commands or flights; `jaxatc inspect` says why.", path, count
            )
        # Of the flights, not the bytes, so that saving the file another way changes nothing.
        sha256 = hashlib.sha256(repr(list(map(_essence, traffic.flights))).encode()).hexdigest()
        stem = re.sub(r"[^\w-]+", "_", path.name.split(".")[0])
        return cls(RECORDING_PREFIX + stem, ATC, RECORDING_BUDGET, sha256, recording, path)

    @classmethod
    def either(
        cls, env: str | None, traffic: str | Path | None, instances: str | Path | None = None
    ) -> "Source":
        if [env, traffic, instances].count(None) != 2:
            raise InputError("Give either an environment, a traffic file or a file of instances.")
        if instances is not None:
            path, source = Path(instances), cls.named(ALLOCATION.name)
            found = read_instances(path)
            return dataclasses.replace(source, name=path.name, path=path, instances=found)
        return cls.named(str(env)) if traffic is None else cls.recorded(Path(traffic))


def _essence(f: Flight) -> tuple:
    """Rounded, since the last bits of what was worked out may differ between machines."""
    values = (
        f.time_s,
        f.lat,
        f.lon,
        f.alt_ft,
        f.hdg_deg,
        f.tas_kt,
        f.exit_alt_ft,
        *sum(f.path, ()),
    )
    return f.callsign, *(round(1e4 * value) for value in values)


@functools.lru_cache(maxsize=32)
def make_env(source: Source, config: Any, traffic: TrafficConfig, slot_factor: int = 1) -> Env:
    """Equal arguments give the same object, so programs compiled for it can be shared."""
    if source.recording is None:
        return make(source.name, **dataclasses.asdict(config))
    if config.sectors > 1:
        raise InputError("env.sectors applies to generated traffic, not to --traffic FILE.")
    flights = source.recording.traffic(traffic)
    try:
        scenario = to_scenario(flights, traffic)
    except InputError as error:
        raise InputError(f"{source.path}: {error}") from None
    slots = slot_factor * math.ceil(SLOT_MARGIN * peak_airborne(scenario) + SPARE_SLOTS)
    return AtcEnv(lambda key: scenario, min(slots, len(scenario.entry_time_s)), config)

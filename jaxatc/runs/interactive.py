"""What `jaxatc.train` returns."""

import dataclasses
from pathlib import Path
from typing import Any

import pandas as pd

from jaxatc.core.types import AnyPolicy


@dataclasses.dataclass(frozen=True)
class TrainedRun:
    """What `train` returns. `evaluate`, `replay` and `fly` take it as a policy.

    Attributes:
        policy: Takes the likeliest action.
        metrics: A row for each update.
        curve: Test scores along the way.
        evaluation: The final test scores.
        params_sha256: The digest of the parameters, which a repeated run has too.
        directory: Where it is stored.
    """

    policy: AnyPolicy = dataclasses.field(repr=False)
    metrics: pd.DataFrame = dataclasses.field(repr=False)
    curve: pd.DataFrame = dataclasses.field(repr=False)
    evaluation: dict[str, Any]
    params_sha256: str
    directory: Path

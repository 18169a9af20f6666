"""How a problem's figures are named, shown and compared."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

RETURN = "mean_return"

Result = Mapping[str, Any]  # one policy's figures, as in the JSON of `jaxatc evaluate`


class Metric(NamedTuple):
    """How a report treats one figure of a run.

    Attributes:
        label: Its heading in tables and figures.
        decimals: How many are shown.
        higher_is_better: Which of two architectures wins.
        margin: A difference below this is no difference. By default, 2% of the median.
        bounds: Intervals are cut to these.
        compared: Whether it gets a verdict when no plan names the metrics.

    Example:
        >>> import jaxatc
        >>> steps = jaxatc.Metric("Steps taken", decimals=1, higher_is_better=False)
        >>> metrics = {"steps": steps}  # for register_env, by the names in Env.totals
    """

    label: str
    decimals: int = 2
    higher_is_better: bool = True
    margin: float | None = None
    bounds: tuple[float, float] = (-math.inf, math.inf)
    compared: bool = True


class Column(NamedTuple):
    """Of the table that ends `evaluate` and `sweep`. A value of None is an empty cell."""

    heading: str
    spec: str
    value: Callable[[Result], float | None]


class Listing(NamedTuple):
    """A table for the terminal."""

    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[Any]]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def mean_name(total: str) -> str:
    """The name under which a user's total is reported."""
    return f"mean_{total}"

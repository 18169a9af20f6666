"""An environment of a user's own scenarios."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.env import AtcEnv
from jaxatc.atc.generators.listed import Listed, slots_for
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.scenario import Scenario
from jaxatc.core.errors import InputError, check_name, require_arguments, unknown
from jaxatc.core.settings import build, checked

# Up to here every flight has a slot of its own, so none can be kept waiting for one.
MOST_FLIGHTS_UNSHARED = 100


@checked
def airspace(
    scenarios: Any,
    *,
    rewards: Mapping[str, Callable] | None = None,
    metrics: Mapping[str, Callable] | None = None,
    **settings: Any,
) -> AtcEnv:
    """Make an environment of your own scenarios, reward terms and metrics.

    Args:
        scenarios: A `Scenario`; a list of them, of any sizes; a jittable function from a key to
            one; or the name of a stage. Training draws from a list at random, and `evaluate`
            and `fly` take each scenario of it once.
        rewards: Functions from `Aircraft` to a number for each, by name. They are added to the
            reward at each step, so a cost is negative. A built-in cost is a setting.
        metrics: Such functions too. Each is summed over a flight's steps, and its mean over the
            flights is reported as `mean_<name>`.
        **settings: The `env.` settings, without that prefix.

    Returns:
        An `Env` that every tool takes in place of a name.

    Example:
        >>> import jaxatc
        >>> env = jaxatc.airspace(
        ...     [jaxatc.Scenario.circle(6), jaxatc.Scenario.crossing(30)],
        ...     rewards={"low": lambda aircraft: -1.0 * (aircraft.alt_ft < 35_000)},
        ...     instruction_cost=3,
        ... )
        >>> env.num_actors, env.listed_scenarios
        (6, 2)
    """
    config, rewards, metrics = build(AtcConfig, settings), dict(rewards or {}), dict(metrics or {})
    for name in (*rewards, *metrics):
        check_name(name, "name a reward term or metric")
    if isinstance(scenarios, str):
        if scenarios not in STAGES:
            raise unknown("stage", scenarios, STAGES)
        env = AtcEnv(*STAGES[scenarios], config, rewards, metrics)
    else:
        generate, slots = _drawn(scenarios) if callable(scenarios) else _listed(scenarios)
        env = AtcEnv(generate, slots, config, rewards, metrics, in_entry_order=False)
    jax.eval_shape(lambda: env.reset(jax.random.key(0)))  # so that a mistake shows here
    return env


def _drawn(generate: Callable[..., Any]) -> tuple[Callable[..., Scenario], int]:
    require_arguments("airspace: scenarios", generate, "key")
    example = generate(jax.random.key(0))  # with real values, whose units can be checked
    if not isinstance(example, Scenario):
        raise InputError(f"airspace: scenarios gives {type(example).__name__}, not a Scenario.")
    try:
        jax.eval_shape(generate, jax.random.key(0))
    except jax.errors.JAXTypeError as error:
        raise InputError(
            "airspace: scenarios cannot be compiled. Write it with jax.random and jax.numpy, "
            "or give a list of scenarios."
        ) from error
    return generate, len(example.entry_time_s)


def _listed(scenarios: Any) -> tuple[Listed, int]:
    found = [scenarios] if isinstance(scenarios, Scenario) else scenarios
    if (
        not isinstance(found, Sequence)
        or not found
        or not all(isinstance(s, Scenario) for s in found)
    ):
        raise InputError(
            "airspace: scenarios should be a Scenario, a list of them, or a function of a key."
        )
    if any(np.ndim(scenario.floor_ft) for scenario in found):
        raise InputError("airspace: scenarios holds a batch. Give a list, or the function itself.")
    flights = max(len(scenario.entry_time_s) for scenario in found)
    needed = (slots_for(scenario) for scenario in found if flights > MOST_FLIGHTS_UNSHARED)
    return Listed.of(found), max([min(flights, MOST_FLIGHTS_UNSHARED), *needed])

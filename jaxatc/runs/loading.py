"""A stored policy as a function, for an environment that a user made."""

import logging
from pathlib import Path

from jaxtyping import PRNGKeyArray

from jaxatc.core.actor_critic import as_policy, with_prepared_steps
from jaxatc.core.errors import InputError
from jaxatc.core.settings import amend
from jaxatc.core.types import Action, AnyPolicy, Env, TimeStep
from jaxatc.problem.networks import check_network
from jaxatc.problem.sources import Source
from jaxatc.runs.policies import PRETRAINED, read_policy

log = logging.getLogger(__name__)


def playable(name: str | Path, source: Source, env: Env, sample: bool) -> AnyPolicy:
    """Features that it was trained with, and that `env` leaves out, it works out for itself."""
    problem, stored = source.problem, read_policy(name, source, {})
    trained = {key: stored.trained_with[f"env.{key}"] for key in problem.observation_settings}
    # A whole network may read the observation in any way, so it must get just what it had.
    features = problem.feature_settings if stored.trained_with["is_pooling"] else ()
    added = {key: trained[key] for key in features if trained[key]}
    as_given = {f"env.{key}": getattr(source.config, key) for key in added}
    problem.check_readable(name, {**stored.trained_with, **as_given}, source.config)
    config = amend(source.config, added) if added else source.config
    if not stored.trained_with["is_pooling"]:
        check_network(name, stored.network, stored.params, env)
    for key, value in trained.items():
        if value != (given := getattr(config, key)):
            log.warning("%s was trained with %s=%r, and now gets %r.", name, key, value, given)
    policy = as_policy(stored.network, stored.params, sample=sample)
    if not added:
        return policy
    lacking = f"{name} needs the step's `situation`, which only the environment's own steps have."

    def prepare(step: TimeStep) -> TimeStep:
        if (prepared := problem.with_features(step, config)) is None:
            raise InputError(lacking)
        return prepared

    if name != PRETRAINED:
        return with_prepared_steps(policy, prepare)

    def pretrained(key: PRNGKeyArray, step: TimeStep) -> Action:
        if (prepared := problem.with_features(step, config)) is not None:
            return policy(key, prepared)  # type: ignore[call-arg,return-value]
        log.warning("%s %s plays in its place.", lacking, problem.plain_pretrained)
        return playable(problem.plain_pretrained, source, env, sample)(key, step)  # type: ignore[call-arg,return-value]

    return pretrained

"""Controllers that learn nothing."""

from typing import Any

from jaxtyping import PRNGKeyArray

from jaxatc.atc.controllers.lookahead import Lookahead
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.observing.observation import OWN_FEATURES
from jaxatc.atc.rules.clearances import back_to_plan
from jaxatc.core.types import Action, TimeStep


def direct(key: PRNGKeyArray, step: TimeStep) -> Action:
    """Fly the plan, level changes included, and ignore all traffic."""
    own = dict(zip(OWN_FEATURES, step.observation.own.T, strict=True))
    return back_to_plan(own["cleared_turn"], own["cleared_speed"], own["exit_level_above"])


def mvp(key: PRNGKeyArray, step: TimeStep) -> Any:
    """The resolver sees all the traffic and is not bound to choices, so `step` runs it."""
    return Mvp()


def lookahead(key: PRNGKeyArray, step: TimeStep) -> Any:
    """Its aircraft decide in turn, so `step` runs it too."""
    return Lookahead()

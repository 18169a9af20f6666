from jaxatc.atc.controllers.lookahead import Lookahead
from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.observing.foresight import FORESIGHT_FEATURES, NEIGHBOUR_FORESIGHT_FEATURES
from jaxatc.atc.observing.observation import NEIGHBOUR_FEATURES, OWN_FEATURES
from jaxatc.atc.observing.ranges import AREA_FEATURES
from jaxatc.atc.rules.separation import predict_conflicts
from jaxatc.envs.atc import observation, separation  # noqa: F401

__all__ = [
    "AREA_FEATURES",
    "FORESIGHT_FEATURES",
    "NEIGHBOUR_FEATURES",
    "NEIGHBOUR_FORESIGHT_FEATURES",
    "OWN_FEATURES",
    "Lookahead",
    "Mvp",
    "predict_conflicts",
]

from jaxatc.atc.controllers.mvp import Mvp
from jaxatc.atc.observing.observation import NEIGHBOUR_FEATURES, OWN_FEATURES
from jaxatc.atc.rules.separation import predict_conflicts
from jaxatc.envs.atc import observation, separation  # noqa: F401

__all__ = ["NEIGHBOUR_FEATURES", "OWN_FEATURES", "Mvp", "predict_conflicts"]

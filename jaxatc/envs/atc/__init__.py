"""En-route air-traffic control. `env.AtcEnv.step` is the table of contents."""

from jaxatc.envs.atc.observation import NEIGHBOUR_FEATURES, OWN_FEATURES
from jaxatc.envs.atc.separation import predict_conflicts

__all__ = ["NEIGHBOUR_FEATURES", "OWN_FEATURES", "predict_conflicts"]

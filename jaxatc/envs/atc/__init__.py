"""En-route air-traffic control. `env.AtcEnv.step` is the table of contents."""

from jaxatc.envs.atc.config import AtcConfig
from jaxatc.envs.atc.env import AtcEnv
from jaxatc.envs.atc.scenario import Scenario
from jaxatc.envs.atc.separation import predict_conflicts

__all__ = ["AtcConfig", "AtcEnv", "Scenario", "predict_conflicts"]

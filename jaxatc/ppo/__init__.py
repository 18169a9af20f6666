"""Proximal policy optimisation with shared parameters. Start at `trainer.Ppo.iterate`."""

from jaxatc.core.actor_critic import ActorCritic, as_policy
from jaxatc.ppo.config import PpoConfig
from jaxatc.ppo.trainer import Ppo

__all__ = ["ActorCritic", "Ppo", "PpoConfig", "as_policy"]

"""Actor-critics. Each maps a batch of actors' observations to logits and values."""

from jaxatc.networks.atc import AtcNetwork
from jaxatc.networks.config import NetworkConfig

__all__ = ["AtcNetwork", "NetworkConfig"]

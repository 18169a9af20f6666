"""Air-traffic control and PPO in JAX."""

from jaxatc.envs.registry import make

__all__ = ["make"]

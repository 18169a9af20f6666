"""Air-traffic control and PPO in JAX."""

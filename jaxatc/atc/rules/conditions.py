"""The wind, the radar and the pilots of one episode."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules.geometry import Vector


class Conditions(NamedTuple):
    wind_kt: Vector
    noise_nm: Float[Array, ""]
    delay_steps: Int[Array, ""]
    ignoring_share: Float[Array, ""]

    @classmethod
    def draw(cls, key: PRNGKeyArray, config: AtcConfig) -> "Conditions":
        wind_deg = 360 * jax.random.uniform(key) if config.wind_kt else jnp.zeros(())
        shares = jnp.ones(4)
        if config.vary_conditions:  # each is absent from half of the episodes
            shares = jax.random.uniform(jax.random.fold_in(key, 1), (4,), minval=-1).clip(0)
        return cls(
            wind_kt=Vector.towards(wind_deg) * (config.wind_kt * shares[0]),
            noise_nm=config.position_noise_nm * shares[1],
            delay_steps=jnp.ceil(config.delay_steps * shares[2]).astype(jnp.int32),
            ignoring_share=config.ignoring_share * shares[3],
        )

"""Where a flight is bound, and how far it has to go."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Shaped

from jaxatc.atc.rules.geometry import Vector

PerFlight = Float[Array, " flights"]


class Route(NamedTuple):
    waypoints_nm: Vector  # [flights, waypoints]
    beyond_nm: Float[Array, "flights waypoints"]  # from each waypoint to the exit
    leg: Int[Array, " flights"]  # the waypoint being flown to

    @classmethod
    def through(cls, waypoints_nm: Float[Array, "flights waypoints 2"]) -> "Route":
        legs_nm = Vector.from_array(jnp.diff(waypoints_nm, axis=1, append=waypoints_nm[:, -1:]))
        beyond_nm = jax.lax.cumsum(legs_nm.length(), axis=1, reverse=True)
        first = jnp.zeros(len(waypoints_nm), jnp.int32)
        return cls(Vector.from_array(waypoints_nm), beyond_nm, first)

    def on_leg(
        self, values: Shaped[Array, "flights waypoints ..."]
    ) -> Shaped[Array, "flights ..."]:
        if values.shape[1] == 1:  # spares generated traffic a gather
            return values[:, 0]
        leg = self.leg.reshape(-1, *(1,) * (values.ndim - 1))
        return jnp.take_along_axis(values, leg, axis=1)[:, 0]

    def next_waypoint_nm(self) -> Vector:
        return jax.tree.map(self.on_leg, self.waypoints_nm)

    def distance_to_go_nm(self, position_nm: Vector) -> PerFlight:
        return (self.next_waypoint_nm() - position_nm).length() + self.on_leg(self.beyond_nm)

    def advance(
        self,
        position_nm: Vector,
        reach_nm: Float[Array, " flights"] | Float[Array, "flights waypoints"],
    ) -> tuple["Route", Bool[Array, " flights"]]:
        """Move on past every waypoint within `reach_nm`, and say who is at the exit."""
        here_nm = jax.tree.map(lambda leaf: leaf[:, None], position_nm)
        in_reach = (self.waypoints_nm - here_nm).length() <= reach_nm.reshape(len(reach_nm), -1)
        index = jnp.arange(in_reach.shape[1])
        ahead = (index >= self.leg[:, None]) & ~in_reach
        return self._replace(leg=jnp.where(ahead, index, index[-1]).min(1)), ~ahead.any(1)

"""What will happen if everyone keeps to the present clearance."""

import jax.numpy as jnp

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.rules.clearances import Clearance
from jaxatc.atc.rules.fleet import Fleet, PerAircraft
from jaxatc.atc.rules.geometry import Scalars, Vector
from jaxatc.atc.rules.motion import ground_velocity_kt
from jaxatc.atc.rules.separation import Intent, urgency

# A threat is a conflict predicted this far ahead, within this multiple of the minimum: 6.5 NM.
THREAT_MARGIN = 1.3
THREAT_LOOKAHEAD_S = 150.0
# Being off the exit level starts to matter when less than this much time is spare.
LEVEL_WARNING_S = 240.0


def intent_under(clearance: Clearance, fleet: Fleet, wind_kt: Vector) -> Intent:
    targets = fleet.targets(clearance, wind_kt)
    return Intent(
        position_nm=fleet.body.position_nm,
        velocity_kt=ground_velocity_kt(targets.heading_deg, targets.speed_kt, wind_kt),
        altitude_ft=fleet.body.altitude_ft,
        level_ft=clearance.level_ft,
        ends_in_s=fleet.time_to_go_s(),
        vertical_ft_per_s=targets.vertical_ft_per_s,
    )


def threat(
    own: Intent, other: Intent, config: AtcConfig, lookahead_s: float = THREAT_LOOKAHEAD_S
) -> Scalars:
    """The urgency of a predicted conflict, or 0."""
    return urgency(own, other, THREAT_MARGIN * config.minimum_nm, lookahead_s, config.los_height_ft)


def level_urgency(fleet: Fleet) -> PerAircraft:
    """0 with time in hand, up to 1 when the exit level can only just be reached."""
    off_ft = jnp.abs(fleet.exit_level_ft - fleet.body.altitude_ft)
    needed_s = off_ft / fleet.vertical_ft_per_s(fleet.exit_level_ft)
    return jnp.clip(1 - (fleet.time_to_go_s() - needed_s) / LEVEL_WARNING_S, 0, 1)

"""Settings of recorded traffic: the `traffic.` keys."""

from jaxatc.settings import Positive, settings


@settings
class TrafficConfig:
    density: Positive = 1.0  # 1 is as recorded, and 2 halves all entry times

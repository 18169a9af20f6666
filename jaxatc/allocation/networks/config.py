"""The `network.` settings of allocation."""

from typing import Literal

from jaxatc.allocation.config import Order
from jaxatc.core.settings import settings
from jaxatc.networks.config import PoolingNetworkConfig


@settings
class AllocationNetworkConfig(PoolingNetworkConfig):
    # The first four are the Legacy GAT's, whose graph layers have fixed widths. `flat` is their
    # MLP with no graph.
    readout: Literal["pooled", "gat", "cat", "gated", "flat", "pointer"] = "pointer"

    @property
    def order(self) -> Order:
        return "task-first" if self.readout == "pointer" else "agent-first"

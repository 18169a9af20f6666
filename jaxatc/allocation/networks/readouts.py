"""Which network a readout stands for, and the order in which it decides."""

import flax.linen as nn

from jaxatc.allocation.config import Order
from jaxatc.allocation.networks.legacy import LegacyNetwork
from jaxatc.allocation.networks.pointer import PointerNetwork
from jaxatc.networks.config import AllocationNetworkConfig


def allocation_network(arch: str, config: AllocationNetworkConfig) -> nn.Module:
    return (PointerNetwork if config.readout == "pointer" else LegacyNetwork)(arch, config)


def order_of(config: AllocationNetworkConfig) -> Order:
    return "task-first" if config.readout == "pointer" else "agent-first"

"""Which network a readout stands for, and the order in which it decides."""

import flax.linen as nn

from jaxatc.envs.allocation.config import Order
from jaxatc.networks.config import AllocationNetworkConfig
from jaxatc.networks.legacy import LegacyNetwork
from jaxatc.networks.pointer import PointerNetwork


def allocation_network(arch: str, config: AllocationNetworkConfig) -> nn.Module:
    return (PointerNetwork if config.readout == "pointer" else LegacyNetwork)(arch, config)


def order_of(config: AllocationNetworkConfig) -> Order:
    return "task-first" if config.readout == "pointer" else "agent-first"

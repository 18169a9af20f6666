"""Actor-critics. Each maps a batch of actors' observations to logits and values."""

from jaxatc.networks.pooling import Attention, Pooling
from jaxatc.networks.registry import register
from jaxatc.networks.team_graph import allocation_graph, graph_attention

__all__ = ["Attention", "Pooling", "allocation_graph", "graph_attention", "register"]

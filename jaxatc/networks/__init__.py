"""Poolings, layers and memory: the parts of networks that serve any problem."""

from jaxatc.core.actor_critic import ActorCritic
from jaxatc.networks.graphs import MatrixGraph, Neighbourhood
from jaxatc.networks.memory import Recurrent
from jaxatc.networks.pooling import Attention, Pooling
from jaxatc.networks.registry import register
from jaxatc.networks.team_graph import allocation_graph, graph_attention

__all__ = [
    "ActorCritic",
    "Attention",
    "MatrixGraph",
    "Neighbourhood",
    "Pooling",
    "Recurrent",
    "allocation_graph",
    "graph_attention",
    "register",
]

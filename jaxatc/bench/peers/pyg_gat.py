"""The Legacy GAT's two layers in PyTorch Geometric, forward and backward on a batch of graphs."""

from collections.abc import Callable

import torch
from protocol import serve
from torch import Tensor
from torch_geometric.nn import GATConv
from torch_geometric.utils import softmax


class LegacyConv(GATConv):
    """As ours, it scores an edge by one dot product. The stock layer first widens every edge."""

    def __init__(self, inputs: int, outputs: int, features: int) -> None:
        super().__init__(inputs, outputs, add_self_loops=False, bias=False)
        self.score_edge = torch.nn.Linear(features, 1, bias=False)

    def edge_update(
        self, alpha_j: Tensor, alpha_i: Tensor, edge_attr: Tensor, index: Tensor, dim_size: int
    ) -> Tensor:
        scores = alpha_j + alpha_i + self.score_edge(edge_attr)
        return softmax(torch.nn.functional.leaky_relu(scores, 0.2), index, num_nodes=dim_size)


def make_work(agents: int, tasks: int, features: int, graphs: int) -> Callable[[], int]:
    size = agents + tasks
    pairs = [(i, j) for i in range(size) for j in range(size) if i != j and min(i, j) < agents]
    index = torch.cat([torch.tensor(pairs).T + size * graph for graph in range(graphs)], dim=1)
    nodes, edges = torch.randn(graphs * size, features), torch.randn(index.shape[1], features)
    first, second = LegacyConv(features, 256, features), LegacyConv(256, 128, features)

    def one_pass() -> int:
        second(first(nodes, index, edges).relu(), index, edges).square().sum().backward()
        return graphs

    one_pass()
    return one_pass


serve(make_work)

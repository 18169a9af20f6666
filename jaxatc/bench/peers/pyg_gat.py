"""The Legacy GAT's two layers in PyTorch Geometric, forward and backward on a batch of graphs."""

from collections.abc import Callable

import torch
from protocol import serve
from torch_geometric.nn import GATConv


def make_work(agents: int, tasks: int, features: int, graphs: int) -> Callable[[], int]:
    size = agents + tasks
    pairs = [(i, j) for i in range(size) for j in range(size) if i != j and min(i, j) < agents]
    index = torch.cat([torch.tensor(pairs).T + size * graph for graph in range(graphs)], dim=1)
    nodes, edges = torch.randn(graphs * size, features), torch.randn(index.shape[1], features)
    first, second = (
        GATConv(inputs, outputs, add_self_loops=False, bias=False, edge_dim=features)
        for inputs, outputs in ((features, 256), (256, 128))
    )

    def one_pass() -> int:
        second(first(nodes, index, edges).relu(), index, edges).square().sum().backward()
        return graphs

    one_pass()
    return one_pass


serve(make_work)

"""Settings of the networks: the `network.` keys."""

from typing import Annotated, Literal

from pydantic import Field

from jaxatc.core.settings import Integer, settings

Width = Annotated[Integer, Field(ge=4, le=1024)]


@settings
class NetworkConfig:
    backend: Literal["dense", "jraph"] = "dense"
    width: Width = 32  # of the encoders
    neighbour_layers: Annotated[Integer, Field(ge=1, le=4)] = 1
    trunk_width: Width = 64
    # Pool over this many rows, the empty ones included, as a naive implementation does.
    count_empty_slots: Annotated[Integer, Field(ge=0, le=64)] = 0


@settings
class AllocationNetworkConfig:
    # The first four are the Legacy GAT's, whose graph layers have fixed widths.
    readout: Literal["pooled", "gat", "cat", "gated", "pointer"] = "pointer"
    backend: Literal["dense", "jraph"] = "dense"
    width: Width = 32  # of the pointer's nodes
    trunk_width: Width = 64

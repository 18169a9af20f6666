"""The `network.` settings that every problem has. A problem adds its own in a subclass."""

from typing import Annotated, Literal

from pydantic import Field

from jaxatc.core.settings import Integer, settings

Width = Annotated[Integer, Field(ge=4, le=1024)]


@settings
class NetworkConfig:
    memory: Literal["none", "gru"] = "none"


@settings
class PoolingNetworkConfig(NetworkConfig):
    backend: Literal["dense", "jraph"] = "dense"
    width: Width = 32  # of the nodes
    trunk_width: Width = 64
    pool_norm: Literal["none", "layer"] = "none"
    # Of activations. Parameters, the last layer and the loss are always float32.
    precision: Literal["float32", "bfloat16"] = "float32"

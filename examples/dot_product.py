"""An attention of your own: scaled dot products in place of GAT's additive score.

jaxatc sweep --plugin examples/dot_product.py --env atc-stage3 --arch gat dot --seeds 0-9
"""

import flax.linen as nn
from jaxtyping import Array, Float

from jaxatc.networks import Attention, register


class DotProduct(Attention):
    @nn.compact
    def score(
        self,
        receiver: Float[Array, "*#pairs width"],
        sender: Float[Array, "*#pairs width"],
        edge: Float[Array, "*pairs features"],
    ) -> Float[Array, "*pairs"]:
        size = self.width // 4
        return (nn.Dense(size)(receiver) * nn.Dense(size)(sender)).sum(-1) / size**0.5


register("dot", DotProduct)

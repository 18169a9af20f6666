"""An architecture of your own: DeepSets with the sum in place of the mean.

jaxatc sweep --plugin examples/summed.py --env atc-stage3 --arch deepsets summed --seeds 0-9
"""

import jax
import jraph

from jaxatc.networks import Pooling, register


class Summed(Pooling):
    def on_graph(self, graph: jraph.GraphsTuple) -> jax.Array:
        return jraph.segment_sum(graph.nodes[graph.senders], graph.receivers, len(graph.nodes))


register("summed", Summed)

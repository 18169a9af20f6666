"""Each pooling, in both back ends, against its formula for one aircraft at a time."""

import jax
import numpy as np
import pytest
import scipy.special

from jaxatc.networks.graphs import Neighbourhood
from jaxatc.networks.registry import BUILT_IN
from tests.compiling import quick_jit

WIDTH, FEATURES = 8, 3
PRESENT = np.array([[1, 1, 1, 1], [1, 0, 1, 0], [0, 0, 0, 1], [0, 0, 0, 0], [0, 1, 1, 1]], bool)


def leaky_relu(x):
    return np.where(x > 0, x, 0.2 * x)


def weighted(scores, others):
    weights = np.exp(scores)
    return weights / weights.sum() @ others if len(others) else np.zeros(WIDTH)


def mean(weights, own, others, edges):
    return others.mean(0) if len(others) else np.zeros(WIDTH)


def maximum(weights, own, others, edges):
    return others.max(0) if len(others) else np.zeros(WIDTH)


def convolution(weights, own, others, edges):
    adjacency = np.eye(1 + len(others))
    adjacency[0, :] = adjacency[:, 0] = 1
    scale = np.diag(adjacency.sum(1) ** -0.5)
    return (scale @ adjacency @ scale @ np.vstack([own, others]))[0]


def joined(own, others, edges):
    return np.hstack([np.tile(own, (len(others), 1)), others, edges])


def additive_attention(weights, own, others, edges):
    a = np.concatenate([weights[name] for name in ("a_receiver", "a_sender", "a_edge")])
    return weighted(leaky_relu(joined(own, others, edges) @ a), others)


def dynamic_attention(weights, own, others, edges):
    w = np.vstack(
        [weights[name]["kernel"] for name in ("from_receiver", "from_sender", "from_edge")]
    )
    mixed = joined(own, others, edges) @ w + weights["from_receiver"]["bias"]
    return weighted(leaky_relu(mixed) @ weights["a"], others)


def total(weights, own, others, edges):
    return others.sum(0)


def transformer(weights, own, others, edges):
    def normalise(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-6)

    def affine(x, layer):
        return x @ layer["kernel"] + layer.get("bias", 0)

    x, heads = np.vstack([own, others]), 4
    for layer in (weights["layer_0"], weights["layer_1"]):
        mixed = (affine(normalise(x), layer[name]) for name in ("query", "key", "value"))
        heard = []
        for query, key, value in zip(*(np.hsplit(part, heads) for part in mixed), strict=True):
            scores = query @ key.T / np.sqrt(WIDTH / heads)
            heard.append(scipy.special.softmax(scores, axis=1) @ value)
        x = x + affine(np.hstack(heard), layer["output"])
        x = x + affine(affine(normalise(x), layer["hidden"]).clip(0), layer["back"])
    return x[0]


FORMULAS = {
    "deepsets-sum": total,
    "transformer": transformer,
    "deepsets": mean,
    "deepsets-max": maximum,
    "gcn": convolution,
    "gat": additive_attention,
    "gatv2": dynamic_attention,
}


@pytest.mark.parametrize("backend", ["dense", "jraph"])
@pytest.mark.parametrize("name", BUILT_IN)
def test_pooling_matches_its_formula(name, backend):
    rng = np.random.default_rng(0)
    around = Neighbourhood(  # encodings come out of a ReLU
        own=rng.uniform(0, 1, (len(PRESENT), WIDTH)),
        neighbours=rng.uniform(0, 1, (*PRESENT.shape, WIDTH)),
        edges=rng.normal(size=(*PRESENT.shape, FEATURES)),
        present=PRESENT,
    )
    pooling = BUILT_IN[name].module(WIDTH, FEATURES)
    shapes = jax.eval_shape(lambda: pooling.init(jax.random.key(0), around, method="dense"))
    variables = jax.tree.map(lambda leaf: rng.normal(size=leaf.shape), shapes)

    @quick_jit
    def pool(variables, around):
        if backend == "dense":
            return pooling.apply(variables, around, method="dense")
        return pooling.apply(variables, around, method="with_jraph")

    expected = [
        FORMULAS[name](variables.get("params"), own, others[present], edges[present])
        for own, others, edges, present in zip(*around, strict=True)
    ]
    np.testing.assert_allclose(
        pool(variables, around), expected, atol=1e-5, rtol=1e-3 * (name == "transformer")
    )

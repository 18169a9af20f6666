import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

from jaxatc.atc.network import AtcNetwork, AtcNetworkConfig
from jaxatc.atc.observing.observation import NEIGHBOUR_FEATURES, OWN_FEATURES, Observation
from jaxatc.atc.problem import ATC
from tests.compiling import quick_jit

POOLED = ["deepsets", "gat", "gcn", "deepsets-max", "gatv2"]
ALL = [*POOLED, "flatten"]
BACKENDS = ["dense", "jraph"]
COUNTS = np.array([0, 1, 2, 5, 7, 10])


def observation(counts=COUNTS, k=10, seed=0):
    rng = np.random.default_rng(seed)
    present = np.arange(k) < np.array(counts)[:, None]
    own = rng.normal(size=(len(counts), len(OWN_FEATURES)))
    rows = rng.normal(size=(len(counts), k, len(NEIGHBOUR_FEATURES))) * present[..., None]
    return Observation(own.astype(np.float32), rows.astype(np.float32), present)


def shapes(arch, k=10, **settings):
    network = AtcNetwork(ATC.architectures()[arch], AtcNetworkConfig(**settings))
    return jax.eval_shape(network.init, jax.random.key(0), observation(k=k))


def weights(arch):
    """Large throughout: the initial heads are so small that they would hide any difference."""
    rng = np.random.default_rng(1)

    def draw(leaf):
        return rng.normal(0, leaf.shape[0] ** -0.5, leaf.shape).astype(np.float32)

    return jax.tree.map(draw, shapes(arch))


@functools.cache
def compiled(arch, **settings):
    """(weights, observation) -> (logits, values), gradients of a loss on both."""
    network = AtcNetwork(ATC.architectures()[arch], AtcNetworkConfig(**settings))

    def loss(variables, seen):
        logits, values = network.apply(variables, seen)
        return jnp.sin(logits).sum() + jnp.sin(values).sum(), (logits, values)

    differentiate = quick_jit(jax.grad(loss, has_aux=True))
    return lambda variables, seen: jax.device_get(differentiate(variables, seen))[::-1]


def run(arch, seen, backend="dense"):
    return compiled(arch, backend=backend)(weights(arch), seen)


def outputs(arch, variables, seen, **settings):
    return quick_jit(AtcNetwork(ATC.architectures()[arch], AtcNetworkConfig(**settings)).apply)(
        variables, seen
    )


def assert_close(first, second):
    chex.assert_trees_all_close(first, second, rtol=1e-4, atol=2e-5)


def test_the_six_architectures_are_offered():
    assert set(ATC.architectures()) >= set(ALL)


@pytest.mark.parametrize("arch", ALL)
def test_each_aircraft_gets_logits_and_a_value_from_its_own_observation_only(arch):
    seen, other = observation(), observation(COUNTS[::-1], seed=1)
    mixed = jax.tree.map(lambda a, b: np.concatenate([a[:3], b[3:]]), seen, other)
    (logits, values), _ = run(arch, seen)
    (mixed_logits, mixed_values), _ = run(arch, mixed)
    assert (logits.shape, values.shape) == ((6, 3, 4), (6,))
    assert_close((logits[:3], values[:3]), (mixed_logits[:3], mixed_values[:3]))


@pytest.mark.parametrize("arch", ALL)
def test_neighbours_matter_and_every_weight_learns(arch):
    seen = observation()
    (_, values), gradients = run(arch, seen)
    (_, changed), _ = run(arch, seen._replace(neighbours=-seen.neighbours))
    assert (np.abs(values - changed) > 1e-4).tolist() == (COUNTS > 0).tolist()
    for path, gradient in jax.tree.leaves_with_path(gradients):
        assert np.abs(gradient).max() > 1e-5, jax.tree_util.keystr(path)


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("arch", POOLED)
def test_the_order_of_neighbours_does_not_matter(arch, backend):
    seen, order = observation(), np.random.default_rng(2).permutation(10)
    shuffled = Observation(seen.own, seen.neighbours[:, order], seen.present[:, order])
    assert_close(run(arch, shuffled, backend), run(arch, seen, backend))


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("arch", ALL)
def test_garbage_in_absent_rows_changes_no_value_or_gradient(arch, backend):
    seen = observation()
    garbage = np.random.default_rng(3).normal(0, 1e3, seen.neighbours.shape).astype(np.float32)
    dirty = seen._replace(neighbours=np.where(seen.present[..., None], seen.neighbours, garbage))
    assert_close(run(arch, dirty, backend), run(arch, seen, backend))


@pytest.mark.parametrize("k", [1, 23])
@pytest.mark.parametrize("arch", ALL)
def test_any_k_gives_the_same_answer_from_the_same_weights(arch, k):
    seen = observation(np.minimum(COUNTS, k))
    resized = Observation(
        seen.own,
        np.pad(seen.neighbours, ((0, 0), (0, k), (0, 0)))[:, :k],
        np.pad(seen.present, ((0, 0), (0, k)))[:, :k],
    )
    assert shapes(arch, k) == shapes(arch)
    assert_close(outputs(arch, weights(arch), resized), run(arch, seen)[0])


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("arch", ALL)
def test_values_and_gradients_are_finite_with_no_neighbour(arch, backend):
    alone = observation(0 * COUNTS)
    for seen in (alone, alone._replace(own=0 * alone.own)):
        assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(run(arch, seen, backend)))


@pytest.mark.parametrize("arch", ALL)
def test_both_back_ends_give_the_same_values_and_gradients(arch):
    assert shapes(arch, backend="jraph") == shapes(arch, backend="dense")
    assert_close(run(arch, observation(), "jraph"), run(arch, observation(), "dense"))


@pytest.mark.parametrize("arch", POOLED)
def test_both_back_ends_agree_when_neighbours_tie(arch):
    seen = observation()
    twins = seen._replace(neighbours=seen.neighbours[:, :1] * seen.present[..., None])
    assert_close(run(arch, twins, "jraph"), run(arch, twins, "dense"))


@pytest.mark.parametrize("settings", [{}, {"width": 64, "trunk_width": 128}], ids=str)
def test_parameter_counts_agree_within_a_tenth(settings):
    counts = [sum(leaf.size for leaf in jax.tree.leaves(shapes(a, **settings))) for a in ALL]
    assert max(counts) <= 1.1 * min(counts)


@pytest.mark.parametrize("arch", POOLED)
def test_architectures_differ_only_in_their_pooling(arch):
    shared = {name: part for name, part in shapes(arch)["params"].items() if name != "pooling"}
    assert shared == shapes("deepsets")["params"]


@pytest.mark.parametrize("backend", BACKENDS)
def test_gat_is_deepsets_when_its_attention_is_zero_or_there_is_one_neighbour(backend):
    shared, attention = weights("deepsets")["params"], weights("gat")["params"]["pooling"]
    expected, _ = run("deepsets", observation(), backend)

    def gat(pooling):
        variables = {"params": shared | {"pooling": pooling}}
        return compiled("gat", backend=backend)(variables, observation())[0]

    assert_close(gat(jax.tree.map(np.zeros_like, attention)), expected)
    assert (np.abs(gat(attention)[1] - expected[1]) > 1e-5).tolist() == (COUNTS > 1).tolist()


def test_flatten_sees_the_first_five_neighbours_and_their_order():
    seen = observation([10] * 6)
    values = run("flatten", seen)[0][1]

    def with_swapped(a, b):
        rows = seen.neighbours.copy()
        rows[:, [a, b]] = rows[:, [b, a]]
        return run("flatten", seen._replace(neighbours=rows))[0][1]

    np.testing.assert_array_equal(with_swapped(5, 9), values)
    assert (with_swapped(0, 1) != values).all()
    assert (with_swapped(4, 5) != values).all()


@pytest.mark.parametrize("k", [1, 10])
@pytest.mark.parametrize("arch", ["deepsets", "gat"])
def test_count_empty_slots_pools_rows_of_zeros_as_if_they_were_aircraft(arch, k):
    seen = observation(np.minimum(COUNTS, k))
    expected, _ = run(arch, seen._replace(present=np.ones_like(seen.present)))
    rows = np.where(seen.present[..., None], seen.neighbours, 7.0)
    given = Observation(seen.own, rows[:, :k], seen.present[:, :k])
    assert_close(outputs(arch, weights(arch), given, count_empty_slots=10), expected)
    assert np.abs(expected[1] - run(arch, seen)[0][1]).max() > 1e-3

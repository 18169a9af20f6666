import functools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.generator import generate
from jaxatc.allocation.instance import Instance
from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.networks.legacy import LegacyEncoder
from jaxatc.allocation.problem import ALLOCATION
from jaxatc.networks import allocation_graph, graph_attention
from jaxatc.networks.graphs import MatrixGraph
from jaxatc.networks.registry import BUILT_IN
from jaxatc.networks.team_graph import GraphLayer, team_edges
from tests.compiling import quick_jit

BACKENDS = ("dense", "jraph")
PARTS = ("receiver", "sender", "edge")


@pytest.fixture(scope="module")
def reference(shared_data):
    return dict(np.load(shared_data / "gat" / "reference.npz"))


def random_params(module, *inputs):
    """No weight is zero, so none hides a fault."""
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: module.init(jax.random.key(0), *inputs))
    return jax.tree.map(lambda leaf: rng.normal(0, 0.1, leaf.shape).astype(np.float32), shapes)


def network(arch="gat", **settings):
    return ALLOCATION.network(BUILT_IN[arch], AllocationNetworkConfig(**settings))


def test_the_public_graph_and_layer_match_pytorch_geometric(reference):
    @quick_jit
    def run(x):
        graph = allocation_graph(x[:12], x[12:])
        first, second = (
            [reference[f"W{i}"], *(reference[f"a{i}_{part}"] for part in PARTS)] for i in (0, 1)
        )
        h1 = jax.nn.relu(graph_attention(graph, *first))
        return graph._asdict() | {
            "h1": h1,
            "h2": graph_attention(graph._replace(nodes=h1), *second),
        }

    found = run(reference["x"])
    assert (found["n_node"], found["n_edge"]) == (22, 372)
    for name in ("senders", "receivers", "edges", "h1", "h2"):
        np.testing.assert_allclose(found[name], reference[name], atol=1e-5, err_msg=name)


@pytest.mark.parametrize("backend", BACKENDS)
def test_the_encoder_and_its_gradient_match_pytorch_geometric(reference, backend):
    params = {
        layer: {
            "w": {"kernel": reference[f"W{i}"].T},
            "pooling": {f"a_{part}": reference[f"a{i}_{part}"] for part in PARTS},
        }
        for i, layer in enumerate(("first", "second"))
    }
    x = np.stack([reference["x"][::-1], reference["x"]])  # another graph shares the batch

    def loss(params):
        h2 = LegacyEncoder(BUILT_IN["gat"], AllocationNetworkConfig(backend=backend)).apply(
            {"params": params}, x[:, :12], x[:, 12:]
        )[1]
        return (h2**2).sum(), h2

    gradient, h2 = quick_jit(jax.grad(loss, has_aux=True))(params)
    np.testing.assert_allclose(h2, reference["h2"], atol=1e-5)
    np.testing.assert_allclose(gradient["first"]["w"]["kernel"].T, reference["grad_W0"], atol=1e-3)


@pytest.fixture(scope="module")
def graph():
    """Three agents and four tasks, some of them absent."""
    rng = np.random.default_rng(1)
    present = np.array([[1, 1, 0, 1, 0, 1, 1], [1, 1, 1, 1, 1, 1, 0]], bool)
    adjacent = team_edges(3, 4) & present[:, None] & present[:, :, None]
    nodes, edges = (rng.normal(size=size).astype(np.float32) for size in [(2, 7, 5), (2, 7, 7, 2)])
    return MatrixGraph(*map(jnp.asarray, (nodes, edges, adjacent)))


@pytest.mark.parametrize("arch", BUILT_IN)
def test_both_back_ends_give_the_same_values_and_gradients(graph, arch):
    def run(params, backend):
        def loss(params):
            nodes = graph_layer(arch, backend, 8).apply(params, graph, 3)
            return jnp.sin(nodes).sum(), nodes

        return jax.grad(loss, has_aux=True)(params)

    params = random_params(graph_layer(arch, "dense", 8), graph, 3)
    both = quick_jit(lambda params: [run(params, backend) for backend in BACKENDS])(params)
    chex.assert_trees_all_close(*both, atol=1e-5)


def test_gcn_is_kipf_and_wellings_convolution(graph):
    params = {"params": {"w": {"kernel": np.eye(5, dtype=np.float32)}}}
    found = quick_jit(lambda: graph_layer("gcn", "dense", 5).apply(params, graph, 3))()[0]
    looped = np.asarray(graph.adjacent[0]) + np.eye(7)
    root = np.diag(looped.sum(1) ** -0.5)
    np.testing.assert_allclose(found, root @ looped @ root @ np.asarray(graph.nodes[0]), atol=1e-5)


@pytest.fixture(scope="module")
def view():
    return quick_jit(jaxatc.make("allocation", order="agent-first").reset)(jax.random.key(0))[
        1
    ].observation


@pytest.mark.parametrize(
    ("readout", "width"), [("pooled", 479), ("gat", 128), ("cat", 351), ("gated", 351)]
)
def test_readouts_have_the_notes_widths(view, readout, width):
    params = random_params(network(readout=readout), view)["params"]
    assert len(params["actor_trunk"]["Dense_0"]["kernel"]) == width
    assert params["actor"]["bias"].shape == (10,)


def test_pooled_reads_the_flat_view_the_deciding_agents_node_and_the_mean_node(view):
    pooled, view = network(readout="pooled"), jax.device_get(view)._replace(agent=np.array([7]))
    params = random_params(pooled, view)
    apply = functools.partial(pooled.apply, capture_intermediates=True)
    seen = quick_jit(apply)(params, view)[1]["intermediates"]
    (nodes,) = seen["encoder"]["__call__"][0]
    flat = [part.ravel() for part in (view.ego, view.tasks, view.others)]
    layer = params["params"]["actor_trunk"]["Dense_0"]
    expected = np.hstack([*flat, nodes[7], nodes.mean(0)]) @ layer["kernel"] + layer["bias"]
    actual = seen["actor_trunk"]["Dense_0"]["__call__"][0][0]
    np.testing.assert_allclose(actual, np.maximum(expected, 0), rtol=1e-4, atol=1e-4)


def test_the_gate_starts_shut_and_opens_to_the_cat_readout(view):
    gated, cat = network(readout="gated"), network(readout="cat")
    params = random_params(cat, view)["params"]
    initial = quick_jit(lambda: gated.init(jax.random.key(0), view)["params"]["gate"])()
    logits = quick_jit(lambda gate, view: gated.apply({"params": params | {"gate": gate}}, view)[0])
    moved = view._replace(agent_nodes=view.agent_nodes + 1)
    np.testing.assert_array_equal(logits(initial, view), logits(initial, moved))
    expected = quick_jit(cat.apply)({"params": params}, moved)[0]
    np.testing.assert_allclose(logits(np.float32(20), moved), expected, atol=1e-5)


def test_the_pointer_ignores_numbering_padding_units_and_how_the_map_is_turned():
    env, pointer = jaxatc.make("allocation", agents=5, tasks=4, skills=3, species_size=1), network()
    shapes = jax.eval_shape(env.reset, jax.random.key(0))[1].observation
    params = random_params(pointer, jax.tree.map(lambda x: np.zeros(x.shape, x.dtype), shapes))

    @quick_jit
    def outputs(instance, choices):
        def decide(state, choice):
            state, step = env.step(state, choice.reshape(1, 1))
            logits, value = pointer.apply(params, step.observation)
            return state, (jnp.where(step.action_mask, logits, 0)[0, 0], value)

        return jax.lax.scan(decide, env.start(instance)[0], choices)[1]

    plain = jax.device_get(quick_jit(lambda key: generate(key, env.config))(jax.random.key(1)))
    crew = np.flatnonzero(plain.capabilities @ plain.requirements[0])
    plain = plain._replace(requirements=plain.requirements.copy())
    plain.requirements[0] = plain.capabilities[crew[0]]
    choices = np.array([5, crew[0], 6])  # a task, the one member that it needs, another task

    def changed(array, *padding):
        return np.pad(np.flip(array), [(0, extra) for extra in padding])

    other = Instance(
        home=changed(plain.home, 2, 0) * 1000 + 50,
        speed=np.full(7, 0.2 * 1000 / 60, np.float32),
        capabilities=changed(plain.capabilities, 2, 5),
        position=changed(plain.position, 1, 0) * 1000 + 50,
        requirements=changed(plain.requirements, 1, 5),
        duration=changed(plain.duration, 1) * 60,
    )
    renumbered = np.array([4, 3, 2, 1, 0, 10, 9, 8, 7])
    logits, values = outputs(plain, choices)
    other_logits, other_values = outputs(other, renumbered[choices])
    assert (logits != 0).sum() > 5
    np.testing.assert_allclose(other_logits[:, renumbered], logits, atol=1e-3)
    np.testing.assert_allclose(other_values, values, atol=1e-3)


def graph_layer(arch, backend, width):
    return GraphLayer(BUILT_IN[arch], AllocationNetworkConfig(backend=backend), width)

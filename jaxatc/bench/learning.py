"""A network's forward and backward pass alone, and the whole training loop."""

import functools
from collections.abc import Callable
from typing import Any

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxatc.allocation.networks.config import AllocationNetworkConfig
from jaxatc.allocation.networks.legacy import LegacyEncoder
from jaxatc.atc.network import AtcNetwork, AtcNetworkConfig
from jaxatc.atc.rules.clearances import KINDS, NUM_CHOICES
from jaxatc.bench.arithmetic import matrix_flop
from jaxatc.bench.timing import Work, batch_size
from jaxatc.core.actor_critic import ActorCritic, flat_features
from jaxatc.core.programs import program
from jaxatc.core.settings import Settings
from jaxatc.core.types import PyTree, take
from jaxatc.core.workers import default_workers
from jaxatc.networks.layers import Dense
from jaxatc.networks.registry import BUILT_IN
from jaxatc.ppo import Ppo
from jaxatc.ppo.config import MAX_TOTAL_STEPS
from jaxatc.problem.registry import make, named
from jaxatc.runs.accelerators import Accelerators
from jaxatc.runs.config import RunConfig, resolve
from jaxatc.runs.loops import Loop, Order, blank_state, loop_program
from jaxatc.runs.milestones import Milestones

LEGACY_SIZES = {"agents": 12, "tasks": 10, "features": 9, "graphs": 32}
ATC_BATCH = 256
PASSES = 8  # in one call, so that Python's share is small


def atc_network(arch: str, backend: str) -> Work:
    _, step = jax.eval_shape(make("atc-stage4").reset, jax.random.key(0))
    network = AtcNetwork(named("atc-stage4").architecture(arch), AtcNetworkConfig(backend=backend))  # type: ignore[arg-type]
    return _passes(network, _random_rows(batch_size(ATC_BATCH), step.observation))


def legacy_gat(backend: str) -> Work:
    """The two graph layers, with the making of their edges."""
    agents, tasks, features, graphs = LEGACY_SIZES.values()
    nodes = [jax.ShapeDtypeStruct((1, count, features), np.float32) for count in (agents, tasks)]
    config = AllocationNetworkConfig(backend=backend)  # type: ignore[arg-type]
    return _passes(LegacyEncoder(BUILT_IN["gat"], config), *_random_rows(batch_size(graphs), nodes))


def _random_rows(rows: int, shapes: PyTree) -> PyTree:
    draw = np.random.default_rng(0).normal
    return jax.tree.map(lambda x: draw(size=(rows, *x.shape[1:])).astype(x.dtype), shapes)


def _gradient(network: nn.Module) -> Callable[..., PyTree]:
    def loss(variables: PyTree, *inputs: Any) -> Any:
        return sum(jnp.square(x).sum() for x in jax.tree.leaves(network.apply(variables, *inputs)))

    return jax.grad(loss)


def _passes(network: nn.Module, *inputs: PyTree) -> Work:
    rows, gradient = len(jax.tree.leaves(inputs)[0]), _gradient(network)
    variables = jax.jit(network.init)(jax.random.key(0), *inputs)
    batches = jax.tree.map(lambda leaf: np.stack([leaf] * PASSES), inputs)

    def passes(variables: PyTree, batches: tuple) -> PyTree:
        return jax.lax.map(lambda inputs: gradient(variables, *inputs), batches)

    @functools.cache
    def on_device(worker: int) -> tuple:
        return jax.tree.map(jnp.asarray, jax.device_get((variables, batches)))

    def work(piece: int) -> int:
        arguments = on_device(piece % default_workers())
        jax.block_until_ready(program(network).compile(passes, *arguments)(*arguments))
        return PASSES * rows

    return Work(work, program(network), matrix_flop(gradient, variables, *inputs) / rows)


def training(env: str, arch: str, chosen: Settings | None = None) -> Work:
    """The sweep's own loop with default settings, a seed on each core or device."""
    chosen = dict(chosen or {})
    config = resolve(named(env), arch, 0, chosen)
    if found := Accelerators.found():
        config = resolve(config.source, arch, 0, chosen := chosen | found.scenarios(config))
        config = resolve(config.source, arch, 0, chosen | found.minibatch(config))
    return _updates(Milestones(config, config.ppo.total_steps).learner_at(0), config)


class TwoTowers(nn.Module):
    """Stable-Baselines3's default: an actor and a critic, each with two tanh layers of 64."""

    @nn.compact
    def __call__(self, observation: PyTree) -> tuple[jax.Array, jax.Array]:
        def tower(outputs: int) -> jax.Array:
            hidden = flat_features(observation)
            for _ in range(2):
                hidden = nn.tanh(Dense(64)(hidden))
            return Dense(outputs)(hidden)

        return tower(len(KINDS) * NUM_CHOICES).reshape(-1, len(KINDS), NUM_CHOICES), tower(1)[:, 0]


def training_like_stable_baselines() -> Work:
    """Its PPO's defaults: 2,048 decisions an update, then 10 epochs in minibatches of 64."""
    sizes = {"num_envs": 16, "rollout_steps": 128, "epochs": 10, "minibatch_size": 64}
    settings = {f"ppo.{name}": size for name, size in sizes.items()}
    settings |= {"env.neighbours": 4, "checkpoint.updates_per_chunk": 1}
    config = resolve(named("atc-stage1"), "deepsets", 0, settings)
    return _updates(Ppo(config.source.env, TwoTowers(), config.ppo), config)


def _updates(learner: Ppo, config: RunConfig) -> Work:
    loops: dict[int, Loop] = {}
    steps: dict[int, int] = {}

    def work(piece: int) -> int:
        seed = piece % default_workers()
        if seed not in loops:
            loops[seed] = loop = Loop(learner, config, blank_state(learner, seed))
            loop.load(loop.pack([loop.like]))
        ((state, _),) = loops[seed](loops[seed].pack([Order.of(learner, MAX_TOTAL_STEPS)]))
        before, steps[seed] = steps.get(seed, 0), int(state.steps)
        return steps[seed] - before

    return Work(work, loop_program(learner, config), flop_per_decision(learner))


def flop_per_decision(learner: Ppo) -> float:
    """A forward pass to act, and a forward and backward pass in each epoch."""
    state, network = jax.eval_shape(learner.init, 0), learner.network
    step = jax.eval_shape(lambda step: take(step, 0), state.episodes.step)
    rest = (step.active, None) * isinstance(network, ActorCritic)
    forward, both = (
        matrix_flop(function, {"params": state.params}, step.observation, *rest)
        for function in (network.apply, _gradient(network))
    )
    return (forward + learner.config.epochs * both) / learner.env.num_actors

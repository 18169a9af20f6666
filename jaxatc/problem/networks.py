"""From an architecture to the network that is trained, and whether that fits an environment."""

from typing import Any

import flax
import flax.linen as nn
import jax

from jaxatc.core.actor_critic import ActorCritic, initial_memory, initial_params
from jaxatc.core.errors import InputError
from jaxatc.core.settings import Settings
from jaxatc.core.types import Env, PyTree, TimeStep
from jaxatc.networks.memory import Recurrent
from jaxatc.networks.registry import Architecture


def make_network(
    problem: Any, arch: Architecture, config: Any, action_shape: Any, settings: Settings
) -> nn.Module:
    """`settings` are the run's own, dotted."""
    shape = tuple(action_shape)
    if arch.is_pooling:
        network = problem.network_in(settings, arch, config, shape)
    else:
        network = arch.build(action_shape=shape)
    return Recurrent(network) if config.memory == "gru" else network


def first_step(env: Env) -> TimeStep:
    """Its shapes."""
    step = jax.eval_shape(lambda: env.reset(jax.random.key(0))[1])
    if len(shape := step.action_mask.shape) != 3:
        raise InputError(
            f"{type(env).__name__}'s action_mask has the shape {shape}. "
            "It should be (actors, kinds, choices), even with one kind."
        )
    return step


def check_network(name: object, network: nn.Module, params: PyTree, env: Env) -> None:
    """By tracing alone. Without `params`, it gets new ones."""

    def outputs(step: TimeStep) -> tuple:
        own = params or initial_params(network, jax.random.key(0), step)
        rest = (step.active, initial_memory(network, len(step.active)))
        inputs = (step.observation, *rest * isinstance(network, ActorCritic))
        return network.apply({"params": own}, *inputs)

    step = first_step(env)
    try:
        found = jax.eval_shape(outputs, step)
    except flax.errors.ScopeParamShapeError as error:
        raise InputError(f"{name} was trained on observations of another shape.") from error
    except flax.errors.InvalidRngError as error:
        raise InputError(
            f"{name} draws random numbers, as dropout does. PPO needs a deterministic network."
        ) from error
    actors, kinds, choices = wanted = step.action_mask.shape
    shapes = [
        getattr(part, "shape", None) for part in (found if isinstance(found, tuple) else [found])
    ]
    logits_fit = shapes[0] == wanted or (kinds == 1 and shapes[0] == (actors, choices))
    if not logits_fit or shapes[1:2] not in ([(actors,)], [(actors, 1)]):
        raise InputError(
            f"For {actors} actors, {name} gives the shapes {shapes[:2]}. "
            f"It should give logits of {wanted} and values of {(actors,)}."
        )

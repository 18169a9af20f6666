"""Compilation, not running, is what these tests spend their time on."""

import functools

import jax

from jaxatc.core.platforms import tracing_for
from jaxatc.core.play import Episode, play

UNOPTIMISED = {"xla_backend_optimization_level": 0, "xla_cpu_use_fusion_emitters": False}


@functools.cache
def _options():
    if jax.default_backend() != "cpu":  # XLA's GPU compiler cannot do without its optimiser
        return None
    try:
        jax.jit(lambda x: x + 1, compiler_options=UNOPTIMISED).lower(0).compile()
    except jax.errors.JaxRuntimeError:  # XLA's options come and go with its versions
        return None
    return UNOPTIMISED


def quick_jit(function, platform=None):
    """`jax.jit` without the optimiser, which compiles about three times faster.

    With `platform="gpu"`, this machine runs the form that an accelerator would.
    """

    @functools.wraps(function)
    def traced(*args, **kwargs):
        with tracing_for(platform or jax.default_backend()):
            return function(*args, **kwargs)

    return jax.jit(traced, compiler_options=_options())


def play_episode(env, policy, scenario_key, action_key):
    episode = Episode.begin(policy, *env.reset(scenario_key))
    return play(env, policy, action_key, episode, 100_000)[0].totals(env)

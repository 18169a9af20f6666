"""The rules that show without running anything."""

import traceback
from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp

from jaxatc.adapters.conformance.playing import Player
from jaxatc.adapters.conformance.rules import Fault
from jaxatc.core.types import Env, PyTree, TimeStep

NEEDED_TO_PLAY = {"traceable", "shapes", "stable-types"}
NOT_THE_USERS = {"jax", "chex", "contextlib.py"}


def shape_faults(env: Env) -> Iterator[Fault]:
    if not isinstance(getattr(env, "num_actors", None), int):
        yield "shapes", "num_actors is not set to a whole number"
        return
    first = jax.eval_shape(lambda: env.reset(jax.random.key(0)))
    if not (isinstance(first, tuple) and len(first) == 2 and isinstance(first[1], TimeStep)):
        yield "shapes", "reset does not return a state and a TimeStep"
        return
    if findings := list(_wrong_shapes(env, *first)):
        yield "shapes", "; ".join(findings)
        return
    action = jnp.zeros(first[1].action_mask.shape[:2], jnp.int32)
    second = jax.eval_shape(lambda state: env.step(state, action), first[0])
    if len({jax.tree.structure(first), jax.tree.structure(second)}) > 1:
        yield "stable-types", "the two pytrees differ in structure"
        return
    before, after = _types(first), _types(second)
    for name in before:
        if before[name] != after[name]:
            yield "stable-types", f"{name} is {before[name]} after reset, {after[name]} after step"


def _wrong_shapes(env: Env, state: PyTree, step: TimeStep) -> Iterator[str]:
    actors, kinds = env.num_actors, len(env.action_kinds)
    world = jax.eval_shape(env.world_state, state)
    expected = {
        "action_mask": (step.action_mask, "bool", (actors, kinds, *step.action_mask.shape[-1:])),
        "active": (step.active, "bool", (actors,)),
        "reward": (step.reward, "float32", (actors,)),
        "reward_terms": (step.reward_terms, None, (actors,)),
        "terminated": (step.terminated, "bool", (actors,)),
        "truncated": (step.truncated, "bool", ()),
        "done": (step.done, "bool", ()),
        "learning_reward": (jax.eval_shape(env.learning_reward, step), None, (actors,)),
        "world_state": (world, None, (world.size,)),
        "totals": (jax.eval_shape(env.totals, state), None, ()),
    }
    for name, (tree, dtype, shape) in expected.items():
        for path, leaf in jax.tree.leaves_with_path(tree):
            if leaf.shape != shape or leaf.dtype != (dtype or leaf.dtype):
                found, wanted = f"{leaf.dtype}{leaf.shape}", f"{dtype or leaf.dtype}{shape}"
                yield f"{name}{jax.tree_util.keystr(path)} is {found}, not {wanted}"
    for path, leaf in jax.tree.leaves_with_path(step.observation):
        if leaf.shape[:1] != (actors,):
            yield f"observation{jax.tree_util.keystr(path)} has no leading axis of {actors} actors"


def _types(result: tuple[PyTree, TimeStep]) -> dict[str, str]:
    return {
        name + jax.tree_util.keystr(path): f"{'weak ' * leaf.weak_type}{leaf.dtype}{leaf.shape}"
        for name, tree in zip(("state", "step"), result, strict=True)
        for path, leaf in jax.tree.leaves_with_path(tree)
    }


def program_faults(player: Player) -> Iterator[Fault]:
    # What Python computes while tracing, such as a NumPy draw, is frozen into the program.
    for name, once, again in zip(("reset", "step"), player.lowered, player.lower(), strict=True):
        text = once.as_text()
        if "_callback" in text:
            yield "pure", f"{name} has a callback, such as jax.debug.print"
        elif text != again.as_text():
            yield "pure", f"{name} gives another program each time that it is traced"

    def two_steps(key: jax.Array) -> PyTree:
        reset_key, *action_keys = jax.random.split(key, 3)
        state, step = player.env.reset(reset_key)
        for action_key in action_keys:
            state, step = player.env.step(state, player.env.sample_action(action_key, step))
        return state, step

    try:
        with jax.debug_key_reuse(True):
            jax.jit(two_steps).trace(jax.random.key(0))
    except jax.errors.KeyReuseError:
        yield "keys", "jax.debug_key_reuse finds one within reset and two steps"


def describe_error(error: Exception) -> str:
    """The error's first line, and the last place outside JAX that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    place = [
        frame for frame in frames if NOT_THE_USERS.isdisjoint(Path(frame.filename).parts[-5:])
    ][-1]
    message = str(error).partition("\n")[0]
    where = f"{place.name} ({Path(place.filename).name}, line {place.lineno})"
    return f"{where} raises {type(error).__name__}: {message}"

"""The rules that show in legal play."""

from collections.abc import Iterator

import jax
import numpy as np

from jaxatc.adapters.conformance.playing import Played, Player, alike, as_rows, not_finite
from jaxatc.adapters.conformance.rules import Fault
from jaxatc.core.compiling import jit
from jaxatc.core.types import take

DRAWS = 4000


def faults(player: Player, played: Played) -> Iterator[Fault]:
    for rule, finding, where in _faults_in_time(played):
        if where.any():
            yield rule, f"{finding} at step {np.argwhere(where)[0, 0]}"
    if names := not_finite(played):
        yield "finite", f"there is a NaN or an infinity in {' and '.join(names)}"
    if not played.steps.done.any(0).all():
        yield "ends", f"one goes on after {len(played.actions)} steps; raise max_steps if it may"
    if not played.steps.active.any((0, 2)).all():
        yield "ends", "nobody is ever active in one"
    yield from _faults_in_replays(player, played)
    yield from _sampling_faults(player, played)


def _faults_in_time(played: Played) -> Iterator[tuple[str, str, np.ndarray]]:
    """Each finding with where it holds, as [time, episode] or [time, episode, actor]."""
    steps, live = played.steps, played.live
    done, truncated, in_play = steps.done[..., None], steps.truncated[..., None], live[..., None]
    first = (np.arange(len(live)) == 0)[:, None, None]
    acted = np.roll(steps.active, 1, axis=0) & ~first & in_play
    idle = ~acted & ~first & in_play
    goes_on = acted & ~steps.terminated

    yield "start", "there is a reward", first & (steps.reward != 0)
    yield "start", "an ending is flagged", first & (steps.terminated | done | truncated)
    stuck = steps.active & ~steps.action_mask.any(-1).all(-1)
    yield "legal-choice", "one has none", stuck & ~done
    if steps.reward_terms:
        total = sum(steps.reward_terms.values())
        same = np.isclose(total, steps.reward, rtol=1e-5, atol=1e-3, equal_nan=True)
        yield "reward-terms", "they do not", ~same
    yield "inactive", "one that did not act earns", idle & (steps.reward != 0)
    yield "inactive", "one that did not act terminates", idle & steps.terminated
    yield "lifetime", "one leaves without terminating", goes_on & ~steps.active & ~done
    yield "no-reset", "it is false again", ~live & ~steps.done
    yield "truncation", "truncated is true and done is false", truncated & ~done
    yield "truncation", "done comes with neither flag for an actor", goes_on & done & ~truncated


def _faults_in_replays(player: Player, played: Played) -> Iterator[Fault]:
    steps, rows = played.steps, as_rows(played.steps, 2)

    # With one action for all, so that only the keys differ.
    same_actions = np.broadcast_to(played.actions[:, :1], played.actions.shape)
    others = as_rows(player.replay(same_actions), 2)
    if alike(others, others[:, :1]).all():
        yield "variety", f"{rows.shape[1]} keys gave the same one"

    mirrored = as_rows(player.replay(played.actions[:, ::-1], player.keys[::-1]), 2)
    if not alike(mirrored[:, ::-1], rows).all():
        yield "batching", "reversing the batch changes it"
        return  # no other replay could be trusted

    time, episode, _, _ = np.indices(played.actions.shape)
    noise = (time + episode) % steps.action_mask.shape[-1]
    meddled = player.replay(np.where(steps.active[:-1, ..., None], played.actions, noise))
    if not alike(as_rows(meddled, 2), rows)[played.live].all():
        yield "inactive", "changing such actions changes the episode"


def _sampling_faults(player: Player, played: Played) -> Iterator[Fault]:
    steps = played.steps
    choices = steps.action_mask.sum(-1)
    # The decision with most to tell: several legal choices, and some illegal ones if possible.
    telling = (choices > 1).any(-1) * (1 + ~steps.action_mask.all((-1, -2)))
    usable = steps.active & (choices > 0).all(-1)
    if not usable.any():
        return
    time, episode, actor = np.unravel_index(np.where(usable, telling, -1).argmax(), usable.shape)
    step = take(steps, (time, episode))
    sample = jit(jax.vmap(lambda key, step: player.env.sample_action(key, step)[actor], (0, None)))
    drawn = np.asarray(sample(jax.random.split(player.keys[0], DRAWS), step))
    legal = step.action_mask[actor]
    counts = (drawn[..., None] == np.arange(legal.shape[-1])).sum(0)
    expected = DRAWS * legal / legal.sum(-1, keepdims=True)
    if (np.abs(counts - expected) > 7 * np.sqrt(expected)).any():
        yield "sampling", f"{DRAWS} draws at step {time} are not"

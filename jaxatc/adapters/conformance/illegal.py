"""The rule for illegal actions: a learner that ignores the mask must find nothing to exploit."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from jaxatc.adapters.conformance.playing import Player, alike, as_rows, not_finite
from jaxatc.adapters.conformance.rules import Fault
from jaxatc.core.types import PyTree

# Trying every choice costs a step each, so it is done early and then ever more rarely.
PROBED_STEPS = frozenset(int(1.25**power) - 1 for power in range(40))
MASKED_CHOICES_TRIED = 4


def faults(player: Player, max_steps: int, must_end: bool) -> Iterator[Fault]:
    """Play with half of all choices blind to the mask, and try the alternatives along the way."""
    findings: list[str] = []

    def choose(time: int, state: PyTree, step: Any) -> np.ndarray:
        action = player.legal_action(step)
        if time in PROBED_STEPS and not findings:
            findings.extend(
                f"at step {time}, {text}" for text in _probe(player, state, step, action)
            )
        blind = player.random.integers(-1, step.action_mask.shape[-1] + 1, action.shape)
        heedless = step.active[..., None] & (player.random.random(action.shape) < 0.5)
        return np.where(heedless, blind, action)

    played = player.play(max_steps, choose)
    if must_end and not played.steps.done.any(0).all():
        findings.append(f"with such choices an episode goes on after {max_steps} steps")
    yield from (("illegal-actions", finding) for finding in findings)
    if names := not_finite(played):
        yield "finite", f"illegal choices put a NaN or an infinity in {' and '.join(names)}"


def _probe(player: Player, state: PyTree, step: Any, action: np.ndarray) -> Iterator[str]:
    """Vary one choice of one actor in each episode, and hold the rest of `action` fixed."""
    episodes, _, kinds, choices = step.action_mask.shape
    actors = (step.active * (1 + player.random.random(step.active.shape))).argmax(-1)
    varied = np.arange(episodes), actors, player.random.integers(kinds, size=episodes)

    def outcome(choice: int) -> tuple[np.ndarray, np.ndarray]:
        changed = action.copy()
        changed[varied] = choice
        after = player.step(state, changed)[1]
        return _situation(after), after.reward[varied[:2]]

    # The choice -1 comes last, so that it indexes its own outcome.
    outcomes = map(outcome, [*range(choices + 1), -1])
    situations, rewards = map(np.stack, zip(*outcomes, strict=True))
    unchanged = _situation(step._replace(terminated=np.zeros_like(step.terminated)))
    for episode in np.flatnonzero(step.active.any(-1) & ~step.done):
        mask = step.action_mask[varied][episode]
        legal, masked = np.flatnonzero(mask), player.random.permutation(np.flatnonzero(~mask))
        allowed = np.vstack([situations[legal, episode], unchanged[episode]])
        most = np.append(rewards[legal, episode], 0.0)
        for choice in [*masked[:MASKED_CHOICES_TRIED], choices, -1] if len(legal) else []:
            same = alike(allowed, situations[choice, episode])
            name = f"choice {choice} of kind {player.env.action_kinds[varied[2][episode]]!r}"
            if not same.any():
                yield f"{name} leads where no legal choice does"
            elif rewards[choice, episode] > most[same].max() + 1e-4:
                yield f"{name} earns more than a legal way to the same place"


def _situation(step: Any) -> np.ndarray:
    """All but the rewards, since an environment may charge for an illegal choice."""
    return as_rows(step._replace(reward=None, reward_terms=None), 1)

"""The host's side of one run: compiled chunks, with logging and saving between them."""

import dataclasses
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxatc.core.programs import identity_key
from jaxatc.ppo import Ppo
from jaxatc.ppo.trainer import Metrics, TrainState
from jaxatc.problem.scoring import Player, Scores
from jaxatc.runs import checkpoints, cluster, migration
from jaxatc.runs.config import RunConfig
from jaxatc.runs.directory import CURVE, METRICS, RunDirectory
from jaxatc.runs.groups import by_group
from jaxatc.runs.loops import Loop, Order, blank_state
from jaxatc.runs.milestones import Milestones
from jaxatc.runs.policies import carried_over, save_policy, starting_policy

Result = dict[str, Any]


class Trainee(NamedTuple):
    config: RunConfig
    directory: RunDirectory
    report: Callable[[int], None]  # is told the number of decisions made so far


def train_together(trainees: Sequence[Trainee], stop: threading.Event) -> list[Result | None]:
    """Train runs that share a program to the end, each from wherever its directory left off.

    A result is None if `stop` came first.
    """
    results: dict[int, Result | None] = {}
    going: dict[int, _Run] = {}
    for index, (config, directory, _) in enumerate(trainees):
        results[index] = directory.result_of(config)
        if results[index] is None:
            is_new = config.curriculum.start_from and not directory.config_file.exists()
            budget = directory.open(
                config, starting_policy(config).params_sha256 if is_new else None
            )
            going[index] = _Run.resume(Milestones(config, budget), directory)
    loop = None
    while going:
        for index, run in list(going.items()):
            trainees[index].report(run.steps)
            if run.failure or run.is_trained or stop.is_set():
                results[index] = going.pop(index).close()
            else:
                run.save_if_due()
        if going:
            # In a curriculum, those that are a stage ahead wait for the others.
            last = min(going.values(), key=lambda run: run.steps)
            shared = identity_key(last.learner.program_identity())
            alike = [
                r for r in going.values() if identity_key(r.learner.program_identity()) == shared
            ]
            loop = _advance(alike, loop)
    return [results[index] for index in range(len(trainees))]


def _advance(runs: Sequence["_Run"], loop: Loop | None) -> Loop:
    """One chunk of updates for runs that share a program."""
    first, states = runs[0], [run.state for run in runs]
    goes_on = loop is not None and loop.holds(states)
    cluster.announce(first.milestones, first.steps, goes_on)
    if loop is None or not goes_on:
        loop = Loop(first.learner, first.milestones.config, first.state)
        loop.load(cluster.share(loop.pack(states)))
    started = time.perf_counter()
    orders = [Order.of(run.learner, run.milestones.next_stop(run.steps)) for run in runs]
    outcomes = loop(cluster.share(loop.pack(orders)), len(runs))
    elapsed_s = time.perf_counter() - started
    for run, (state, metrics) in zip(runs, outcomes, strict=True):
        run.train_s += elapsed_s
        run.compile_s = max(run.compile_s, loop.program.compile_s)
        run.take(state, metrics)
    return loop


def _divergence(state: TrainState, metrics: Metrics) -> str | None:
    advice = "; try a lower ppo.learning_rate in another --out"
    for name in ("value_loss", "policy_loss"):
        for update in metrics["iteration"][~np.isfinite(metrics[name])]:
            return f"{name} was NaN or infinite in update {update}{advice}"
    if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state.params)):
        return f"the parameters were NaN or infinite after update {state.iteration}{advice}"
    return None


@dataclasses.dataclass
class _Run:
    milestones: Milestones
    directory: RunDirectory
    learner: Ppo
    state: TrainState
    saved_steps: int
    train_s: float  # in the compiled loop
    compile_s: float  # of that loop
    resumed_from_step: int
    failure: str | None = None
    saved_at: float = dataclasses.field(default_factory=time.monotonic)

    @classmethod
    def resume(cls, milestones: Milestones, directory: RunDirectory) -> "_Run":
        steps, arrays, notes = directory.rewind() or (0, {}, {})
        learner = milestones.learner_at(steps)
        state = blank_state(learner, milestones.config.seed)
        if milestones.lead_in_sees_otherwise():
            last = blank_state(milestones.last_learner(), milestones.config.seed)
            state = state._replace(params=last.params, optimiser_state=last.optimiser_state)
        if arrays:
            state, episodes_kept = migration.restore(state, arrays, notes["format_version"])
            if not episodes_kept:
                directory.note_fresh_episodes(steps)
        elif milestones.config.curriculum.start_from:
            params = carried_over(starting_policy(milestones.config).params, state.params)
            state = state._replace(params=jax.device_put(params))
        train_s, compile_s = notes.get("train_s", 0.0), notes.get("compile_s", 0.0)
        run = cls(milestones, directory, learner, state, steps, train_s, compile_s, steps)
        if steps == 0:
            run._add_to_curve()
        return run

    @property
    def steps(self) -> int:
        return int(self.state.steps)

    @property
    def is_trained(self) -> bool:
        return self.steps >= self.milestones.config.ppo.total_steps

    def take(self, state: TrainState, metrics: Metrics) -> None:
        """Log a chunk's outcome, then do whatever the milestones has due."""
        milestones, before, self.state = self.milestones, self.steps, state
        names = sorted(metrics, key=lambda name: name not in ("iteration", "steps"))
        busy = np.flatnonzero(metrics["iteration"])
        self.directory.append(METRICS, [{name: metrics[name][i] for name in names} for i in busy])
        if failure := _divergence(state, metrics):
            self.failure = failure
            return
        if self.steps >= milestones.next_evaluation(before):
            self._add_to_curve()
        if milestones.stage_at(self.steps) != milestones.stage_at(before):
            self.learner = milestones.learner_at(self.steps)
            episodes = blank_state(self.learner, milestones.config.seed).episodes
            self.state = self.state._replace(episodes=episodes)

    def _add_to_curve(self) -> None:
        score = self._score(brief=True).summary
        self.directory.append(CURVE, [{"steps": self.steps, "train_s": self.train_s} | score])

    def save_if_due(self) -> None:
        if time.monotonic() - self.saved_at >= self.milestones.config.checkpoint.every_s:
            self._save()

    def close(self) -> Result | None:
        resumed = {"resumed_from_step": self.resumed_from_step}
        if self.failure:
            result = {"status": "failed", "steps": self.steps, "cause": self.failure}
            self.directory.finish(result)
            return result | resumed
        self._save()
        return self._finish() | resumed if self.is_trained else None

    def _save(self) -> None:
        if self.steps > self.saved_steps:
            notes = {
                "train_s": self.train_s,
                "compile_s": self.compile_s,
                "tables": self.directory.table_fingerprints(),
            }
            arrays = migration.to_arrays(self.state)
            checkpoints.save(self.directory.checkpoints, self.steps, arrays, notes)
            self.saved_steps, self.saved_at = self.steps, time.monotonic()

    def _finish(self) -> Result:
        config, params = self.milestones.config, self.state.params
        scores = self._score()
        result = {
            "status": "done",
            "steps": self.steps,
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(params)),
            "steps_per_s": self.steps / self.train_s,
            "train_s": self.train_s,
            "compile_s": self.compile_s,
            "params_sha256": save_policy(self.directory.policy_file, config, params),
            "evaluation": scores.summary,
        }
        self.directory.finish(result, by_group(scores))
        return result

    def _score(self, brief: bool = False) -> Scores:
        config, player = self.milestones.config, Player(network=self.learner.network)
        candidate = config.candidate(config.arch.name, player, self.state.params)
        return config.source.problem.score(candidate, brief)

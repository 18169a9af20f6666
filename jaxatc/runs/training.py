"""The host's side of one run: compiled chunks, with logging and saving between them."""

import dataclasses
import functools
import threading
import time
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from jaxatc.ppo import Ppo, TrainState
from jaxatc.runs import checkpoints
from jaxatc.runs.config import RunConfig
from jaxatc.runs.directory import CURVE, METRICS, RunDirectory
from jaxatc.runs.policies import Player, save_policy
from jaxatc.runs.programs import program
from jaxatc.runs.scoring import Exam
from jaxatc.runs.storage import FORMAT_VERSION, read_json, write_json
from jaxatc.runs.timetable import Timetable

Result = dict[str, Any]


def train_run(
    config: RunConfig, directory: RunDirectory, report: Callable[[int], None], stop: threading.Event
) -> Result | None:
    """Train to the end, from wherever the directory left off. None if `stop` came first.

    `report` is told the number of decisions made so far.
    """
    timetable = Timetable(config, directory.open(config))
    if directory.result_file.exists() and directory.policy_file.exists():
        result = read_json(directory.result_file)
        return result | {"resumed_from_step": result["steps"]}

    run = _Run.resume(timetable, directory)
    resumed_from_step, saved_at = run.steps, time.monotonic()
    while run.steps < config.ppo.total_steps and not stop.is_set():
        report(run.steps)
        run.advance()
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(run.state.params)):
            cause = "the parameters became NaN; try a lower ppo.learning_rate in another --out"
            return {"status": "failed", "steps": run.steps, "cause": cause}
        if time.monotonic() - saved_at >= config.checkpoint.every_s:
            run.save()
            saved_at = time.monotonic()
    run.save()
    if run.steps < config.ppo.total_steps:
        return None
    return run.finish() | {"resumed_from_step": resumed_from_step}


def exam_of(config: RunConfig) -> Exam:
    return Exam(config.source, config.env, config.traffic, config.evaluation)


def _blank_state(learner: Ppo, seed: int) -> TrainState:
    return program(learner, "init").compile(learner.init, np.uint32(0))(np.uint32(seed))


@dataclasses.dataclass
class _Run:
    timetable: Timetable
    directory: RunDirectory
    learner: Ppo
    state: TrainState
    saved_steps: int
    train_s: float  # in the compiled loop
    compile_s: float  # of that loop
    chunk: Callable[..., Any] | None = None  # the learner's loop, once compiled

    @classmethod
    def resume(cls, timetable: Timetable, directory: RunDirectory) -> "_Run":
        steps, arrays, notes = checkpoints.load_latest(directory.checkpoints) or (0, {}, {})
        learner = timetable.learner_at(steps)
        state = _blank_state(learner, timetable.config.seed)
        if arrays:
            state = checkpoints.fill(state, arrays)
        directory.rewind_tables(notes.get("table_sizes", {}))
        train_s, compile_s = notes.get("train_s", 0.0), notes.get("compile_s", 0.0)
        run = cls(timetable, directory, learner, state, steps, train_s, compile_s)
        if steps == 0:
            run._add_to_curve()
        return run

    @property
    def steps(self) -> int:
        return int(self.state.steps)

    def advance(self) -> None:
        """One chunk of updates, then whatever the timetable has due."""
        timetable, before = self.timetable, self.steps
        self._update(np.uint32(timetable.next_stop(before)))
        if self.steps >= timetable.next_evaluation(before):
            self._add_to_curve()
        if timetable.stage_at(self.steps) != timetable.stage_at(before):
            self.learner, self.chunk = timetable.learner_at(self.steps), None
            episodes = _blank_state(self.learner, timetable.config.seed).episodes
            self.state = self.state._replace(episodes=episodes)

    def _add_to_curve(self) -> None:
        score = exam_of(self.timetable.config).score(self._player(), self.state.params, brief=True)
        self.directory.append(CURVE, [{"steps": self.steps, "train_s": self.train_s} | score])

    def _update(self, until_steps: np.uint32) -> None:
        if self.chunk is None:
            length = self.timetable.config.checkpoint.updates_per_chunk
            loop = program(self.learner, length)
            run = functools.partial(self.learner.run, iterations=length)
            self.chunk = loop.compile(run, self.state, until_steps)
            self.compile_s = max(self.compile_s, loop.compile_s)
        started = time.perf_counter()
        self.state, metrics = self.chunk(self.state, until_steps)
        metrics = jax.device_get(metrics)
        self.train_s += time.perf_counter() - started
        names = sorted(metrics, key=lambda name: name not in ("iteration", "steps"))
        busy = np.flatnonzero(metrics["iteration"])
        self.directory.append(METRICS, [{name: metrics[name][i] for name in names} for i in busy])

    def save(self) -> None:
        if self.steps > self.saved_steps:
            notes = {
                "train_s": self.train_s,
                "compile_s": self.compile_s,
                "table_sizes": self.directory.table_sizes(),
            }
            checkpoints.save(self.directory.checkpoints, self.steps, self.state, notes)
            self.saved_steps = self.steps

    def finish(self) -> Result:
        config, params = self.timetable.config, self.state.params
        result = {
            "format_version": FORMAT_VERSION,
            "status": "done",
            "steps": self.steps,
            "parameters": sum(leaf.size for leaf in jax.tree.leaves(params)),
            "steps_per_s": self.steps / self.train_s,
            "train_s": self.train_s,
            "compile_s": self.compile_s,
            "params_sha256": save_policy(self.directory.policy_file, config, params),
            "evaluation": exam_of(config).score(self._player(), params),
        }
        write_json(self.directory.result_file, result)
        return result

    def _player(self) -> Player:
        return Player(network=self.learner.network)

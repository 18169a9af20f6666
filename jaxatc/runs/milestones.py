"""When a run changes stage and when it is evaluated, counted in decisions."""

import dataclasses
import math

import jax

from jaxatc.ppo import Ppo
from jaxatc.ppo.shards import Shards
from jaxatc.runs.config import RunConfig, round_up


@dataclasses.dataclass(frozen=True)
class Milestones:
    """A function of the decision count alone, so that a `TrainState` fixes the position in it."""

    config: RunConfig
    schedule_steps: int  # the budget that the run began with

    def stage_at(self, steps: int) -> str | None:
        """The curriculum's stage, or None once the run is on its own environment."""
        return next((stage for stage, end in self._lead_in() if steps < end), None)

    def learner_at(self, steps: int) -> Ppo:
        config = self.config
        env, num_envs = config.source.training_env, config.ppo.num_envs
        if name := self.stage_at(steps):
            stage = config.stage(name).training_env
            # As many actors in an update as the main stage has.
            env, num_envs = stage, max(num_envs * env.num_actors // stage.num_actors, 1)
        shards = Shards(config.placement.devices)
        num_envs = round_up(num_envs, shards.count)
        ppo = dataclasses.replace(config.ppo, total_steps=self.schedule_steps, num_envs=num_envs)
        return Ppo(env, config.make_network(), ppo, shards)

    def last_learner(self) -> Ppo:
        return self.learner_at(self.schedule_steps)

    def lead_in_sees_otherwise(self) -> bool:
        """Whether a stage has other inputs than the run's own environment, which decides them."""
        sources = [self.config.source, *map(self.config.stage, self.config.curriculum.stages)]
        return len({jax.tree.structure(each.shapes[1].observation) for each in sources}) > 1

    def next_evaluation(self, steps: int) -> int:
        budget = self.schedule_steps if steps < self.schedule_steps else self.config.ppo.total_steps
        interval = math.ceil(budget / self.config.evaluation.points)
        return min((steps // interval + 1) * interval, self.config.ppo.total_steps)

    def next_stop(self, steps: int) -> int:
        ends = [end for _, end in self._lead_in() if steps < end]
        return min([self.next_evaluation(steps), *ends])

    def _lead_in(self) -> list[tuple[str, int]]:
        """The curriculum's stages, each with the decision count at which it ends."""
        stages, share = self.config.curriculum.stages, self.config.curriculum.share
        return [
            (stage, round(self.schedule_steps * share * position / len(stages)))
            for position, stage in enumerate(stages, start=1)
        ]

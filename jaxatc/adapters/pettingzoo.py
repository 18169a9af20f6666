"""The airspace through PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any

import jax
import numpy as np

from jaxatc.atc.env import AtcEnv
from jaxatc.atc.generators.stages import STAGES
from jaxatc.atc.rules.clearances import KINDS, NUM_CHOICES
from jaxatc.core.errors import InputError, unknown
from jaxatc.core.programs import program
from jaxatc.core.types import TimeStep, take
from jaxatc.problem.registry import make

try:
    import pettingzoo
    from gymnasium import spaces
except ImportError:
    raise InputError('This adapter needs PettingZoo: pip install "jaxatc[pettingzoo]".') from None

FEATURE_BOUND = 4.0

ByAgent = dict[str, Any]


def parallel_env(name: str, **settings: Any) -> "ParallelAirspace":
    """An agent for each flight, from its entry to its exit. Settings are as for `jaxatc.make`."""
    if name not in STAGES:
        raise unknown("airspace", name, STAGES)
    return ParallelAirspace(name, make(name, **settings))  # type: ignore[arg-type]


class ParallelAirspace(pettingzoo.ParallelEnv):
    """`info["action_mask"]` suits `action_space.sample`. An illegal choice changes nothing."""

    render_mode = None

    def __init__(self, name: str, env: AtcEnv) -> None:
        self.metadata = {"name": name, "render_modes": []}
        self.possible_agents = [f"aircraft_{slot}" for slot in range(env.num_actors)]
        self.agents: list[str] = []
        self._slots = {agent: slot for slot, agent in enumerate(self.possible_agents)}
        self._env, self._random = env, np.random.default_rng()
        self._identity = (name, env.config)
        own, neighbours, present = jax.eval_shape(env.reset, jax.random.key(0))[1].observation

        def features(shape: tuple[int, ...]) -> spaces.Box:
            return spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, shape[1:], np.float32)

        self.observation_spaces = {
            agent: spaces.Dict(
                own=features(own.shape),
                neighbours=features(neighbours.shape),
                present=spaces.MultiBinary(present.shape[1]),
            )
            for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.MultiDiscrete([NUM_CHOICES] * len(KINDS))
            for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        """A seed gives the episode of `env.reset(jax.random.key(seed))`."""
        if seed is not None:
            self._random = np.random.default_rng(seed)
        key = jax.random.key(self._random.integers(2**32) if seed is None else seed % 2**32)
        self._state, step = self._call(self._env.reset, key)
        step = self._until_somebody_flies(step)
        return self._views(step, self.agents)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """An agent with no action keeps its clearance."""
        action = np.zeros((self._env.num_actors, len(KINDS)), np.int32)
        for agent in filter(actions.__contains__, self.agents):
            if np.asarray(actions[agent]) not in self.action_spaces[agent]:
                raise InputError(f"The action of {agent} should be three whole numbers, 0 to 3.")
            action[self._slots[agent]] = actions[agent]
        acted = self.agents
        self._state, outcome = self._call(self._env.step, self._state, action)
        step = self._until_somebody_flies(outcome)
        told = list(dict.fromkeys(acted + self.agents))
        observations, infos = self._views(step, told)
        rewards = {agent: float(outcome.reward[self._slots[agent]]) for agent in told}
        ended = {agent: bool(outcome.terminated[self._slots[agent]]) for agent in told}
        return observations, rewards, ended, dict.fromkeys(told, False), infos

    def _call(self, function: Any, *arguments: Any) -> tuple[Any, TimeStep]:
        compiled = program(self._identity, function.__name__).compile(function, *arguments)
        state, step = compiled(*arguments)
        return state, jax.device_get(step)

    def _until_somebody_flies(self, step: TimeStep) -> TimeStep:
        """PettingZoo takes an empty list of agents for the end of the episode."""
        silence = np.zeros((self._env.num_actors, len(KINDS)), np.int32)
        while not (step.active.any() or step.done):
            self._state, step = self._call(self._env.step, self._state, silence)
        self.agents = [self.possible_agents[slot] for slot in np.flatnonzero(step.active)]
        return step

    def _views(self, step: TimeStep, agents: list[str]) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for agent in agents:
            seen, legal = take((step.observation, step.action_mask), self._slots[agent])
            observations[agent] = seen._replace(present=seen.present.astype(np.int8))._asdict()
            infos[agent] = {"action_mask": tuple(legal.astype(np.int8))}
        return observations, infos

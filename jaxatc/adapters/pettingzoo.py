"""Any environment through PettingZoo's parallel API."""

import uuid
from collections.abc import Hashable, Mapping
from typing import Any

import jax
import numpy as np

from jaxatc.core.errors import InputError
from jaxatc.core.programs import program
from jaxatc.core.types import Env, PyTree, TimeStep, take
from jaxatc.problem.registry import make, named, problem_of

try:
    import pettingzoo
    from gymnasium import spaces

    from jaxatc.adapters import gym_spaces
except ImportError:
    raise InputError('This adapter needs PettingZoo: pip install "jaxatc[pettingzoo]".') from None

__all__ = ["parallel_env"]

ByAgent = dict[str, Any]


def parallel_env(name: str | Env, *, flat: bool = False, **settings: Any) -> "ParallelActors":
    """Make a PettingZoo `ParallelEnv`. `info["action_mask"]` suits `action_space.sample`.

    Args:
        name: An environment's name, as for `jaxatc.make`, or an `Env` itself.
        flat: If false, each actor is an agent from its entry to its exit. If true, each slot is an
            agent for the whole episode and sees one flat `Box`, as vectorising wrappers need.
        **settings: As for `jaxatc.make`, with a name only.

    Returns:
        The environment. Its rewards are `TimeStep.reward`, and `info["learning_reward"]` holds
        `Env.learning_reward`.

    Example:
        >>> from jaxatc.adapters.pettingzoo import parallel_env
        >>> env = parallel_env("atc-stage2", flat=True)
        >>> env.possible_agents, env.observation_space("aircraft_0").shape
        (['aircraft_0', 'aircraft_1'], (30,))
    """
    adapter = ParallelSlots if flat else ParallelActors
    if not isinstance(name, Env):
        env = make(name, **settings)
        return adapter(
            name, env, (name, named(name).sha256, repr((named(name).additions.defaults, settings)))
        )
    if settings:
        raise InputError(f"Settings go with a name, and an Env has its own: drop {min(settings)}.")
    return adapter(type(name).__name__, name, uuid.uuid4())


class ParallelActors(pettingzoo.ParallelEnv):
    """An agent for each actor, from its entry to its exit."""

    render_mode = None
    _view: gym_spaces.Nested | gym_spaces.Flat = gym_spaces.Nested()

    def __init__(self, name: str, env: Env, identity: Hashable) -> None:
        """Adapters with one `identity`, such as copies, share their compiled programs."""
        self.metadata = {"name": name, "render_modes": []}
        self._env, self._identity = env, identity
        # Only a seed sets this. Otherwise copies of one adapter would all play the same episodes.
        self._random: np.random.Generator | None = None
        state, step = jax.eval_shape(env.reset, jax.random.key(0))
        _, kinds, choices = step.action_mask.shape
        self._silence = np.zeros((env.num_actors, kinds), np.int32)
        self._slots: dict[str, int] = {}  # of the live agents
        self._gone: set[str] = set()
        self._state: PyTree = None

        self._problem = problem = problem_of(env)
        count, bound = self._count_agents(state), problem.feature_bound
        self.possible_agents = [f"{problem.actor_noun}_{index}" for index in range(count)]
        self.agents: list[str] = []
        self.observation_spaces = {
            agent: self._view.space(step.observation, bound) for agent in self.possible_agents
        }
        self.action_spaces = {
            agent: spaces.MultiDiscrete([choices] * kinds) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[ByAgent, ByAgent]:
        """A seed gives the episode of `env.reset(jax.random.key(seed))`."""
        if seed is None:
            seed = int((self._random or np.random.default_rng()).integers(2**32))
        else:
            self._random = np.random.default_rng(seed)
        self._gone = set()
        first, _ = self._call("reset", jax.random.key(seed % 2**32))
        step = self._until_somebody_acts(first)
        return self._views(step, self._slots)

    def step(self, actions: Mapping[str, Any]) -> tuple[ByAgent, ...]:
        """An agent with no action takes choice 0, which in the airspace keeps its clearance."""
        acted = self._slots
        if not acted:  # SuperSuit's black death learns of the end only from a step after it
            return {}, {}, {}, {}, {}
        outcome, learning_reward = self._call("step", self._state, self._action(actions))
        self._gone |= self._leavers(outcome)
        step = self._until_somebody_acts(outcome)
        observations, infos = self._views(step, acted | self._slots)
        rewards, terminations, truncations = {}, {}, {}
        for agent in observations:
            # A newcomer's slot still shows what its last actor earned.
            slot, over = acted.get(agent), agent not in self._slots
            rewards[agent] = 0.0 if slot is None else float(outcome.reward[slot])
            infos[agent]["learning_reward"] = 0.0 if slot is None else float(learning_reward[slot])
            infos[agent]["terminated"] = slot is not None and bool(outcome.terminated[slot])
            truncations[agent] = over and bool(step.truncated) and not infos[agent]["terminated"]
            terminations[agent] = over and not truncations[agent]
        return observations, rewards, terminations, truncations, infos

    def _action(self, actions: Mapping[str, Any]) -> np.ndarray:
        action = self._silence.copy()
        for agent in filter(actions.__contains__, self._slots):
            space = self.action_spaces[agent]
            if np.asarray(actions[agent]) not in space:
                raise InputError(
                    f"The action of {agent} should be a list of {len(space)} whole numbers,"
                    f" 0 to {space.nvec[0] - 1}."
                )
            action[self._slots[agent]] = actions[agent]
        return action

    def _call(self, method: str, *arguments: Any) -> tuple[TimeStep, np.ndarray]:
        """Returns the time step and the learning reward."""

        def function(*arguments: Any) -> tuple[PyTree, TimeStep, jax.Array]:
            state, step = getattr(self._env, method)(*arguments)
            return state, step, self._env.learning_reward(step)

        compiled = program("pettingzoo", self._identity, method).compile(function, *arguments)
        self._state, *shown = compiled(*arguments)
        return jax.device_get(tuple(shown))

    def _until_somebody_acts(self, step: TimeStep) -> TimeStep:
        """PettingZoo takes an empty list of agents for the end of the episode."""
        while not (step.active.any() or step.done):
            step, _ = self._call("step", self._state, self._silence)
        self._slots = {} if step.done else self._live_agents(step)
        self.agents = list(self._slots)
        return step

    def _views(self, step: TimeStep, slots: dict[str, int]) -> tuple[ByAgent, ByAgent]:
        observations, infos = {}, {}
        for agent, slot in slots.items():
            active = bool(step.active[slot]) and agent not in self._gone
            # What a slot shows after its actor has left is padding, or the next actor's view.
            blank = agent in self._gone or not (active or step.truncated)
            seen = take(step.observation, slot)
            seen = jax.tree.map(np.zeros_like, seen) if blank else seen
            observations[agent] = self._view.observation(seen, active)
            legal = tuple(step.action_mask[slot].astype(np.int8))
            infos[agent] = {"action_mask": legal, "active": active}
        return observations, infos

    def _count_agents(self, state: PyTree) -> int:
        return self._problem.actor_count(self._env, state)

    def _live_agents(self, step: TimeStep) -> dict[str, int]:
        actors = np.asarray(self._problem.actor_ids(self._env, self._state))
        live = {self.possible_agents[actors[slot]]: int(slot) for slot in step.active.nonzero()[0]}
        if self._gone & live.keys():
            raise InputError(
                f"{self.metadata['name']} reuses the slot of {min(self._gone & live.keys())}, and"
                " a PettingZoo agent cannot return. Pass flat=True for an agent in each slot."
            )
        return live

    def _leavers(self, outcome: TimeStep) -> set[str]:
        return {agent for agent, slot in self._slots.items() if outcome.terminated[slot]}


class ParallelSlots(ParallelActors):
    """An agent for each slot, for the whole episode. An empty slot sees zeros and earns nothing."""

    _view = gym_spaces.Flat()

    def _count_agents(self, state: PyTree) -> int:
        return self._env.num_actors

    def _live_agents(self, step: TimeStep) -> dict[str, int]:
        return {agent: slot for slot, agent in enumerate(self.possible_agents)}

    def _leavers(self, outcome: TimeStep) -> set[str]:
        return set()

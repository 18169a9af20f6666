"""PPO as pure functions of one state. It knows the `Env` protocol, and no environment."""

import dataclasses
import functools
from typing import NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from jaxtyping import Array, ArrayLike, Bool, UInt32

from jaxatc.core.actor_critic import initial_params
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.core.precision import in_float32
from jaxatc.core.settings import with_traced
from jaxatc.core.types import Env, PyTree, take
from jaxatc.ppo.advantages import generalised_advantages, standardise
from jaxatc.ppo.branching import for_every_seed, if_due
from jaxatc.ppo.config import RUN_TIME_SETTINGS, PpoConfig
from jaxatc.ppo.forward import with_central_critic
from jaxatc.ppo.loss import Samples, summed_loss
from jaxatc.ppo.restarts import Episodes, Stream, blank_episodes, context_of
from jaxatc.ppo.rollout import Transition, collect
from jaxatc.ppo.shards import UNSHARDED, Shards
from jaxatc.ppo.update import improve, make_optimiser

Metrics = dict[str, Array]


class TrainState(NamedTuple):
    """Everything that a run needs to go on. Keys derive from the seed and the iteration.

    Attributes:
        params: The network's parameters, for `as_policy`.
        steps: The decisions that active actors have made.
        iteration: The updates so far.
    """

    seed: UInt32[Array, ""]
    iteration: UInt32[Array, ""]
    steps: UInt32[Array, ""]
    schedule_steps: UInt32[Array, ""]  # where schedules end, and stay if the run is extended
    params: PyTree
    optimiser_state: optax.OptState
    episodes: Episodes


@dataclasses.dataclass(frozen=True)
class Ppo:
    """Proximal policy optimisation, with one set of parameters for all actors.

    Args:
        env: The environment.
        network: A per-actor module or an `ActorCritic`.
        config: The learner's settings.
        shards: The devices that the scenarios are spread over. Only a sweep sets this.

    Example:
        >>> import flax.linen as nn, jax, jaxatc
        >>> from jaxatc.networks import Recurrent
        >>> from jaxatc.ppo import Ppo, PpoConfig
        >>> class Linear(nn.Module):
        ...     @nn.compact
        ...     def __call__(self, observation):
        ...         heads = nn.Dense(13)(observation.own)
        ...         return heads[:, :12].reshape(-1, 3, 4), heads[:, 12]
        >>> config = PpoConfig(num_envs=4, critic="central")
        >>> ppo = Ppo(jaxatc.make("atc-stage1"), Recurrent(Linear()), config)
        >>> jax.eval_shape(ppo.init, 0).episodes.memory.shape  # envs, actors, width
        (4, 1, 32)
    """

    env: Env
    network: nn.Module
    config: PpoConfig
    shards: Shards = UNSHARDED

    @in_float32
    def init(self, seed: ArrayLike) -> TrainState:
        """The state before the first update.

        Args:
            seed: Decides the parameters, the scenarios and every later draw.

        Returns:
            The state to pass to `run`.
        """
        seed = jnp.asarray(seed, jnp.uint32)
        episodes = blank_episodes(self.env, self.network, self.config.num_envs)
        key = derive_key(seed, Purpose.PARAMETERS)
        params = initial_params(self.network, key, take(episodes.step, 0))
        if self.config.critic == "central":
            key = derive_key(seed, Purpose.PARAMETERS, 1)
            inputs = episodes.step.observation, context_of(self.env, episodes), episodes.memory
            params = with_central_critic(key, self.network, params, *inputs)
        return TrainState(
            seed=seed,
            iteration=jnp.uint32(0),
            steps=jnp.uint32(0),
            schedule_steps=jnp.uint32(self.config.total_steps),
            params=params,
            optimiser_state=make_optimiser(self.config).init(params),
            episodes=episodes,
        )

    @in_float32
    def run(
        self, state: TrainState, until_steps: ArrayLike, iterations: int, *, in_step: bool = False
    ) -> tuple[TrainState, Metrics]:
        """One scan of up to `iterations` updates, idle once `until_steps` decisions are made.

        How a run is cut into calls changes no bit of it.

        Args:
            state: From `init`, or from an earlier call.
            until_steps: The number of decisions, counted from the run's start, at which to stop.
            iterations: The most updates to make. It fixes the program's shape.
            in_step: Under `vmap`, all runs idle once any of them is done. They then keep the same
                count of updates, so SOAP renews their bases in the same gradient step.

        Returns:
            The new state, and metrics with a row for each update. Idle rows are all zero.

        Example:
            >>> import jaxatc
            >>> ppo = jaxatc.learner("atc-stage1", "deepsets", {"ppo.num_envs": 4})
            >>> train = jaxatc.compiling.jit(lambda seed: ppo.run(ppo.init(seed), 10_000, 3))
            >>> state, metrics = train(0)
            >>> metrics["iteration"].tolist()
            [1, 2, 3]
        """
        state = state._replace(episodes=self.shards.own_part(state.episodes))
        # Hidden from the compiler, constants give the bits that a sweep's arguments give.
        values = jax.lax.optimization_barrier(self.run_time_values())
        iterate = jax.jit(self.with_run_time_values(values).iterate)  # traced once, not twice
        idle = jax.tree.map(jnp.zeros_like, jax.eval_shape(iterate, state)[1])

        def iterate_or_idle(state: TrainState, wanted: Array) -> tuple[TrainState, Metrics]:
            unfinished = state.steps < jnp.asarray(until_steps, jnp.uint32)
            if in_step:
                unfinished = for_every_seed(unfinished)
            return if_due(wanted & unfinished, lambda: iterate(state), (state, idle))

        # The compiler would dissolve a loop of one turn, which can change the rounding.
        wanted = jnp.arange(max(iterations, 2)) < iterations
        state, metrics = jax.lax.scan(iterate_or_idle, state, wanted)
        metrics = jax.tree.map(lambda rows: rows[:iterations], metrics)
        return state._replace(episodes=self.shards.join(state.episodes)), metrics

    def run_time_values(self) -> PyTree:
        """The settings, with the environment's, that a compiled loop can take as arguments."""
        own = {name: getattr(self.config, name) for name in RUN_TIME_SETTINGS}
        values = {"ppo": own, "env": self.env.run_time_values()}
        return jax.tree.map(lambda x: x if isinstance(x, jax.Array) else np.float32(x), values)

    def with_run_time_values(self, values: PyTree) -> "Ppo":
        env = self.env.with_run_time_values(values["env"])
        return dataclasses.replace(self, env=env, config=with_traced(self.config, values["ppo"]))

    def program_identity(self) -> tuple:
        """Equal for learners whose `run` differs only in `run_time_values`."""
        config = with_traced(self.config, dict.fromkeys(("total_steps", *RUN_TIME_SETTINGS)))
        return self.env.program_identity(), self.network, config, self.shards

    def iterate(self, state: TrainState) -> tuple[TrainState, Metrics]:
        """Roll out, estimate advantages, update."""
        config, shards = self.config, self.shards
        first = shards.index() * len(state.episodes.started)
        stream = Stream(self.env, self.network, state.params, state.seed, first)
        key = derive_key(state.seed, Purpose.ACTIONS, state.iteration)
        episodes, transitions, sums = collect(stream, state.episodes, key, config.rollout_steps)
        last_value = stream.appraise(episodes).value
        samples, active = self.samples(transitions, last_value, state.episodes.memory)

        decisions, sums = shards.sum((transitions.active.sum(dtype=jnp.uint32), sums))
        means = jax.tree.map(lambda total: total / jnp.maximum(decisions, 1), sums)
        progress = jnp.minimum(state.steps / state.schedule_steps, 1.0)
        schedule = optax.linear_schedule(1.0, config.final_learning_rate_share, 1)
        learning_rate = config.learning_rate * schedule(progress)
        barrier = config.barrier_weight * (1 - progress)

        params, optimiser_state, diagnostics = improve(
            derive_key(state.seed, Purpose.SHUFFLING, state.iteration),
            functools.partial(summed_loss, self.network, config, barrier),
            state.params,
            state.optimiser_state,
            samples,
            active,
            learning_rate,
            config,
            shards,
        )
        state = state._replace(
            iteration=state.iteration + 1,
            steps=state.steps + decisions,
            params=params,
            optimiser_state=optimiser_state,
            episodes=episodes,
        )
        kinds = self.env.action_kinds
        return state, {
            "iteration": state.iteration,
            "steps": state.steps,
            "finished": sums["finished"],
            "mean_return": sums["return"] / sums["finished"],  # NaN if no actor finished
            "learning_rate": learning_rate,
            **diagnostics,
            **{f"entropy_{kind}": means["entropy"][i] for i, kind in enumerate(kinds)},
            **{f"use_{kind}": means["use"][i] for i, kind in enumerate(kinds)},
            **{f"reward_{name}": mean for name, mean in means["terms"].items()},
        }

    def samples(
        self, transitions: Transition, last_value: Array, first_memory: PyTree = None
    ) -> tuple[Samples, Array]:
        """The rollout in rows with advantages and value targets, and which samples are active."""
        # After the end of an episode the next row belongs to another, so use what it replaced.
        cut = jnp.broadcast_to(transitions.done[..., None], transitions.terminated.shape)
        next_value = jnp.where(cut[:-1], transitions.replaced_value[1:], transitions.value[1:])
        advantage = generalised_advantages(
            reward=transitions.reward,
            value=transitions.value,
            next_value=jnp.concatenate([next_value, last_value[None]]),
            terminated=transitions.terminated,
            cut=cut,
            discount=self.config.discount,
            gae_lambda=self.config.gae_lambda,
        )
        samples = Samples(
            observation=transitions.observation,
            action_mask=transitions.action_mask,
            action=transitions.action,
            log_prob=transitions.log_prob,
            advantage=standardise(advantage, transitions.active, self.shards),
            value_target=advantage + transitions.value,
            context=transitions.context,
        )
        return _in_rows(samples, transitions.active, first_memory)


def _in_rows(
    samples: Samples, active: Bool[Array, "time envs actors"], first_memory: PyTree
) -> tuple[Samples, Array]:
    """The smallest pieces that the network can be applied to alone, and `active` for `improve`."""
    if samples.context is None:  # one actor's step
        rows = jax.tree.map(lambda leaf: leaf.reshape(-1, *leaf.shape[3:]), samples)
        return rows, active.reshape(len(active), -1)
    if first_memory is None:  # one scenario's step
        rows = jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[:, None], samples)
        return rows, active[:, :, None]
    # One scenario's whole rollout.
    rows, active = jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), (samples, active))
    return rows._replace(memory=first_memory), active[None]

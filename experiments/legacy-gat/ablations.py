"""What the features, the reward, the central critic and imitation each add, over five seeds.

    python experiments/legacy-gat/ablations.py [NAME...]

The network is the readouts' MLP without the graph, which learns as well and three times as fast.
Nothing is tuned for a variant. It takes about twenty minutes of one core.
"""

import dataclasses
import sys
from typing import Any

import jax
import optax
from yardsticks import ENV, column, for_each, hand_rule, legal_only, scorer, show

import jaxatc
from jaxatc.adapters import AutoReset
from jaxatc.envs.allocation import EGO_FEATURES
from jaxatc.ppo import Ppo, as_policy

SEEDS = range(5)
IMITATED_TICKS, IMITATING_ENVS, IMITATION_RATE = 1000, 64, 0.003


class NoLookAhead(type(ENV)):
    def observe(self, state: Any) -> dict[str, jax.Array]:
        seen, needed_by = (
            super().observe(state),
            ENV.config.skills + EGO_FEATURES.index("needed_by"),
        )
        hidden = {name: seen[name].at[..., needed_by].set(0) for name in ("ego", "others")}
        return hidden | {
            "tasks": seen["tasks"].at[..., [column("needs_me"), column("soon")]].set(0)
        }


class MakespanReward(type(ENV)):
    def learning_reward(self, step: jaxatc.TimeStep) -> jax.Array:
        return step.reward / 5


def learner(env: type | None = None, **settings: object) -> Ppo:
    chosen = {"env.order": "simultaneous", "network.readout": "flat"}
    chosen |= {key.replace("_", ".", 1): value for key, value in settings.items()}
    ppo = jaxatc.learner("allocation", "gat", chosen)
    return dataclasses.replace(ppo, env=env(ENV.config)) if env else ppo


def imitate(ppo: Ppo, params: Any, seed: jax.Array) -> Any:
    """Learn the hand rule's choices in the states that the network itself reaches."""
    env = AutoReset(ENV)
    optimiser = optax.adam(optax.linear_schedule(IMITATION_RATE, 0, IMITATED_TICKS))

    def loss(params: Any, step: jaxatc.TimeStep) -> tuple:
        apply = jax.vmap(ppo.network.apply, (None, 0, 0, None))
        logits = legal_only(apply({"params": params}, step.observation, step.active, None)[0], step)
        taught = hand_rule(step)
        return optax.softmax_cross_entropy_with_integer_labels(logits, taught).mean(), logits

    def learn(carry: tuple, key: jax.Array) -> tuple:
        params, moments, state, step = carry
        gradient, logits = jax.grad(loss, has_aux=True)(params, step)
        change, moments = optimiser.update(gradient, moments)
        later = jax.vmap(env.step)(state, jax.random.categorical(key, logits))[:2]
        return (optax.apply_updates(params, change), moments, *later), None

    keys = jax.random.split(jax.random.key(seed), IMITATING_ENVS + IMITATED_TICKS)
    start = params, optimiser.init(params), *jax.vmap(env.reset)(keys[:IMITATING_ENVS])
    return jax.lax.scan(learn, start, keys[IMITATING_ENVS:])[0][0]


def row(label: str, ppo: Ppo, imitation: bool = False, reinforcement: bool = True) -> None:
    def train(seed: jax.Array) -> Any:
        state, config = ppo.init(seed), ppo.config
        if imitation:
            state = state._replace(params=imitate(ppo, state.params, seed))
        updates = config.total_steps // (config.num_envs * config.rollout_steps * 12) + 1
        return (ppo.run(state, config.total_steps, updates)[0] if reinforcement else state).params

    trained = jaxatc.compiling.jit(train)
    score = scorer(lambda params: for_each(as_policy(ppo.network, params)), ppo.env)
    show(label, *(score(trained(seed)) for seed in SEEDS))


ROWS = {
    "defaults": lambda: row("the defaults", learner()),
    "features": lambda: row("without `needs_me`, `soon` and `needed_by`", learner(NoLookAhead)),
    "reward": lambda: row(
        "the makespan / 5 as reward, discounted by 0.99", learner(MakespanReward, ppo_discount=0.99)
    ),
    "critic": lambda: row("with the central critic", learner(ppo_critic="central")),
    "imitation": lambda: row("imitation of the rule alone", learner(), True, False),
    "warm": lambda: row("imitation, then PPO", learner(), True),
    "gat": lambda: row("imitation alone, by `gat`", learner(network_readout="gat"), True, False),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or ROWS:
        ROWS[name]()

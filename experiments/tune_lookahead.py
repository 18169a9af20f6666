"""Choose the settings of `lookahead`, on the traffic and the costs of `pretrained`'s first run.

An evolution strategy on their logarithms: each generation flies new scenarios, the same for all
its candidates, and moves to the mean of the best third. None of these is a test scenario.
"""

import jax
import jax.numpy as jnp
import numpy as np

import jaxatc
from jaxatc.envs.atc import Lookahead

GENERATIONS, CANDIDATES, SCENARIOS = 10, 12, 32
COSTS = {
    "los_event_cost": 220,
    "los_cost_per_minute": 40,
    "conflict_cost_per_minute": 0,
    "detour_cost_per_nm": 1.3,
    "off_speed_cost_per_minute": 0.3,
    "instruction_cost": 0.7,
    "reversal_cost": 6,
    "off_level_cost_per_minute": 4,
    "missed_exit_cost": 250,
    "area_cost_per_minute": 250,
}
START = Lookahead(1.25, 100.0, 1.0, 1.5, 1.1, 1.5, 60.0, 4.0, 100.0)
LEAST = np.array(Lookahead(1, 0, 0, 0, 0, 0, 0, 0, 0))  # what each must exceed
ENV = jaxatc.make("atc-mixed", **COSTS)


def mean_return(rule: Lookahead, key: jax.Array) -> jax.Array:
    def fly_on(carry: tuple) -> tuple:
        state, step = ENV.step(carry[0], rule)
        return state, step.done, carry[2] + step.reward.sum()

    state, step = ENV.reset(key)
    start = state, step.done, jnp.zeros(())
    state, _, earned = jax.lax.while_loop(lambda carry: ~carry[1], fly_on, start)
    return earned / ENV.totals(state)["flights"]


def main() -> None:
    returns_of = jaxatc.compiling.jit(jax.vmap(mean_return, (0, None)))
    random, centre = np.random.default_rng(0), np.log(np.array(START) - LEAST)
    for generation in range(GENERATIONS):
        noise = 0.7 * 0.9**generation * random.normal(size=(CANDIDATES // 2, len(centre)))
        tried = centre + np.concatenate([noise, -noise])
        rules = Lookahead(*np.float32(LEAST + np.exp(tried)).T)
        keys = jax.random.split(jax.random.key(generation), SCENARIOS)
        returns = np.mean([returns_of(rules, key) for key in keys], axis=0)
        centre = tried[np.argsort(-returns)[: CANDIDATES // 3]].mean(0)
        best = Lookahead(*(float(f"{value:.3g}") for value in LEAST + np.exp(centre)))
        print(f"Returns from {returns.min():.1f} to {returns.max():.1f}. {best}", flush=True)


if __name__ == "__main__":
    main()

"""Whether attention goes to the real threat more than distance alone would.

    python experiments/study/attention.py runs/study experiments/results/attention

Each policy flies its own test scenarios. A decision counts if the aircraft observes at least two
neighbours, and `predict_conflicts`, which no network sees, gives it a conflict with one of them.
"""

import argparse
import functools
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
from jaxatc.envs.atc import predict_conflicts
from jaxatc.runs.problems import ATC

import jaxatc
from jaxatc.atc.network import attention_weights
from jaxatc.atc.observing.observation import observe
from jaxatc.atc.rules.motion import ground_velocity_kt
from jaxatc.atc.units import CLIMB_FT_PER_S, SECONDS_PER_MINUTE
from jaxatc.core.keys import Purpose, derive_key
from jaxatc.ppo import as_policy
from jaxatc.reports.records import Records
from jaxatc.runs.directory import RunDirectory
from jaxatc.runs.policies import read_policy

SCENARIOS, STEPS = 20, 128


def tally(weights: jax.Array, distance_nm: jax.Array, tlos_s: jax.Array) -> dict[str, jax.Array]:
    """Sums over the aircraft that count. Arrays are [aircraft, k], and infinite where absent."""
    counts = jnp.isfinite(tlos_s).any(1) & (jnp.isfinite(distance_nm).sum(1) > 1)
    is_threat = jax.nn.one_hot(tlos_s.argmin(1), weights.shape[1])
    nearness_rank = distance_nm.argsort(1).argsort(1)
    by_distance = jnp.take_along_axis(jnp.sort(weights, 1, descending=True), nearness_rank, 1)

    def measures(weights: jax.Array) -> jax.Array:
        """Tied weights share the first place, since rows come in order of threat."""
        first = weights == weights.max(1, keepdims=True)
        shares = jnp.stack([first / first.sum(1, keepdims=True), weights])
        return (shares * is_threat * counts[:, None]).sum((1, 2))

    return {"count": counts.sum(), "": measures(weights), "-by-distance": measures(by_distance)}


def geometry(env: jaxatc.Env, state: object) -> tuple[jax.Array, jax.Array]:
    """The distance to each observed neighbour, and the time until separation would be lost."""
    _, survey = observe(state, env.config)
    body, slots, present = state.fleet.body, survey.slots.T, survey.present.T
    position_nm = body.position_nm.to_array()
    velocity_kt = ground_velocity_kt(body.heading_deg, body.speed_kt, state.wind_kt).to_array()
    climbing = jnp.sign(jnp.round(state.fleet.clearance.level_ft - body.altitude_ft))
    climb_fpm = climbing * CLIMB_FT_PER_S * SECONDS_PER_MINUTE
    tlos_s = predict_conflicts(position_nm, body.altitude_ft, velocity_kt, climb_fpm).tlos_s
    distance_nm = jnp.linalg.norm(position_nm[slots] - position_nm[:, None], axis=-1)
    found = distance_nm, jnp.take_along_axis(tlos_s, slots, 1)
    return tuple(jnp.where(present, each, jnp.inf) for each in found)


@functools.cache
def watcher(network: object) -> object:
    env = jaxatc.make("atc-stage4")

    def watch(params: object, index: jax.Array) -> dict[str, jax.Array]:
        def advance(carry: tuple, _: None) -> tuple:
            state, step = carry
            weights = attention_weights(network, params, step.observation)
            action = as_policy(network, params)(None, step)
            return env.step(state, action), tally(weights, *geometry(env, state))

        start = env.reset(derive_key(0, Purpose.TEST_SCENARIOS, index))
        return jax.lax.scan(advance, start, length=STEPS)[1]

    return jaxatc.core.compiling.jit(jax.vmap(watch, (None, 0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "out"):
        parser.add_argument(name, type=Path)
    args, records = parser.parse_args(), Records()
    for run in sorted(args.runs.glob("stage4/atc-stage4/gat*/seed-*")):
        if RunDirectory(run).result()["status"] != "done":
            continue  # it has no attention to look at; the stage's own table counts it
        stored, record = read_policy(run, ATC, {}), RunDirectory(run).record()
        sums = watcher(stored.network)(stored.params, np.arange(SCENARIOS))
        count = int(sums.pop("count").sum())
        for suffix, values in sums.items():
            first, weight = 100 * np.sum(np.asarray(values, float), (0, 1)) / count
            row = {"run": f"{record['arch']}{suffix}/{run.name}", "status": "done"}
            row |= {"threat_first_percent": first, "threat_weight_percent": weight}
            records.add("runs", record, row)
    records.write(args.out)


if __name__ == "__main__":
    main()

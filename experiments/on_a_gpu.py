"""Check, benchmark and train on this machine's accelerator, and write one JSON file.

    python experiments/on_a_gpu.py gpu.json [--small]

It needs no network. It stops after 10 minutes, and the file holds what was finished by then.
`--small` shrinks everything, to try the script on a CPU.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, as_completed, wait
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import jaxatc

LIMIT_S, COMPILING_S, TIMED_UPDATES, REPEATS = 590, 360, 8, 3
FULL = {"env": "atc-stage4", "scenarios": (2048, 8192, 16_384), "trained": 2048, "updates": 100}
SMALL = {"env": "atc-stage2", "scenarios": (8,), "trained": 16, "updates": 3}
Figures = dict[str, Any]
Measure = Callable[[], Figures]


def batch(scenarios: int, precision: str = "float32") -> Figures:
    return {
        "ppo.num_envs": scenarios,
        "ppo.minibatch_size": 16 * scenarios,
        "network.precision": precision,
    }


def rules_agree(name: str) -> Measure:
    """The same scenarios under the same random actions, here and on the CPU."""
    env = jaxatc.make(name)

    def rewards(key: jax.Array) -> jax.Array:
        def advance(now: tuple, key: jax.Array) -> tuple:
            state, step = env.step(now[0], env.sample_action(key, now[1]))
            return (state, step), step.reward.sum()

        start, *keys = jax.random.split(key, 25)
        return jax.lax.scan(advance, env.reset(start), jnp.stack(keys))[1].sum()

    keys, play = jax.random.split(jax.random.key(0), 64), jax.jit(jax.vmap(rewards))
    here, on_cpu = play(keys), play(jax.device_put(keys, jax.devices("cpu")[0]))
    # Rounding may tip a loss that is on the edge, so a few scenarios may differ.
    alike = float(np.isclose(here, on_cpu, rtol=1e-3).mean())
    return lambda: {"scenarios_alike": alike, "passed": alike >= 0.9}


def training_rate(env: str, scenarios: int, precision: str) -> Measure:
    ppo = jaxatc.learner(env, "gat", batch(scenarios, precision))
    run = jaxatc.compiling.jit(lambda state: ppo.run(state, 2**31, TIMED_UPDATES)[0])
    warm = jax.block_until_ready(run(jaxatc.compiling.jit(ppo.init)(0)))

    def measure() -> Figures:
        state, rates = warm, []
        for _ in range(REPEATS):
            started, before = time.perf_counter(), int(state.steps)
            state = jax.block_until_ready(run(state))
            rates.append((int(state.steps) - before) / (time.perf_counter() - started))
        finite = all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(state.params))
        spread = [min(rates), max(rates)]
        return {"decisions_per_s": statistics.median(rates), "range": spread, "passed": finite}

    return measure


def learning(env: str, scenarios: int, updates: int) -> Measure:
    def train(steps: int) -> tuple[Figures, float]:
        settings = batch(scenarios) | {"ppo.total_steps": steps, "evaluation.points": 1}
        with tempfile.TemporaryDirectory() as folder:
            run = jaxatc.train(env, "gat", settings=settings, directory=folder)
            return run.evaluation, run.curve["train_s"].iloc[-1]

    train(1)  # compiles
    uncontrolled = jaxatc.evaluate("direct", env=env)["los_events"].item()

    def measure() -> Figures:
        steps = updates * scenarios * 16 * jaxatc.make(env).num_actors
        evaluation, train_s = train(steps)
        removed = 1 - evaluation["los_events"] / uncontrolled
        passed = removed > 0.95
        return {"decisions": steps, "train_s": train_s, "los_removed": removed, "passed": passed}

    return measure


def parts(small: bool) -> dict[str, Callable[[], Measure]]:
    """Each compiles what it needs, and returns what then measures."""
    sizes: Figures = SMALL if small else FULL
    env, rate = sizes["env"], partial(training_rate, sizes["env"])
    return {
        f"rules of {env}": partial(rules_agree, env),
        "rules of allocation": partial(rules_agree, "allocation"),
        f"learning {env}": partial(learning, env, sizes["trained"], sizes["updates"]),
        **{f"{n} scenarios": partial(rate, n, "float32") for n in sizes["scenarios"]},
        f"{sizes['trained']} scenarios in bfloat16": partial(rate, sizes["trained"], "bfloat16"),
    }


def work(
    out: Path, todo: dict[str, Callable[[], Measure]], compiling_s: float = COMPILING_S
) -> None:
    found: Figures = {"device": jax.devices()[0].device_kind, "jax": jax.__version__}
    found["parts"] = dict.fromkeys(todo)  # null until it is finished
    out.write_text(json.dumps(found, indent=2))
    # Compiling is most of the time, so the parts do it side by side. They are timed once all are
    # ready, unless one is so slow that waiting for it would leave no figures.
    with ThreadPoolExecutor() as pool:
        names = {pool.submit(prepare): name for name, prepare in todo.items()}
        ready, late = wait(names, compiling_s)
        for part in chain((part for part in names if part in ready), as_completed(late)):
            alone = all(other.done() for other in late)
            try:
                figures = part.result()()
            except (jax.errors.JaxRuntimeError, jaxatc.InputError) as error:  # as out of memory
                figures = {"error": str(error)[:300], "passed": False}
            found["parts"][names[part]] = figures | {"timed_alone": alone}
            out.write_text(json.dumps(found, indent=2))
            print(names[part], figures, file=sys.stderr)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--no-limit", action="store_true", help="go on after 10 minutes")
    args = parser.parse_args()
    if args.no_limit:
        work(args.out, parts(args.small))
    else:  # in a process of its own, since nothing else can stop the compiler
        try:
            subprocess.run([sys.executable, *sys.argv, "--no-limit"], timeout=LIMIT_S, check=True)
        except subprocess.TimeoutExpired:
            sys.exit(f"Time is up. {args.out} holds the parts that were finished.")

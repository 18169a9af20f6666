"""What the compiler costs a small sweep and the quick start, and what plain `jax.jit` costs a step.

    python experiments/compile_costs.py

It prints JSON, and takes about three minutes. Run nothing beside it.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import jax

import jaxatc

SMALL_SWEEP = "--env atc-stage2 --arch gat --seeds 0-1 --set ppo.total_steps=30000"
SCENARIOS, STEPS, ROUNDS = 16, 80, 30


def sweep(words: str, home: Path) -> dict[str, float]:
    """Sweeps in one `home` share a cache of compiled programs."""
    home.mkdir(exist_ok=True)
    command = [sys.executable, "-m", "jaxatc.sweep", *words.split()]
    environment = os.environ | {"XDG_CACHE_HOME": str(home)}
    before = os.times()
    subprocess.run(command, cwd=home, env=environment, check=True, capture_output=True)
    after = os.times()
    spent = (times.children_user + times.children_system for times in (after, before))
    return {"cpu_s": next(spent) - next(spent), "wall_s": after.elapsed - before.elapsed}


def sweeps(folder: Path) -> dict[str, dict[str, float]]:
    rate = f"{SMALL_SWEEP} --set ppo.learning_rate="
    return {
        "one rate, cold": sweep(f"{rate}0.001", folder / "one"),
        "another rate, warm": sweep(f"{rate}0.002 --out again", folder / "one"),
        "four rates, cold": sweep(f"{rate}[0.001,0.002,0.004,0.008]", folder / "four"),
        "quick start, cold": sweep("", folder / "quick"),
    }


def plain_over_tuned() -> float:
    """The time of stage 4 under `jax.jit` over that under `compiling.jit`, taking turns."""
    env = jaxatc.make("atc-stage4")

    def play(key: jax.Array) -> tuple:
        def advance(now: tuple, key: jax.Array) -> tuple:
            return env.step(now[0], env.sample_action(key, now[1])), None

        keys = jax.random.split(key, STEPS + 1)
        return jax.lax.scan(advance, env.reset(keys[0]), keys[1:])[0]

    keys = jax.random.split(jax.random.key(0), SCENARIOS)
    plain, tuned = (
        jit(jax.vmap(play)).lower(keys).compile() for jit in (jax.jit, jaxatc.compiling.jit)
    )

    def seconds(program: jax.stages.Compiled) -> float:
        started = time.perf_counter()
        jax.block_until_ready(program(keys))
        return time.perf_counter() - started

    return statistics.median(seconds(plain) / seconds(tuned) for _ in range(ROUNDS))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = sweeps(Path(folder))
    print(json.dumps(found | {"jax.jit over compiling.jit": plain_over_tuned()}, indent=2))

"""Put plausible faults into a copy of the project, one at a time. The tests must catch each.

python tests/faults.py [NAME...]
"""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The file, what it says, the fault, and the tests that should object.
FAULTS = {
    "truncation-as-termination": (
        "ppo/advantages.py",
        "jnp.where(terminated, 0.0, next_value)",
        "jnp.where(terminated | cut, 0.0, next_value)",
        "ppo/test_advantages.py",
    ),
    "advantages-off-by-one": (
        "ppo/trainer.py",
        "transitions.value[1:])",
        "transitions.value[:-1])",
        "ppo/test_advantages.py",
    ),
    "inactive-actors-counted": (
        "ppo/advantages.py",
        "shards.sum(active.sum())",
        "shards.sum(active.size)",
        "ppo/test_advantages.py",
    ),
    "one-scenario-for-ever": (
        "ppo/restarts.py",
        "first + index, count)",
        "first + index, 0)",
        "ppo/test_rollout.py",
    ),
    "key-used-twice": (
        "ppo/rollout.py",
        "jax.random.fold_in(key, index), (steps",
        "key, (steps",
        "ppo/test_rollout.py",
    ),
    "key-folded-twice": (
        "ppo/trainer.py",
        "Purpose.SHUFFLING, state.iteration",
        "Purpose.ACTIONS, state.iteration",
        "ppo/test_rollout.py::test_no_two_draws_of_a_run_have_equal_keys",
    ),
    "axes-swapped": (
        "core/actor_critic.py",
        "value.reshape(batch)",
        "value.reshape(batch[::-1]).T",
        "ppo/test_rollout.py",
    ),
    "ratio-not-one": (
        "ppo/rollout.py",
        "log_prob=log_prob.sum(-1)",
        "log_prob=log_prob.mean(-1)",
        "ppo/test_update.py",
    ),
    "samples-dropped": (
        "ppo/update.py",
        "size = math.ceil(total / minibatches)",
        "size = total // minibatches",
        "ppo/test_update.py",
    ),
    "memory-kept-into-the-next-episode": (
        "ppo/restarts.py",
        "jnp.ones_like(step.terminated)",
        "step.terminated",
        "ppo/test_memory.py::test_training_tells_a_new_actor_from_an_old_one",
    ),
    "memory-kept-for-the-next-flight": (
        "core/memory.py",
        "select(fresh, initial",
        "select(fresh.all(-1), initial",
        "ppo/test_memory.py::test_training_tells_a_new_actor_from_an_old_one",
    ),
    "memory-kept-in-an-empty-slot": (
        "core/memory.py",
        "select(active, memory, initial)",
        "memory",
        "ppo/test_memory.py::test_training_tells_a_new_actor_from_an_old_one",
    ),
    "memory-replayed-differently": (
        "ppo/trainer.py",
        "last_value, state.episodes.memory)",
        "last_value, episodes.memory)",
        "ppo/test_memory.py::test_the_update_replays_the_memory_of_the_rollout",
    ),
    "critic-leaks-into-the-actor": (
        "ppo/forward.py",
        "both = outputs.logits, value",
        "both = outputs.logits * (1 + value[..., None, None]), value",
        "ppo/test_critic.py::test_the_logits_ignore_what_only_the_critic_sees",
    ),
    "critic-counts-empty-slots": (
        "ppo/critic.py",
        "masked_sum(messages, present, axis=-2)",
        "messages.sum(-2)",
        "ppo/test_critic.py::test_the_value_ignores_empty_slots_and_the_order_of_the_others",
    ),
    "optimiser-not-restored": (
        "runs/migration.py",
        "with_keys_like(blank, filled)",
        "with_keys_like(blank, filled)._replace(optimiser_state=blank.optimiser_state)",
        "cli/test_sweep.py::test_a_resumed_run_equals_an_unbroken_one",
    ),
    "penalty-with-the-wrong-sign": (
        "atc/reward.py",
        "config.detour_cost_per_nm *",
        "-config.detour_cost_per_nm *",
        "atc/test_reward.py",
    ),
    "knots-for-metres-a-second": (
        "atc/units.py",
        "0.5 / MPS_PER_KT",
        "0.5",
        "atc/test_motion.py",
    ),
    "speed-multiplied": (
        "allocation/rules.py",
        "instance.home) / instance.speed",
        "instance.home) * instance.speed",
        "allocation/test_properties.py",
    ),
}


def caught_by(source, right, wrong, tests):
    with tempfile.TemporaryDirectory() as parent:
        folder = Path(parent, "project")
        Path(parent, "shared").symlink_to(ROOT.parent / "shared")
        for name in ("jaxatc", "tests"):
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copy(ROOT / "pyproject.toml", folder)
        path = Path(folder, "jaxatc", source)
        assert path.read_text().count(right) == 1, f"{source} no longer says {right!r} once"
        path.write_text(path.read_text().replace(right, wrong))
        command = [sys.executable, "-m", "pytest", "-qx", "-n0", f"tests/{tests}"]
        environment = os.environ | {"PYTHONPATH": str(folder)}
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    return re.findall(r"^FAILED ([^\s\[]+)", done.stdout, re.MULTILINE)


if __name__ == "__main__":
    missed = 0
    for name in sys.argv[1:] or FAULTS:
        failures = caught_by(*FAULTS[name])
        missed += not failures
        print(f"{name}: {failures[0] if failures else 'NOT CAUGHT'}", flush=True)
    sys.exit(missed)

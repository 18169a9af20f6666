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
        "ppo/rollout.py",
        "first + index, count))",
        "first + index, 0))",
        "ppo/test_rollout.py",
    ),
    "key-used-twice": (
        "ppo/rollout.py",
        "jax.random.fold_in(key, index), (steps",
        "key, (steps",
        "ppo/test_rollout.py",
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

import json
import os
import subprocess
import sys

import pytest

from tests.cli.tiny import sweep

PROGRAM = """
import jax, numpy as np
from jaxatc.core.programs import program
from jaxatc.core.compiling import compiler_options
compiler_options()  # which compiles its own trials
hits = []
jax.monitoring.register_event_listener(lambda event, **_: hits.append(event.endswith("cache_hits")))
x = np.float32(2)
print(program("cube").compile(lambda x: x**3, x)(x), any(hits))
"""


def using(folder, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    return environment | {"XDG_CACHE_HOME": str(folder), **variables}


def run(folder, **variables):
    environment = using(folder, JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS="0", **variables)
    done = subprocess.run(
        [sys.executable, "-c", PROGRAM], env=environment, capture_output=True, text=True
    )
    assert (done.returncode, done.stderr) == (0, "")
    value, hit = done.stdout.split()
    assert value == "8.0"
    return hit == "True"


def test_a_program_is_found_again_and_a_damaged_one_is_replaced(tmp_path):
    assert not run(tmp_path)
    assert run(tmp_path)
    (entry,) = tmp_path.glob("jaxatc/compiled/*/*lambda*-cache")
    entry.write_bytes(entry.read_bytes()[:100])
    assert not run(tmp_path)
    assert run(tmp_path)


@pytest.mark.parametrize("off", [{}, {"JAX_ENABLE_COMPILATION_CACHE": "false"}], ids=str)
def test_a_cache_that_is_off_or_cannot_be_written_is_done_without(tmp_path, off):
    if not off:
        (tmp_path / "jaxatc").touch()  # unlike a permission, this stops root too
    assert not run(tmp_path, **off)
    assert not list(tmp_path.glob("*/*"))


@pytest.mark.slow
def test_a_run_has_the_same_bits_without_the_cache_and_from_it(tmp_path):
    def trained(out, **variables):
        command = [sys.executable, "-m", "jaxatc", *sweep(0, out=out), "--json"]
        printed = subprocess.check_output(command, cwd=tmp_path, env=using(tmp_path, **variables))
        return json.loads(printed)["runs"][0]["params_sha256"]

    def programs():
        return set(tmp_path.glob("jaxatc/compiled/*/*-cache"))

    without = trained("without", JAX_ENABLE_COMPILATION_CACHE="false")
    assert not programs()
    assert trained("cold") == without
    assert programs()
    assert trained("warm") == without

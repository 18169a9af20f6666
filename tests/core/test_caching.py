import os
import subprocess
import sys

import pytest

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


def run(folder, **variables):
    environment = {k: v for k, v in os.environ.items() if k != "JAX_COMPILATION_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(folder), **variables}
    environment["JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS"] = "0"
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

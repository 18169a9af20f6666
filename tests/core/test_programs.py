import jax
import numpy as np

from jaxatc.core.programs import Program


def test_memory_is_analysed_once_however_many_chunks_ask(monkeypatch):
    analyse, calls = jax.stages.Compiled.memory_analysis, []
    monkeypatch.setattr(
        jax.stages.Compiled, "memory_analysis", lambda self: calls.append(1) or analyse(self)
    )
    program = Program()
    program.compile(lambda x: x + 1, np.zeros(100, np.float32))
    assert [program.memory_bytes, program.memory_bytes] == [800, 800]  # 400 in and 400 out
    assert len(calls) == 1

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


def test_arguments_of_another_structure_get_a_program_of_their_own():
    program, one = Program(), np.float32(1)

    def total(params):
        return sum(params.values())

    few, more = {"kernel": one}, {"kernel": one, "areas_beside": one}
    assert [program.compile(total, params)(params) for params in (few, more)] == [1, 2]
    assert program.compile(total, few) is program.compile(total, dict(few))

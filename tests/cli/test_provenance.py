"""Processors that share a name, as those of virtual machines do, are still told apart."""

import jax
import pytest

from jaxatc.core import caching, workers
from jaxatc.problem import registry
from jaxatc.runs.config import resolve
from jaxatc.runs.provenance import differences, provenance

pytestmark = pytest.mark.skipif(jax.default_backend() != "cpu", reason="describes a CPU")
X86 = "processor\t: 0\ncpu family\t: {}\nmodel\t\t: 1\nmodel name\t: AMD EPYC\n\n"
ARM = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0x{}\n\n"


@pytest.fixture
def on(tmp_path, monkeypatch):
    """A run's record and its folder of compiled programs, on the processor described."""
    config = resolve(registry.named("atc-stage1"), "gat", 0, {})
    monkeypatch.setattr(workers, "CPU_INFO", tmp_path / "cpuinfo")

    def described(text):
        workers.CPU_INFO.write_text(text)
        return provenance(config), caching._machine()

    return described


@pytest.mark.parametrize(
    ("text", "generation"),
    [(X86, "cpu family {}, model 1"), (ARM, "CPU implementer 0x41, CPU part 0x{}")],
    ids=["x86", "arm"],
)
def test_another_generation_is_a_difference_and_shares_no_programs(on, text, generation):
    (then, old_folder), (now, new_folder) = on(text.format(25)), on(text.format(26))
    assert differences(then, now) == [
        f"device.generation was '{generation.format(25)}' and is '{generation.format(26)}'"
    ]
    assert old_folder != new_folder


def test_a_record_without_a_generation_differs_from_none(on):
    now, _ = on(X86.format(25))
    assert not differences(now | {"device": {"platform": "cpu", "kind": "AMD EPYC core"}}, now)

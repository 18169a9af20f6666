import importlib.util

import pytest

from jaxatc.bench.kernel_counts import Counts, count
from jaxatc.bench.running import h100_counts

PROGRAM = """
%add (a: f32[10]) -> f32[10] {
  %a = f32[10]{0} parameter(0)
  ROOT %sum = f32[10]{0} add(%a, %a)
}

%update (a: f32[100], b: f32[10]) -> f32[100] {
  %a = f32[100]{0} parameter(0)
  ROOT %in.place = f32[100]{0} dynamic-update-slice(%a, %a)
}

%body (x: f32[10]) -> f32[10] {
  %x = f32[10]{0} parameter(0)
  ROOT %y = bf16[10]{0} fusion(%x), kind=kLoop, calls=%add
}

%idle (x: f32[10]) -> f32[10] {
  ROOT %x = f32[10]{0} parameter(0)
}

ENTRY %main (x: f32[10], big: f32[100]) -> f32[10] {
  %x = f32[10]{0} parameter(0)
  %big = f32[100]{0} parameter(1)
  %a = f32[10]{0} while(%x), condition=%idle, body=%body, backend_config={"known_trip_count":{"n":"5"}}
  %b = f32[10]{0} while(%a), condition=%idle, body=%body
  %c = f32[100]{0} fusion(%big, %b), kind=kLoop, calls=%update
  ROOT %d = f32[10]{0} conditional(%x, %b, %b), branch_computations={%idle, %body}
}
"""  # noqa: E501


def test_loops_branches_and_updates_in_place_are_counted_as_by_hand():
    # The body reads 40 bytes and writes 20, and runs 5 + 1 + 1 times. The update moves 2 x 40.
    assert count(PROGRAM) == Counts(host_waits=2 + 1, launches=7 + 1, bytes_moved=7 * 60 + 80)


@pytest.mark.slow
@pytest.mark.skipif(
    not importlib.util.find_spec("jax_cuda12_plugin"), reason='needs pip install ".[h100]"'
)
def test_an_update_stays_shaped_for_an_h100():
    wide, narrow = h100_counts()
    assert (wide["host_waits"], narrow["host_waits"]) == (0, 0)
    assert 1000 < narrow["launches"] <= 7500
    assert 5000 < narrow["bytes_per_slot"] <= 35_000 < wide["bytes_per_slot"]

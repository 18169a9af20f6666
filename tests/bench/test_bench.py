import itertools

import pytest

from jaxatc.bench.catalogue import run_benchmarks
from jaxatc.bench.environments import random_play
from jaxatc.bench.timing import measure
from jaxatc.errors import InputError
from tests.ppo import probes


def test_a_rate_leaves_out_the_first_piece_and_spans_the_repeats():
    now, pieces = [0.0], []
    durations = itertools.chain([1000], [1] * 4, [2] * 2, [4])

    def work(piece):
        now[0] += next(durations)
        pieces.append(piece)
        return 8

    assert measure(work, 4, 3, workers=1, clock=lambda: now[0]) == (4, 2, 8)
    assert pieces == [0, 0, 1, 2, 3, 0, 1, 0]


def test_a_misspelt_benchmark_is_refused_before_any_runs():
    with pytest.raises(InputError, match="Did you mean 'env-50'"):
        run_benchmarks(["env-8", "env50"])


@pytest.mark.parametrize(("most_steps", "decisions"), [(2, 2 + 3), (100, 5 + 5 + 2)])
def test_only_active_actors_count_and_only_until_the_episode_ends(most_steps, decisions):
    assert random_play(probes.Scripted(), 4, most_steps)(0) == 4 * decisions

import itertools
import sys

import pytest

from jaxatc.bench import rivals, running
from jaxatc.bench.environments import random_play
from jaxatc.bench.learning import flop_per_decision
from jaxatc.bench.running import run_benchmarks
from jaxatc.bench.timing import measure
from jaxatc.core.errors import InputError
from jaxatc.problem.registry import named
from jaxatc.runs.config import resolve
from jaxatc.runs.milestones import Milestones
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
    assert random_play(probes.Scripted(), 4, most_steps).do(0) == 4 * decisions


def test_useful_flop_are_the_matrix_products_of_the_networks_equations():
    learner = Milestones(resolve(named("atc-stage4"), "deepsets", 0, {}), 1).learner_at(0)
    first_layers, rest = 12 * 32 + 10 * 16 * 32, 2 * 64 * 64 + 64 * 13
    # Backward, every layer has a weight gradient, and all but the first have an input gradient.
    an_epoch = 2 * first_layers + 3 * rest
    assert flop_per_decision(learner) == 2 * (
        first_layers + rest + learner.config.epochs * an_epoch
    )


PEER = """
import itertools, sys, time
sys.path.insert(0, {scripts!r})
from protocol import serve
time.perf_counter = itertools.count().__next__

def make_work(units):
    print("chatter")
    return lambda: units

serve(make_work)
"""


def test_a_peers_rate_is_summed_over_one_process_a_core(tmp_path, monkeypatch):
    (tmp_path / "peer.py").write_text(PEER.format(scripts=str(rivals.SCRIPTS)))
    monkeypatch.setattr(rivals, "_python", lambda: sys.executable)
    monkeypatch.setattr(rivals, "usable_cores", lambda: 3)
    peer = rivals.Peer("Rival", tmp_path / "peer.py", {"units": 10}, "")
    # Its clock ticks when read: 2 pieces begin within 3 ticks, and it stops on the fourth.
    assert rivals.measure_peer(peer, 3, 2) == (15, 15, 15)
    with pytest.raises(InputError, match="Rival failed"):
        rivals.measure_peer(peer._replace(arguments={}), 3, 2)


def test_our_figure_stands_when_its_peer_fails(monkeypatch, caplog):
    def fail(*_):
        raise InputError("Rival failed")

    ours = {"per_s": 3.0, "low_per_s": 2.0, "high_per_s": 4.0, "flop_per_s": None}
    monkeypatch.setattr(running, "_cores", lambda: [0, 1])
    monkeypatch.setattr(running, "_in_fresh_processes", lambda *_: [ours, ours])
    monkeypatch.setattr(rivals, "is_installed", lambda: True)
    monkeypatch.setattr(rivals, "measure_peer", fail)
    row = running._unless_it_fails("env-50")
    assert (row["per_s"], row["peer"], row["ratio"]) == (6, None, None)
    assert "Rival failed" in caplog.text

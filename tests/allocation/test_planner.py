import copy
import itertools
import types

import numpy as np
import pytest

import jaxatc
from jaxatc.allocation.files.reading import read_instances
from jaxatc.allocation.planners import cpsat
from jaxatc.allocation.planners.planner import Planner, PlanningConfig
from jaxatc.allocation.planners.search import budgets
from jaxatc.allocation.planners.timetable import timetable
from jaxatc.allocation.problem import ALLOCATION
from jaxatc.allocation.rules import Plan
from jaxatc.problem.scoring import Player
from tests.allocation.examples import arrays, document, site, small
from tests.allocation.scorer import SETS, load, optimum, score

ENV = jaxatc.make("allocation")
# The last is smaller, and so is padded.
SMALL = [small(seed) for seed in range(4)] + [small(4) | {"tasks": small(4)["tasks"][:3]}]


def plan(instances, policy="greedy", use_solver=False, **settings):
    """The plans, and their makespans by the independent scorer."""
    plan_all = Planner(
        ENV, Player(ALLOCATION.baselines[policy]), PlanningConfig(**settings), use_solver
    ).plan_all
    planned = plan_all([named.instance for named in read_instances(instances)], None, seed=0)
    scores = [score(i, found.timetable.routes) for i, found in zip(instances, planned, strict=True)]
    for found, (makespan, starts) in zip(planned, scores, strict=True):
        assert found.timetable.makespan == pytest.approx(makespan, abs=1e-4)
        np.testing.assert_allclose(found.timetable.start, starts, atol=1e-4)
    return planned, np.array([makespan for makespan, _ in scores])


@pytest.fixture(scope="module")
def optima():
    best = np.array([optimum(instance)[1] for instance in SMALL])
    assert (plan(SMALL)[1] > best + 0.1).any()  # so that reaching them takes more than greedy
    return best


def test_the_best_of_many_random_plans_is_optimal(optima):
    np.testing.assert_allclose(plan(SMALL, "random", samples=1024)[1], optima, rtol=1e-5)


def test_the_search_gets_all_its_seconds_and_no_more(optima, monkeypatch):
    # A clock that moves one slice each time it is read, so that no machine is too slow.
    ticks = itertools.count()
    clock = types.SimpleNamespace(perf_counter=lambda: budgets.SLICE_S * next(ticks) / 2)
    monkeypatch.setattr(budgets, "time", clock)
    monkeypatch.setattr(budgets, "usable_cores", lambda: 1)
    _, makespans = plan(SMALL[:1], search=True, seconds=12 * budgets.SLICE_S / 2)
    assert makespans == pytest.approx(optima[:1], rel=1e-5)
    assert 13 <= next(ticks) <= 14


def test_a_search_without_time_says_so_and_keeps_the_first_plan(caplog):
    assert plan(SMALL[:1], search=True, seconds=1e-9)[1] == pytest.approx(plan(SMALL[:1])[1])
    assert "The search had no time" in caplog.text


def test_a_count_of_iterations_gives_one_plan_on_any_number_of_cores(monkeypatch):
    large, found = [site(0)], []
    for cores in (1, 3):
        monkeypatch.setattr(budgets, "usable_cores", lambda cores=cores: cores)
        found += plan(large, iterations=301)[0]
    assert found[0].timetable.routes == found[1].timetable.routes
    assert found[0].iterations == 301
    assert found[0].timetable.rank < plan(large)[0][0].timetable.rank


@pytest.mark.parametrize(
    ("status", "message"), [("INFEASIBLE", "infeasible"), ("MODEL_INVALID", "invalid")]
)
def test_cpsat_tells_a_broken_model_from_a_timeout(status, message, monkeypatch):
    cp_model = pytest.importorskip("ortools.sat.python.cp_model")
    monkeypatch.setattr(cpsat, "_solve_interruptibly", lambda *_: getattr(cp_model, status))
    with pytest.raises(jaxatc.InputError, match=f"{message}.*More time will not help"):
        plan(SMALL[:1], use_solver=True)


@pytest.mark.parametrize(("version", "workers"), [("9.15.6755", 1), ("9.16.0", 12)])
def test_cpsat_has_every_core_unless_its_threads_would_hang(version, workers, monkeypatch):
    monkeypatch.setattr(cpsat, "usable_cores", lambda: 12)
    monkeypatch.setattr(cpsat.platform, "system", lambda: "Darwin")
    monkeypatch.setattr(cpsat.platform, "machine", lambda: "arm64")
    monkeypatch.setattr(cpsat.importlib.metadata, "version", lambda _: version)
    for size in (10, 1_000_000):
        assert cpsat._parameters(size, 2, 0)["num_workers"] == workers


def test_cpsat_proves_the_optimum(optima):
    pytest.importorskip("ortools")
    planned, makespans = plan(SMALL, use_solver=True, seconds=20)
    np.testing.assert_allclose(makespans, optima, rtol=1e-4)
    assert all(found.proved_optimal for found in planned)


def test_cpsat_out_of_time_says_so_and_keeps_greedys_plan(caplog):
    pytest.importorskip("ortools")
    (found,), makespans = plan(SMALL[:1], use_solver=True, seconds=1e-9)
    assert not found.proved_optimal
    assert makespans == pytest.approx(plan(SMALL[:1])[1])
    assert "found nothing" in caplog.text


@pytest.mark.slow
@pytest.mark.parametrize("name", SETS)
def test_search_and_cpsat_both_improve_on_greedy_at_full_size(shared_data, name):
    pytest.importorskip("ortools")
    instances = load(shared_data, name)[:3]
    greedy = np.mean([instance["solutions"]["greedy"]["makespan"] for instance in instances])
    assert plan(instances, iterations=20_000)[1].mean() < 0.97 * greedy
    assert plan(instances, use_solver=True, seconds=4)[1].mean() < 0.995 * greedy


def test_a_model_too_large_for_cpsat_is_refused():
    instance = arrays(document([([0, 0], [1], 1)] * 201, [([1, 0], [1], 1)] * 100))
    with pytest.raises(jaxatc.InputError, match="2,010,000"):
        cpsat.check_size("big", instance)


def test_a_site_far_from_the_origin_gets_the_same_plan():
    far = copy.deepcopy(SMALL)
    for instance in far:
        for entry in (*instance["agents"], *instance["tasks"]):
            key = "start" if "start" in entry else "position"
            entry[key] = [value + 1e8 for value in entry[key]]
    assert plan(far)[1] == pytest.approx(plan(SMALL)[1], abs=1e-5)


def test_many_fractions_that_just_add_up_cover_a_task():
    agents = [([0, 0], [0, 1], 1), *[([0, 0], [0.3, 0], 1)] * 104]
    instance = document(agents, [([1, 0], [31.2, 0], 1), ([0, 1], [0, 1], 1)])
    assert plan([instance])[1] == pytest.approx([3])


def test_a_plan_that_leaves_a_task_uncovered_is_never_reported():
    instance = arrays(document([([0, 0], [1], 1)] * 2, [([1, 0], [2], 1)]))
    with pytest.raises(ValueError, match="does not cover task 0"):
        timetable(instance, Plan(np.array([0]), np.array([[True, False]])))

import copy
import json
import math

import numpy as np
import pandas as pd
import pytest

import jaxatc
from tests.allocation.examples import document, site
from tests.allocation.scorer import check_history, lateness

# On a line. Two dig at 2 from 2 to 12, and the third is wanted for nothing.
DIG = document([([0, 0], [1], 1), ([0, 0], [1], 1), ([10, 0], [1], 1)], [([2, 0], [2], 10)])
ERRAND = {"position": [1, 0], "requirements": [1], "duration": 1}


def visits(plan):
    return {(a, t, plan.start_times[t]) for a, route in enumerate(plan.routes) for t in route}


@pytest.mark.parametrize("seed", range(6))
def test_a_plan_that_is_made_again_and_again_can_be_carried_out(seed, tmp_path):
    rng, instance = np.random.default_rng(seed), site(seed, tasks=14)
    plan = jaxatc.plan(instance, "greedy", iterations=100 if seed % 2 else None)
    failed_at, known_at, at = {}, {}, 0.0
    for failed in rng.permutation(6)[:2].tolist():
        # A failure at the very moment when a task starts is the likeliest to go wrong.
        soon = sorted(start for start in plan.start_times if start > at)[2]
        at, tasks = soon + (seed % 3) * rng.random(), instance["tasks"]
        errand = ERRAND | {"requirements": [1, 1]}
        added = [errand | {"after": [int(rng.integers(len(tasks)))]}, errand | {"deadline": at + 3}]
        known_at |= {len(tasks): at, len(tasks) + 1: at}
        failed_at[failed] = at
        before, plan = plan, plan.replan(at, [failed], added)
        tasks += added

        check_history(instance, plan.routes, plan.start_times, plan.makespan, failed_at, known_at)
        ended = {v for v in visits(before) if v[2] + tasks[v[1]]["duration"] <= at}
        assert ended and ended <= visits(plan)
        assert {visit for visit in visits(plan) if visit[2] < at} <= visits(before)
        late_by = lateness(instance, plan.start_times)
        assert plan.late == [task for task, by in enumerate(late_by) if by > 1e-9]

        plan.save(tmp_path / "plan.json")
        loaded = jaxatc.load_plan(tmp_path / "plan.json")
        assert (visits(loaded), loaded.makespan) == (visits(plan), plan.makespan)
        assert loaded.failed == sorted(failed_at)
        plan = loaded


def test_a_running_task_starts_again_if_its_survivors_cannot_finish_it():
    plan = jaxatc.plan(DIG, "greedy").replan(5, failed=0)
    assert (plan.routes, plan.start_times, plan.makespan) == ([[], [0], [0]], [13], 31)


def test_a_running_task_goes_on_if_another_agent_fails():
    plan = jaxatc.plan(DIG, "greedy").replan(5, failed=["agent 2"], add=[ERRAND])
    assert (plan.start_times, plan.makespan) == ([2, 13], 15)


def test_an_agent_sets_off_from_where_it_is_on_its_way():
    far = document([([0, 0], [1], 1)], [([10, 0], [1], 0)])
    plan = jaxatc.plan(far, "greedy").replan(4, add=[ERRAND | {"position": [4, 3]}])
    assert plan.start_times == pytest.approx([8 + math.hypot(6, 3), 7])


def test_after_the_end_nothing_changes_but_what_is_added():
    first = jaxatc.plan(DIG, "greedy")
    assert first.replan(100).makespan == first.makespan == 14
    assert first.replan(100, add=[ERRAND]).start_times == [2, 101]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"at": 5, "failed": [0, 1]}, "Without the failed agents, task 'task 0' needs 2"),
        ({"at": 5, "failed": [3]}, "no agent"),
        ({"at": 5, "failed": [True]}, "no agent"),
        ({"at": -1}, "at is -1"),
        ({"at": math.nan}, "NaN"),
        ({"at": 5, "add": [ERRAND | {"after": "survey"}]}, "'survey', which is no task"),
        ({"at": 5, "add": [ERRAND | {"requirements": [1, 1]}]}, "requirements"),
    ],
)
def test_what_cannot_be_planned_again_is_refused(arguments, message):
    with pytest.raises(jaxatc.InputError, match=message):
        jaxatc.plan(DIG, "greedy").replan(**arguments)


@pytest.mark.parametrize("seed", range(4))
def test_planning_again_with_nothing_changed_is_never_worse(seed):
    instance = site(seed, tasks=14)
    first = jaxatc.plan(instance, "greedy", iterations=300)
    again = first.replan(min(first.start_times) + 0.5, search=False)
    before, after = ((sum(lateness(instance, p.start_times)), p.makespan) for p in (first, again))
    assert tuple(np.round(after, 9)) <= tuple(np.round(before, 9))
    assert "iterations" not in again.result()


@pytest.mark.parametrize(
    ("asked", "iterations"),
    [({}, 40), ({"search": True}, 40), ({"policy": "greedy"}, 40), ({"iterations": 7}, 7)],
)
def test_the_budget_stays_until_another_is_given(asked, iterations):
    first = jaxatc.plan(DIG, "greedy", iterations=40)
    assert first.replan(5, failed=0, **asked).result()["iterations"] == iterations


def test_a_number_that_is_also_a_name_is_not_guessed():
    numbered = copy.deepcopy(DIG)
    for kind in ("agents", "tasks"):
        for number, item in enumerate(numbered[kind], 1):
            item["name"] = str(number)
    numbered["tasks"].append(ERRAND)
    first = jaxatc.plan(numbered, "greedy")
    assert first.replan(5, failed=["1"]).failed == [0]
    for asked in ({"failed": [1]}, {"add": [ERRAND | {"after": [1]}]}):
        with pytest.raises(jaxatc.InputError, match="is a name and may be an index"):
            first.replan(5, **asked)


@pytest.mark.parametrize(
    ("failed", "found"), [(None, []), ([np.int64(2)], [2]), (np.array([2]), [2]), ({2}, [2])]
)
def test_failed_agents_come_as_a_notebook_has_them(failed, found):
    assert jaxatc.plan(DIG, "greedy").replan(5, failed).failed == found


def test_a_network_that_cannot_see_deadlines_says_so(caplog):
    due = DIG | {"tasks": [DIG["tasks"][0] | {"deadline": 50}]}
    jaxatc.plan(due, "pretrained-v1")
    assert "does not see deadlines" in caplog.text


def test_time_does_not_go_back():
    with pytest.raises(jaxatc.InputError, match="was made at 5"):
        jaxatc.plan(DIG, "greedy").replan(5).replan(4)


def test_added_rows_find_their_skills_and_earlier_tasks_by_name():
    rows = pd.DataFrame(
        [("agent", "rover", 0, 0, 1, None, 1, 0), ("agent", "drone", 0, 0, 1, None, 0, 1),
         ("task", "lift", 3, 4, None, 2, 1, 0)],
        columns=["kind", "name", "x", "y", "speed", "duration", "skill_arm", "skill_camera"],
    )  # fmt: skip
    photo = {"name": "photo", "x": 0, "y": 1, "duration": 1, "skill_camera": 1, "after": ["lift"]}
    frame = jaxatc.plan(rows, "greedy").replan(1, add=pd.DataFrame([photo])).to_frame()
    found = frame[["agent_name", "task_name", "start"]].to_numpy().tolist()
    assert found == [["rover", "lift", 5], ["drone", "photo", 7]]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda plan: plan.update(format_version=99), "needs a newer jaxatc"),
        (lambda plan: plan.pop("stages"), "not a saved plan"),
        (lambda plan: plan["routes"][0].append(0), "was edited"),
        (lambda plan: plan["stages"][0]["routes"][1].clear(), "does not cover"),
        (lambda plan: plan["stages"][1].update(failed=[7]), "do not fit"),
    ],
)
def test_an_edited_plan_is_refused(edit, message, tmp_path):
    jaxatc.plan(DIG, "greedy").replan(5, failed=0).save(path := tmp_path / "plan.json")
    edit(stored := json.loads(path.read_text()))
    path.write_text(json.dumps(stored))
    with pytest.raises(jaxatc.InputError, match=message):
        jaxatc.load_plan(path)


def test_the_checker_catches_a_plan_that_breaks_a_rule():
    check_history(DIG, [[0], [0], []], [2], 14, {}, {})
    released = copy.deepcopy(DIG)
    released["tasks"][0]["release"] = 3
    for broken in [
        (DIG, [[0], [], []], [2], 14, {}, {}),
        (DIG, [[0], [0], []], [1], 14, {}, {}),
        (DIG, [[0], [0], []], [2], 13, {}, {}),
        (DIG, [[0], [0], []], [2], 14, {0: 5}, {}),
        (DIG, [[0], [0], []], [2], 14, {}, {0: 3}),
        (released, [[0], [0], []], [2], 14, {}, {}),
    ]:
        with pytest.raises(AssertionError):
            check_history(*broken)

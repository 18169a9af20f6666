import json

import numpy as np
import pandas as pd
import pytest

import jaxatc
from jaxatc.allocation.files.reading import read_instances

ROVER = {"name": "rover", "start": [0, 0], "speed": 1, "capabilities": [1]}
TASK = {"position": [1, 0], "duration": 2, "requirements": [1]}
HEADER = "kind,name,x,y,speed,duration,skill_a,after,release,deadline,available_from,end_x,end_y"


def with_tasks(*tasks, **agent):
    return {"agents": [ROVER | agent], "tasks": [TASK | task for task in tasks]}


def as_csv(tmp_path, after="dig;pour"):
    rows = [
        "agent,rover,0,0,1,,1,,,,1.5,3,4",
        "task,dig,1,0,,2,1,,2.5,,,,",
        "task,pour,1,0,,2,1,dig,,,,,",
        f'task,paint,1,0,,2,1,"{after}",,9,,,',
    ]
    (path := tmp_path / "site.csv").write_text("\n".join([HEADER, *rows]))
    return path


def assert_is_the_site(data):
    bounds = read_instances(data)[0].instance.constraints
    assert bounds.after.tolist() == [[0, 0, 0], [1, 0, 0], [1, 1, 0]]
    assert bounds.release.tolist() == [2.5, 0, 0]
    assert bounds.deadline.tolist() == [np.inf, np.inf, 9]
    assert (bounds.available_from.tolist(), bounds.end.tolist()) == ([1.5], [[3, 4]])


@pytest.mark.parametrize("after", [["dig", 1], [0, "pour", "dig"], "dig, pour"])
def test_json_gives_every_constraint(after):
    tasks = (
        {"name": "dig", "release": 2.5, "after": [], "deadline": None},
        {"name": "pour", "after": "dig"},
        {"name": "paint", "after": after, "deadline": 9},
    )
    assert_is_the_site(with_tasks(*tasks, available_from=1.5, end=[3, 4]))


@pytest.mark.parametrize(
    "after", ["dig;pour", "dig, pour", "dig pour", "dig|pour;", "['dig', 'pour']", "0;1", "[0, 1]"]
)
def test_a_cell_lists_tasks_as_people_type_them(after, tmp_path):
    assert_is_the_site(as_csv(tmp_path, after))


def test_a_list_without_its_quotes_is_refused_and_a_trailing_comma_is_not(tmp_path):
    text = (path := as_csv(tmp_path, "0,1")).read_text()
    path.write_text(text.replace('"', ""))
    with pytest.raises(jaxatc.InputError, match=r"line 5.*quote"):
        read_instances(path)
    header, *rows = text.splitlines()
    path.write_text("\n".join([header, *(f"{row}," for row in rows)]))
    assert_is_the_site(path)


def test_ids_stand_for_names():
    rows = [("agent", 1, 1, None, None), ("task", 1, None, 1, None), ("task", 2, None, 1, 1)]
    frame = pd.DataFrame(rows, columns=["kind", "id", "speed", "duration", "after"])
    (named,) = read_instances(frame.assign(x=0, y=0, skill_a=1))
    assert named.instance.constraints.after.tolist() == [[0, 0], [1, 0]]


def test_a_frame_and_its_parquet_may_hold_lists(tmp_path):
    frame = pd.read_csv(as_csv(tmp_path))
    assert_is_the_site(frame)
    frame = frame.drop(columns=["end_x", "end_y"])
    frame = frame.assign(after=[None, [], ["dig"], ["dig", "pour"]], end=[(3, 4), *[None] * 3])
    assert_is_the_site(frame)
    frame.to_parquet(tmp_path / "site.parquet")
    assert_is_the_site(tmp_path / "site.parquet")


def test_what_inspect_shows_reads_back(tmp_path):
    assert_is_the_site(json.loads(json.dumps(read_instances(as_csv(tmp_path))[0].as_document())))


def test_a_name_may_hold_a_separator_or_be_a_number():
    tasks = {"name": "dig, deep"}, {"name": "7"}, {"after": "dig, deep; 7"}
    assert read_instances(with_tasks(*tasks))[0].instance.constraints.after[2].tolist() == [1, 1, 0]


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ([{"name": "a", "after": "b"}, {"name": "b", "after": "a"}], "'.' before '.' before '.'"),
        ([{"after": [0]}], "cycle: task 0 before task 0"),
        ([{"name": "pour"}, {"after": ["poor"]}], "'poor', which is no task. Did you mean 'pour'"),
        ([{}, {"after": [2]}], "index from 0 to 1"),
        ([{}, {"after": [-1]}], "no task"),
        ([{}, {"after": [[0]]}], "no task"),
        ([{"name": "a"}, {"name": "a"}, {"after": "a"}], "the name of 2 tasks"),
        ([{"name": 1}, {"name": 2}, {"after": [1]}], "is a name and may be an index"),
        ([{"deadline": "noon"}], "task 0 has deadline 'noon'"),
        ([{"release": -1}], "has release -1"),
    ],
)
def test_a_constraint_that_makes_no_sense_is_refused_by_name(tasks, message):
    with pytest.raises(jaxatc.InputError, match=message):
        read_instances(with_tasks(*tasks))


def test_a_constraint_on_the_wrong_kind_of_row_is_refused(tmp_path):
    path = as_csv(tmp_path)
    path.write_text(path.read_text().replace("1,,,,1.5", "1,,,20,1.5"))
    with pytest.raises(jaxatc.InputError, match="line 2: deadline does not apply to this agent"):
        read_instances(path)


def test_an_unknown_key_is_warned_of(caplog):
    read_instances(with_tasks({"dedline": 3}, battery=1) | {"horizon": 9})
    assert "'horizon' in instances; 'battery' in agents; 'dedline' in tasks" in caplog.text

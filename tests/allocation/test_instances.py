import copy
import json
import math

import pytest

from jaxatc.allocation.files.reading import holds_instances, read_instances
from jaxatc.core.errors import InputError
from jaxatc.tables import table
from tests.allocation.scorer import SETS, load

SITE = {
    "name": "site",
    "skills": ["lift", "camera"],
    "agents": [
        {"name": "crane", "start": [0, 0], "capabilities": [2, 0], "speed": 0.5},
        {"name": "drone", "start": [1.5, 0], "capabilities": [0, 1], "speed": 2},
    ],
    "tasks": [
        {"name": "roof", "position": [3, -4], "requirements": [1.5, 1], "duration": 10},
        {"name": "fence", "position": [0, 2], "requirements": [0, 1], "duration": 0},
    ],
}
SITE_CSV = """kind,name,x,y,speed,duration,skill_lift,skill_camera
agent,crane,0,0,0.5,,2,
task,roof,3,-4,,10,1.5,1
agent,drone,1.5,0,2,,0,1
task,fence,0,2,,0,,1
"""


@pytest.fixture
def read(tmp_path):
    def read(content, name="site.json"):
        path = tmp_path / name
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        assert holds_instances(path)
        return [named.as_document() for named in read_instances(path)]

    return read


@pytest.mark.parametrize("name", SETS)
def test_the_published_sets_are_read_exactly(shared_data, name):
    found = read_instances(shared_data / "allocation" / f"{name}.json")
    for named, stored in zip(found, load(shared_data, name), strict=True):
        assert named.name == stored["name"]
        assert named.instance.position.tolist() == [task["position"] for task in stored["tasks"]]
        assert named.instance.capabilities.tolist() == [a["capabilities"] for a in stored["agents"]]


def test_json_holds_one_instance_or_many(read):
    assert read(SITE) == read([SITE]) == read({"instances": [SITE]}, "site.txt") == [SITE]
    assert read([SITE] * 400) == [SITE] * 400  # one line of over 100,000 characters


def test_csv_gives_the_same_instance_however_it_is_saved(read):
    european = "Site plan\n\n" + SITE_CSV.replace(",", ";").replace(".", ",").replace(
        "kind", "Kind"
    )
    assert read(SITE_CSV, "site.csv") == read(european, "site.csv") == [SITE]


def test_csv_holds_many_instances_in_the_order_given(read):
    header, *rows = SITE_CSV.splitlines()
    text = "\n".join([f"instance,{header}", *(f"{name},{row}" for row in rows for name in "ba")])
    assert read(text, "two.csv") == [SITE | {"name": "b"}, SITE | {"name": "a"}]


@pytest.mark.parametrize(
    ("kind", "index", "key", "value", "message"),
    [
        ("tasks", 0, "requirements", [3, 1], r"task 0 \('roof'\) needs 3 of skill 'lift'.* has 2"),
        ("tasks", 1, "requirements", [0, 0], "task 1 .*requires no skill"),
        ("tasks", 1, "requirements", [1], "task 1 .*list of 2 numbers"),
        ("tasks", 1, "duration", -1, "task 1 .*duration -1"),
        ("tasks", 1, "duration", math.nan, "task 1 .*duration NaN"),
        ("tasks", 0, "duration", "5", "task 0 .*duration '5'"),
        ("tasks", 0, "position", [0, math.inf], "task 0 .*position with inf"),
        ("agents", 0, "capabilities", [2, 0, 0], r"agent 0 \('crane'\) .*list of 2 numbers"),
        ("agents", 1, "capabilities", [-1, 1], "agent 1 .*capabilities with -1"),
        ("agents", 1, "start", [math.nan, 0], "agent 1 .*start with NaN"),
        ("agents", 1, "speed", 0, "agent 1 .*speed 0"),
        ("agents", 1, "speed", True, "agent 1 .*speed True"),
        ("agents", 1, "speed", None, "agent 1 .*speed missing"),
    ],
)
def test_a_bad_value_is_refused_with_its_task_or_agent(read, kind, index, key, value, message):
    site = copy.deepcopy(SITE)
    site[kind][index][key] = value
    with pytest.raises(InputError, match=f"site.json, instance 'site': {message}"):
        read(site)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"agents": [', "line 1, column 13: not valid JSON"),
        ('{"agents": [], "agents": []}', "'agents' twice"),
        ("[" * 100_000, "nested too deeply"),
        ([], "no instance"),
        ({"agents": SITE["agents"]}, "no `tasks` list"),
        (SITE | {"tasks": []}, "has 0 tasks"),
        (SITE | {"agents": [3]}, "agent 0 is not an object"),
    ],
    ids=range(7),
)
def test_json_of_the_wrong_shape_is_refused(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",10,", ",NaN,", r"line 3: task 0 \('roof'\) has duration 'NaN'"),
        ("10,1.5", "10,2.5", "line 3: task 0 .*2.5 of skill 'lift'"),
        ("0,,1\n", "0,,1,1\n", "line 5: this task has more cells"),
        ("agent,drone", "robot,drone", "line 4: kind is 'robot'"),
        ("speed", "pace", "line 1: no column 'speed'"),
        ("skill_", "", "no column 'skill_"),
    ],
)
def test_a_bad_csv_is_refused_with_its_line(read, old, new, message):
    with pytest.raises(InputError, match=message):
        read(SITE_CSV.replace(old, new), "site.csv")


def test_a_misspelt_skill_column_is_not_dropped_in_silence(read, caplog):
    read(SITE_CSV.replace("skill_camera", "skil_camera").replace(",0,,1", ",0,1,1"), "site.csv")
    assert "skilcamera" in caplog.text.replace("_", "")


def test_thirds_as_people_type_them_make_a_whole(read):
    third = SITE["agents"][0] | {"capabilities": [0.3333333]}
    task = SITE["tasks"][0] | {"requirements": [1]}
    assert len(read({"agents": [third] * 3, "tasks": [task]})) == 1
    with pytest.raises(InputError, match=r"needs 1.00001 .* has 0.9999999\."):
        read({"agents": [third] * 3, "tasks": [task | {"requirements": [1.00001]}]})


def test_too_many_tasks_are_refused_before_the_rest_is_read(read, monkeypatch):
    monkeypatch.setattr(table, "CHUNK_ROWS", 600)
    rows = "kind,x,y,speed,duration,skill_a\n" + "task,0,0,,1,1\n" * 2000 + '"never closed'
    with pytest.raises(InputError, match="line 502: instance 'site' has over 500 tasks"):
        read(rows, "site.csv")

import json

import pytest

SITE = """kind,name,x,y,speed,duration,after,deadline,skill_dig
agent,near,0,0,1,,,,1
agent,far,10,0,1,,,,1
task,dig,1,0,,4,,6,1
task,[b]fill,1,0,,1,dig,,1
"""


@pytest.fixture
def site(tmp_path):
    (path := tmp_path / "site.csv").write_text(SITE)
    return path


def test_a_saved_plan_is_made_again_after_a_failure_and_with_new_tasks(jaxatc_command, site):
    saved, more = site.with_name("plan.json"), site.with_name("more.csv")
    first = jaxatc_command.json("plan", site, "--policy", "greedy", "--out", saved)
    assert (first["routes"], first["start_times"], first["late"]) == ([[0, 1], []], [1, 5], [])
    more.write_text("name,x,y,duration,after,skill_dig\nsign,3,0,1,[b]fill,1\n")
    words = "replan", saved, "--at", 2, "--failed", "near", "--add", more, "--out", saved
    second = jaxatc_command.json(*words)
    assert (second["routes"], second["start_times"]) == ([[], [0, 1, 2]], [11, 15, 18])
    assert (second["late"], second["lateness"], second["makespan"]) == ([0], 9, 26)
    assert json.loads(saved.read_text())["failed"] == [0]


def test_the_table_names_late_tasks(jaxatc_command, site):
    site.write_text(SITE.replace(",6,", ",3,"))
    printed = jaxatc_command("plan", site, "--policy", "greedy").out
    assert "Late: 'dig' by 2" in printed and "[b]fill" in printed


@pytest.mark.parametrize("suffix", [".csv", ".html", ".png"])
def test_a_plan_made_again_is_saved_in_each_form(jaxatc_command, site, suffix):
    saved, out = site.with_name("plan.json"), site.with_name("out").with_suffix(suffix)
    jaxatc_command.json("plan", site, "--policy", "greedy", "--out", saved)
    jaxatc_command.json("replan", saved, "--at", 2, "--failed", 0, "--out", out)
    assert (b"PNG" if suffix == ".png" else b"fill") in out.read_bytes()


def test_the_input_is_never_overwritten(jaxatc_command, site):
    assert "holds the input" in jaxatc_command.refusal("plan", site, "--out", site)
    assert site.read_text() == SITE


def test_an_instance_is_not_taken_for_a_plan(jaxatc_command, site):
    (path := site.with_suffix(".json")).write_text('{"agents": [], "tasks": []}')
    assert "not a saved plan" in jaxatc_command.refusal("replan", path, "--at", 1)

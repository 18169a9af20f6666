import csv
import json
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

import jaxatc
from jaxatc.allocation.views.plan_figure import draw
from tests.allocation.examples import small
from tests.allocation.yard import after_a_failure, planned, yard

MARKUP = "<b>$x^$"


def panels(plan):
    figure, (drawn,) = draw(plan._view()._sites[0])
    return figure, drawn.routes, drawn.team


def spans(axes, kind):
    """The row, start and end of each mark."""
    (drawn,) = (each for each in axes.collections if each.get_label() == kind)
    boxes = (path.get_extents() for path in drawn.get_paths())
    return [(round(box.intervaly.mean()), *box.intervalx) for box in boxes]


def test_the_charts_show_work_waiting_order_lateness_and_the_chain(tmp_path):
    figure, routes, team = panels(planned(tmp_path, yard()))
    assert spans(team, "work") == [(0, 5, 9), (0, 16, 18), (1, 5, 9), (2, 9, 16)]
    assert spans(team, "wait") == [(0, 13, 16), (1, 2, 5), (2, 5, 9)]
    assert spans(team, "travel")[:3] == [(0, 0, 5), (0, 9, 13), (0, 18, 21)]
    assert spans(team, "late") == [(0, 17, 18)]
    assert [text.get_text() for text in team.texts] == ["dig", "roof", "dig", "pour"]
    assert "sets the makespan" in [text.get_text() for text in team.get_legend().texts]

    (order,) = set(figure.axes) - {routes, team}
    assert spans(order, "window") == [(2, 12, 17)]
    assert order.collections[-1].get_offsets().tolist() == [[9, 0], [16, 1]]

    names = {text.get_text(): text.xy for text in routes.texts}
    assert (names["pour"], names["rover"]) == ((9, 4), (3, 6))
    arrows = routes.collections[-1]
    headings = np.column_stack([arrows.U, arrows.V])
    np.testing.assert_allclose(headings[:3], [[0.6, 0.8], [0, -1], [-1, 0]], atol=1e-9)


def test_the_chart_shows_work_that_a_failure_broke_off(tmp_path):
    _, routes, team = panels(after_a_failure(tmp_path))
    assert spans(team, "broken") == [(0, 5, 6), (1, 5, 6)]
    assert spans(team, "chain") == [(0, 12, 16), (0, 23, 25), (2, 16, 23), (3, 12, 16)]
    assert {text.get_text(): text.xy for text in routes.texts}["rover failed"] == (3, 4)


def test_names_stay_text_in_pictures_and_tables(tmp_path):
    names = {"agents": (MARKUP, "=1+1", "c", "d"), "tasks": ("$a$", "b", "$\\no$")}
    plan = planned(tmp_path, yard(**names, name="$$"))
    for name in ("plan.svg", "plan.csv"):
        plan.save(tmp_path / name)
    texts = list(ElementTree.parse(tmp_path / "plan.svg").getroot().itertext())
    assert [texts.count(name) for name in ("$$", MARKUP, "$a$")] == [1, 2, 4]
    assert "1 task is late: $\\no$ by 1.00." in texts
    rows = list(csv.reader((tmp_path / "plan.csv").read_text().splitlines()))
    assert rows[3] == ["$$", "1", "'=1+1", "0", "$a$", "2.0", "5.0", "9.0", "", "0.0"]


@pytest.fixture
def standing(tmp_path):
    """Nobody moves, so the map has no extent and no route."""
    agent = {"start": [1, 1], "speed": 1, "capabilities": [1]}
    task = {"position": [1, 1], "duration": 2, "requirements": [1]}
    return planned(tmp_path, {"agents": [agent], "tasks": [task]}, [[0]])


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"PNG"), ("pdf", b"PDF")])
def test_a_picture_is_in_the_form_of_its_suffix(standing, tmp_path, suffix, mark):
    standing.save(tmp_path / f"plan.{suffix}")
    assert mark in (tmp_path / f"plan.{suffix}").read_bytes()[:8]


def test_the_animation_moves(standing, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxatc.allocation.views.plan_figure.FRAMES", 3)
    standing.save(tmp_path / "plan.gif")
    with Image.open(tmp_path / "plan.gif") as animation:
        assert animation.n_frames == 3  # Pillow would merge frames that are the same


def test_several_policies_are_listed_each_under_its_name(tmp_path):
    (site := tmp_path / "site.json").write_text(json.dumps(small(0)))
    replay = jaxatc.replay({"one": "greedy", "two": "greedy"}, instances=site)
    replay.save(tmp_path / "plans.csv")
    rows = csv.DictReader((tmp_path / "plans.csv").read_text().splitlines())
    visited = {(row["policy"], row["task"]) for row in rows}
    assert visited == {(policy, task) for policy in ("one", "two") for task in "0123"}
    assert [result["policy"] for result in replay.result()["results"]] == ["one", "two"]
    assert replay.summary() == "1 of 1 instance under 2 policies"

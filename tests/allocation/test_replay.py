import csv

import numpy as np
import pytest
from PIL import Image

from jaxatc.allocation.files.instances import NamedInstance
from jaxatc.allocation.planners.planner import Planned
from jaxatc.allocation.planners.timetable import timetable
from jaxatc.allocation.plans import Plans
from jaxatc.allocation.rules import Plan
from jaxatc.allocation.views.plan_figure import draw
from jaxatc.allocation.views.replay import PlanReplay
from tests.allocation.examples import arrays, document

HOSTILE = "<script>$x^$"


@pytest.fixture
def shown():
    """Agent 1 waits from 1.5 to 5 for agent 0. They work until 12, and are home at 17 and 13.5."""
    instance = arrays(document([([0, 0], [1], 1), ([6, 4], [1], 2)], [([3, 4], [2], 7)]))
    named = NamedInstance(HOSTILE, instance, (HOSTILE, "=1+1"), ("roof",))
    return named, timetable(instance, Plan(np.array([0]), np.ones((1, 2), bool)))


def save(shown, path):
    named, plan = shown
    PlanReplay(HOSTILE, Plans([named], [Planned(plan, 0.0, False)]), "greedy", 1).save(path)


def test_the_chart_shows_travel_waiting_and_work(shown):
    routes, gantt = draw(shown).axes
    spans = [[tuple(b.get_extents().intervalx) for b in c.get_paths()] for c in gantt.collections]
    assert spans[:3] == [[(0, 5), (12, 17)], [(5, 5)], [(5, 12)]]
    assert spans[3:] == [[(0, 1.5), (12, 13.5)], [(1.5, 5)], [(5, 12)]]
    np.testing.assert_allclose(routes.lines[3].get_xydata(), [[6, 4], [3, 4], [3, 4]], atol=0.1)


def test_names_stay_text_in_pages_and_tables(shown, tmp_path):
    for name in ("plan.html", "plan.csv"):
        save(shown, tmp_path / name)
    page = (tmp_path / "plan.html").read_text()
    assert "<script" not in page and "&lt;script&gt;$x^$" in page and "<svg" in page
    rows = list(csv.reader((tmp_path / "plan.csv").read_text().splitlines()))
    assert rows[2] == [HOSTILE, "1", "'=1+1", "0", "roof", "1.5", "5.0", "12.0"]


@pytest.mark.parametrize(("suffix", "mark"), [("png", b"PNG"), ("pdf", b"PDF"), ("svg", b"xml")])
def test_a_picture_is_in_the_form_of_its_suffix(shown, tmp_path, suffix, mark):
    save(shown, tmp_path / f"plan.{suffix}")
    assert mark in (tmp_path / f"plan.{suffix}").read_bytes()[:8]


def test_the_animation_moves(shown, tmp_path, monkeypatch):
    monkeypatch.setattr("jaxatc.allocation.views.plan_figure.FRAMES", 4)
    save(shown, tmp_path / "plan.gif")
    with Image.open(tmp_path / "plan.gif") as animation:
        assert animation.n_frames == 4  # Pillow would merge frames that are the same

"""The page in a browser. The times are worked out by hand in `yard.py`."""

import itertools

import pytest
from selenium.webdriver.support.wait import WebDriverWait

from jaxatc.allocation.plans import Plans
from jaxatc.allocation.views.replay import PlanReplay
from tests.allocation.examples import document
from tests.allocation.yard import after_a_failure, planned, yard

MARKUP = "</script><img src=x>&amp;"


class Reader:
    def __init__(self, browser, path):
        self.browser, self.path = browser, path

    def open(self, markup):
        self.path.write_text(markup, "utf-8")
        self.browser.get(self.path.as_uri())

    def show(self, plan):
        plan.save(self.path)
        self.browser.get(self.path.as_uri())

    def each(self, selector, value="e.textContent"):
        script = f"return [...document.querySelectorAll(arguments[0])].map(e => {value})"
        return self.browser.execute_script(script, selector)

    def rows(self, selector):
        return self.each(f"{selector} tr", "[...e.cells].map(c => c.textContent).join('|')")

    def click(self, selector):
        self.browser.find_element("css selector", selector).click()

    def spans(self, selector, horizon):
        """From and to, in the plan's time, as measured on the screen."""
        boxes = "[e, e.parentElement].map(each => each.getBoundingClientRect().toJSON())"
        return [
            tuple(round(horizon * (own[x] - all_["x"]) / all_["width"], 1) for x in ("x", "right"))
            for own, all_ in self.each(selector, boxes)
        ]


@pytest.fixture
def reader(browser, tmp_path):
    browser.get_log("browser")
    yield Reader(browser, tmp_path / "plan.html")
    browser.switch_to.default_content()
    assert browser.get_log("browser") == []


def team_of(count, folder):
    """Agent i starts at (i, 0), and does the task at (i, 1)."""
    agents = [([i, 0], [1], 1) for i in range(count)]
    tasks = [([i, 1], [1], 1) for i in range(count)]
    return planned(folder, document(agents, tasks), [[i] for i in range(count)])


def test_the_page_names_everything_and_has_directions_and_a_key(reader, tmp_path):
    reader.show(planned(tmp_path, yard()))
    assert "everyone is home at 21.00" in reader.each("#headline")[0]
    assert reader.each("#team button.who") == ["crane", "rover", "drone", "spare"]
    assert reader.each("#team .label") == ["dig", "roof", "dig", "pour"]
    assert reader.each("#team .outcome")[2:] == ["home at 11.00", "home at 20.00", "not needed"]
    assert " ".join(sorted(reader.each("#map .name"))) == "crane dig drone pour roof rover spare"
    assert reader.spans("#team .wait", 21) == [(13, 16), (2, 5), (5, 9)]
    # crane goes north-east, south and west. On a screen, angles grow clockwise.
    angles = reader.each(".route:first-of-type .direction", "e.transform.baseVal[1].angle")
    assert angles == pytest.approx([-53.13, 90, 180], abs=0.01)
    assert {"working", "travelling", "waiting", "way home"} <= set(reader.each(".key li"))
    assert "fails" not in reader.each(".key li")


def test_a_timetable_gives_partners_waiting_and_the_time_home(reader, tmp_path):
    reader.show(planned(tmp_path, yard()))
    assert reader.each("#timetables h3") == ["crane", "rover", "drone", "spare"]
    reader.click("#picker [data-agent='1']")
    assert reader.each("#own p") == [
        "Home at 11.00. Works for 4.00, travels for 4.00 and waits for 3.00."
    ]
    assert reader.rows("#own") == [
        "Task|With|Sets off|Arrives|Waits|Starts|Ends|Notes",
        "dig|crane|0.00|2.00|3.00|5.00|9.00|Waits for crane to arrive.",
        "Home||9.00|11.00||||",
    ]


def test_order_windows_and_lateness_are_drawn_and_listed(reader, tmp_path):
    reader.show(planned(tmp_path, yard()))
    assert reader.each("#notices li") == ["1 task is late: roof by 1.00."]
    assert reader.spans("#order .window", 21) == [(12, 17)]
    assert reader.spans("#order .late", 21) == reader.spans("#team .late", 21) == [(17, 18)]
    assert reader.spans("#order line.after", 21) == [(9, 9), (16, 16)]
    assert reader.rows("#tasks")[::3] == [
        "Task|Who|Starts|Ends|Must follow|Not before|Deadline|Late by",
        "roof|crane|16.00|18.00|pour|12.00|17.00|1.00",
    ]
    reader.click("#team .label[data-task='1']")
    assert "Must follow: dig" in reader.each("#about span")


def test_the_chain_that_sets_the_makespan_is_listed_and_marked(reader, tmp_path):
    reader.show(planned(tmp_path, yard()))
    assert reader.rows("#chain")[1:] == [
        "0.00|5.00|crane travels to dig",
        "5.00|9.00|dig is done by crane and rover",
        "9.00|16.00|pour, which must follow dig, is done by drone",
        "16.00|18.00|roof, which must follow pour, is done by crane",
        "18.00|21.00|crane travels home",
    ]
    assert reader.spans("#team .travel.critical", 21) == [(0, 5), (18, 21)]


def test_one_agent_is_picked_out_of_twelve_and_a_reload_keeps_it(reader, tmp_path):
    reader.show(team_of(12, tmp_path))
    assert len(set(reader.each(".route", "getComputedStyle(e).stroke"))) == 12
    reader.click("#picker [data-agent='7']")
    reader.browser.refresh()
    assert reader.each("#own h3") == reader.each(".row.picked .who") == ["agent 7"]
    assert reader.each(".route", "getComputedStyle(e).opacity").count("1") == 1
    assert reader.each("#map .name") == ["1. task 7", "start"]
    reader.click("#picker button")
    assert reader.each(".route", "getComputedStyle(e).opacity").count("1") == 12


def test_the_times_on_an_axis_stay_apart_when_the_window_narrows(reader, tmp_path):
    def are_apart(_):
        ticks = reader.each("#team .tick", "e.getBoundingClientRect().toJSON()")
        return ticks[1:] and all(a["right"] + 4 < b["left"] for a, b in itertools.pairwise(ticks))

    reader.show(planned(tmp_path, yard()))
    screen = {"width": 400, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    reader.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    try:
        WebDriverWait(reader.browser, 10, poll_frequency=0.05).until(are_apart)
    finally:
        reader.browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_a_large_plan_is_read_by_zooming_and_by_picking_from_a_list(reader, tmp_path):
    reader.show(team_of(60, tmp_path))
    assert "task 29" not in reader.each("#map .name")
    reader.each("#zoom-in", "[1, 2, 3].forEach(() => e.click())")
    assert "task 29" in reader.each("#map .name")
    reader.click("#task [value='40']")
    assert "Who: agent 40" in reader.each("#about span")
    reader.click("#agent [value='55']")
    assert reader.each("#own h3") == ["agent 55"]
    (row,), (chart,) = (
        reader.each(part, "e.getBoundingClientRect().toJSON()") for part in (".row.picked", "#team")
    )
    assert chart["top"] < row["top"] < row["bottom"] < chart["bottom"]


def test_a_plan_made_again_shows_the_failure_and_the_task_started_again(reader, tmp_path):
    reader.show(after_a_failure(tmp_path))
    changed = "The plan was changed at 6.00. Failed: rover. Started again: dig."
    assert reader.each("#notices .change") == [changed]
    assert reader.each("#team .outcome")[2] == "failed at 6.00"
    assert reader.spans("#team .broken", 28) == [(5, 6), (5, 6)]
    assert reader.rows(".timetable:first-child")[1:3] == [
        "dig|rover|0.00|5.00||5.00|6.00|Broken off, to start again.",
        "dig|spare|||6.00|12.00|16.00|Waits for spare to arrive.\nStarted again.",
    ]


def test_policies_and_instances_are_chosen_and_a_stall_is_told(reader, tmp_path):
    first, quay = planned(tmp_path, yard()), planned(tmp_path, yard(name="quay"))
    # rover takes roof in place of crane, and is home at 18 + 6.
    slower = planned(tmp_path, yard(), [[0], [0, 2], [1], []])
    stalled, sites = slower._planned._replace(finished_by_greedy=True), [first._named, quay._named]
    policies = [
        ("greedy", Plans(sites, [first._planned, quay._planned])),
        ("mine", Plans(sites, [stalled, quay._planned])),
    ]
    reader.show(PlanReplay("title", policies, 2))
    assert reader.rows("#policies")[1:] == [
        "greedy|21.00|1|10.00|",
        "mine|24.00|1|10.00|Finished by greedy",
    ]
    assert reader.each("#notices .stalled") == []
    reader.click("[data-policy='1']")
    assert reader.each("#notices .stalled") == ["mine stalled, so greedy finished this plan."]
    reader.click("#site [value='1']")
    assert reader.each("h1") == ["quay"]


def test_names_with_markup_stay_text_in_a_notebook(reader, tmp_path):
    site = yard((MARKUP, '"b', "c", "d"), ("<!--<script>", "{{ 1 }}", "<img src=y>"), MARKUP)
    reader.open(f'<meta charset="utf-8">{planned(tmp_path, site)._repr_html_()}')
    reader.browser.switch_to.frame(0)
    reader.click("#picker [data-agent='0']")
    assert reader.each("h1") == reader.each("#own h3") == [MARKUP]
    assert reader.each("#team .label")[:2] == ["<!--<script>", "<img src=y>"]
    assert "2. <img src=y>" in reader.each("#map .name")
    assert reader.each("img") == []

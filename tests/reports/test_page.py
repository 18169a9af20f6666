"""The page in a browser."""

import pytest
from selenium.webdriver.common.by import By

import jaxatc
from tests.reports.synthetic import WOBBLE, Sweep

MARKUP = "<img src=x><b>new</b>"
PLAN = f"""
title = "{MARKUP} title"
conclusion = "{MARKUP} conclusion"
glossary = {{ "{MARKUP}" = "{MARKUP} meaning" }}
metrics = ["mean_return"]

[[questions]]
name = "first"
title = "{MARKUP} question"
compare = [["{MARKUP}", "old"]]
contenders = {{ old = "deepsets", "{MARKUP}" = "gat", aside = "flatten" }}
claims = [
  {{ text = "{MARKUP}", compare = ["{MARKUP}", "old"], metric = "mean_return", says = "better" }},
]

[[questions]]
name = "second"
compare = [["flat", "old"]]
contenders = {{ old = "deepsets", flat = "flatten" }}
"""


@pytest.fixture(scope="module")
def sweep(tmp_path_factory):
    """The gain in return has p < 0.05 alone, and not after correction."""
    runs = Sweep().runs("deepsets", [450] * 10, 6e5).runs("gat", 457.5 + 13 * WOBBLE, 2e5)
    runs.runs("gat", [0], first=10, status="unfinished").write(
        folder := tmp_path_factory.mktemp("s")
    )
    return jaxatc.report(folder)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    runs = Sweep().runs("deepsets", [450] * 10).runs("gat", [490] * 10).runs("flatten", [470] * 10)
    runs.rows["curves"].clear()
    runs.write(folder := tmp_path_factory.mktemp("study"))
    (folder / "plan.toml").write_text(PLAN)
    return jaxatc.report(folder)


@pytest.fixture
def page(browser):
    """With the screen of a small laptop."""
    screen = {"width": 1024, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
    browser.get_log("browser")
    yield browser
    browser.switch_to.default_content()
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def holding(page, text):
    return page.find_element(By.XPATH, f"(//p | //li)[contains(., '{text}')]")


def test_the_first_screen_has_the_findings_then_their_caveat_and_what_the_names_mean(page, sweep):
    page.get(sweep.path.as_uri())
    places = [
        holding(page, text).rect
        for text in (
            "Fifty aircraft cross a sector",
            "gat learns faster than deepsets: 3.00",
            "1 of 11 runs unfinished",
            "A perfect flight scores 500",
            "two aircraft within 5 NM and 900 ft",
        )
    ]
    assert places[0]["y"] < places[1]["y"] < places[2]["y"] < places[3]["y"]
    assert all(place["y"] + place["height"] < 700 for place in places)
    assert page.execute_script("return document.documentElement.scrollWidth") <= 1024
    assert page.execute_script("return document.images[0].naturalWidth") > 0
    assert page.get_log("browser") == []


def test_an_inconclusive_row_whose_interval_leaves_out_zero_says_why_beneath_it(page, sweep):
    page.get(sweep.path.as_uri())
    row = page.find_element(By.XPATH, "//tr[td = 'inconclusive']")
    assert "+7.5 (+" in row.text
    below = row.find_element(By.XPATH, "following-sibling::tr")
    assert below.text.startswith("The interval leaves out 0, but among 4 comparisons")
    assert len(page.find_elements(By.CLASS_NAME, "why")) == 1


def test_among_several_questions_a_caveat_stays_with_the_finding_that_it_changes(page, study):
    page.get(study.path.as_uri())
    first, second = page.find_elements(By.TAG_NAME, "article")
    assert "is confirmed" in first.text and "not a fair comparison" not in first.text
    assert "flat is better than old" in second.text and "not a fair comparison" in second.text
    assert second.rect["y"] + second.rect["height"] < 700
    assert "aside: not a fair comparison" in page.find_element(By.ID, "s1").text


def test_names_with_markup_stay_text(page, study):
    page.get(study.path.as_uri())
    text = page.find_element(By.TAG_NAME, "body").text
    for ending in (" title", " conclusion", " meaning", " question", "” is better", " against old"):
        assert MARKUP + ending in text
    assert page.find_elements(By.XPATH, "//img[@src = 'x'] | //b[. = 'new']") == []


def test_in_a_notebook_a_link_scrolls_to_its_section(page, study, tmp_path):
    (notebook := tmp_path / "notebook.html").write_text(study._repr_html_(), "utf-16")
    page.get(notebook.as_uri())
    page.switch_to.frame(0)
    page.find_element(By.LINK_TEXT, "second").click()
    assert page.find_element(By.CSS_SELECTOR, ":target h2").text == "second"

"""The replay as one HTML file. `page/` has its markup, style and scripts."""

from collections.abc import Sequence
from importlib import resources

from jaxatc.atc.views.flown import Flown
from jaxatc.atc.views.page_data import page_data
from jaxatc.core.pages import scripted_page


def page(title: str, episodes: Sequence[Flown]) -> str:
    folder = resources.files(__package__) / "page"
    return scripted_page(folder, "replay", title=title, data=page_data(episodes))

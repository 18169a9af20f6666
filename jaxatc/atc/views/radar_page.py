"""The replay as one HTML file that fetches nothing. `page/` has its markup, style and scripts."""

import base64
import graphlib
import hashlib
import re
from collections.abc import Sequence
from importlib import resources

import jinja2

from jaxatc.atc.views.flown import Flown
from jaxatc.atc.views.page_data import page_data

FOLDER = resources.files(__package__) / "page"
IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)


def page(title: str, episodes: Sequence[Flown]) -> str:
    markup, style = ((FOLDER / name).read_text("utf-8") for name in ("replay.html", "replay.css"))
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    script = _script()
    return templates.from_string(markup).render(
        title=title,
        data=page_data(episodes),
        style=style,
        script=script,
        script_sha256=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _script() -> str:
    """The modules as one script, each after those that it imports. They share one scope there."""
    names = sorted(file.name for file in FOLDER.iterdir() if file.name.endswith(".js"))
    modules = {name: (FOLDER / name).read_text("utf-8") for name in names}
    order = graphlib.TopologicalSorter({name: IMPORT.findall(modules[name]) for name in names})
    bodies = (EXPORT.sub("", IMPORT.sub("", modules[name])) for name in order.static_order())
    return "\n".join(['"use strict";', *bodies])

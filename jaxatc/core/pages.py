"""Web pages as single files that fetch nothing."""

import base64
import graphlib
import hashlib
import html
import re
from importlib.resources.abc import Traversable
from typing import Any

import jinja2

IMPORT = re.compile(r'^import \{[^}]*\} from "\./(.+)";\n', re.MULTILINE)
EXPORT = re.compile(r"^export ", re.MULTILINE)


def scripted_page(folder: Traversable, name: str, **values: Any) -> str:
    """The template `name`.html, with the style sheet `name`.css and every module in `folder`."""
    markup, style = ((folder / f"{name}.{kind}").read_text("utf-8") for kind in ("html", "css"))
    templates = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    script = _joined_modules(folder)
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return templates.from_string(markup).render(
        style=style, script=script, script_sha256=digest, **values
    )


def in_a_frame(page: str, *, scripts: bool = True) -> str:
    """For a notebook. The page cannot reach out of its frame."""
    allowed, style = "allow-scripts" * scripts, "width:100%;height:860px;border:0"
    return f'<iframe sandbox="{allowed}" style="{style}" srcdoc="{html.escape(page)}"></iframe>'


def _joined_modules(folder: Traversable) -> str:
    """Offline, one file cannot import another. Each follows those that it imports, in one scope."""
    names = sorted(file.name for file in folder.iterdir() if file.name.endswith(".js"))
    modules = {name: (folder / name).read_text("utf-8") for name in names}
    order = graphlib.TopologicalSorter({name: IMPORT.findall(modules[name]) for name in names})
    bodies = (EXPORT.sub("", IMPORT.sub("", modules[name])) for name in order.static_order())
    return "\n".join(['"use strict";', *bodies])

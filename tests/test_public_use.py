"""Notebooks, examples and experiments use only what docs/api.md lists."""

import ast
import re
from pathlib import Path

import nbformat
import pytest

from jaxatc.atc.rules.fleet import Airspace

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/api.md").read_text("utf-8")
PUBLIC = {"jaxatc.__version__", *re.findall(r"^#+ `(jaxatc\.[\w.]+)`$", PAGE, re.MULTILINE)}
PUBLIC |= {name.rsplit(".", up)[0] for name in PUBLIC for up in range(name.count(".") + 1)}
OF_NAMED_TUPLES = {"_asdict", "_fields", "_replace"}
OF_SEQUENCES = {"count", "index"}
INSIDE_THE_STATE = set(Airspace._fields) - set(re.findall(r"\w+", PAGE))
FILES = [
    path.relative_to(ROOT).as_posix()
    for pattern in ("notebooks/*.ipynb", "examples/**/*.py", "experiments/**/*.py")
    for path in sorted(ROOT.glob(pattern))
]


def code_of(path):
    if path.suffix == ".py":
        return path.read_text("utf-8")
    cells = nbformat.read(path, as_version=4).cells
    return "\n".join(cell.source for cell in cells if cell.cell_type == "code")


def private_names(code):
    nodes, bound, used = list(ast.walk(ast.parse(code))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            used |= {prefix + alias.name for alias in node.names}
            bound |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}

    def path_of(node):
        if isinstance(node, ast.Attribute):
            inner = path_of(node.value)
            return inner if node.attr in OF_NAMED_TUPLES | OF_SEQUENCES else f"{inner}.{node.attr}"
        return bound.get(node.id, node.id) if isinstance(node, ast.Name) else "?"

    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    used |= set(map(path_of, attributes))
    reached = {node.attr for node in attributes if path_of(node.value) != "self"} - OF_NAMED_TUPLES
    hidden = {name for name in reached if name in INSIDE_THE_STATE or re.match(r"_[^_]", name)}
    return hidden | {name for name in used - PUBLIC if name.startswith("jaxatc.")}


@pytest.mark.parametrize("name", FILES)
def test_it_uses_public_names_only(name):
    assert not private_names(code_of(ROOT / name))


@pytest.mark.parametrize(
    "code",
    [
        "import jaxatc.core.keys",
        "from jaxatc import runs",
        "from jaxatc.networks.pooling import Mean",
        "import jaxatc as j; j.core.compiling.jit",
        "from jaxatc import networks; networks.graphs.star_graph",
        "from jaxatc.ppo import Ppo; Ppo.iterate",
        "env.reset(key)[0].fleet.body",
        "env._begin_decision",
    ],
)
def test_a_private_name_is_found(code):
    assert private_names(code)

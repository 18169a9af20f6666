import ast
from pathlib import Path

import jaxatc

PACKAGE = Path(jaxatc.__file__).parent
LOWEST_FIRST = [
    ["core"],
    ["tables", "networks"],
    ["ppo", "problem"],
    ["atc", "allocation"],
    ["runs", "adapters"],
    ["reports", "bench"],
    ["api"],
    ["planning"],
    ["cli", "released"],
    ["__init__", "__main__", "sweep"],
]
RANK = {name: rank for rank, names in enumerate(LOWEST_FIRST) for name in names}
FORWARDED = {"envs": "released"}  # which is imported as if it lay one folder up


def imported_layers(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = [(prefix + alias.name).split(".") for alias in node.names]
            yield from (
                FORWARDED.get(parts[1], parts[1]) for parts in names if parts[0] == "jaxatc"
            )


def test_imports_point_down_and_general_code_knows_no_problem():
    for path in PACKAGE.rglob("*.py"):
        layer = path.relative_to(PACKAGE).parts[0].removesuffix(".py")
        others = set(imported_layers(path)) - {layer}
        assert all(RANK[other] < RANK[layer] for other in others), path
        if layer in ("runs", "adapters", "reports", "api", "cli"):
            assert not others & {"atc", "allocation"}, path

import ast
import doctest
import runpy
import tempfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MAKER = runpy.run_path(str(ROOT / "docs/make_api.py"))
PAGE = (ROOT / "docs/api.md").read_text("utf-8")
TRAINING = ("train", "compare", "run", "report", "record_run", "record_scores")


def examples():
    for path in sorted((ROOT / "jaxatc").rglob("*.py")):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            documented = isinstance(node, ast.ClassDef | ast.FunctionDef)
            if documented and ">>>" in (text := ast.get_docstring(node) or ""):
                marks = [pytest.mark.slow] * (node.name in TRAINING)
                yield pytest.param(text, id=f"{path.stem}.{node.name}", marks=marks)


def test_the_page_is_what_the_docstrings_give():
    assert MAKER["page"]() == PAGE, "Run python docs/make_api.py."


def test_every_public_function_has_its_arguments_and_an_example():
    entries = {entry.split("`")[1]: entry for entry in PAGE.split("\n### ")[1:]}
    for module, names in MAKER["public_names"]().items():
        for entry in (entries[f"{module}.{name}"] for name in names if name.islower()):
            assert "**Parameters:**" in entry and ">>>" in entry, entry


@pytest.mark.parametrize("docstring", list(examples()))
def test_the_example_runs_with_only_its_own_imports(docstring, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    example = doctest.DocTestParser().get_doctest(docstring, {"__name__": "example"}, "", None, 0)
    failed, attempted = doctest.DocTestRunner(verbose=False).run(example)
    assert attempted and not failed

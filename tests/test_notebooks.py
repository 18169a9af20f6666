from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
TINY = "ENV, SEEDS, DECISIONS = 'atc-stage2', [0], 20_000"
SMALL = {
    "benchmark.ipynb": "NAMES = ['network-deepsets-dense']",
    "fly_and_watch.ipynb": "",
    "train_and_compare.ipynb": f"{TINY}; ARCHS = ['gat']",
    "your_own_architecture.ipynb": f"{TINY}; ARCHS = ARCHS[1:]",
}


@pytest.mark.parametrize(
    "name",
    [
        pytest.param(path.name, marks=[pytest.mark.slow] * (path.stem == "benchmark"))
        for path in sorted(NOTEBOOKS.glob("*.ipynb"))
    ],
)
def test_the_notebook_runs_and_draws(name, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += "\n" + SMALL[name]
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert any("image/png" in data or "image/png" in data.get("text/html", "") for data in shown)

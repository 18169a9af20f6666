import re
from pathlib import Path

import nbclient
import nbformat
import pytest

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"
NAMES = sorted(path.name for path in NOTEBOOKS.glob("*.ipynb"))
TINY = "ENV, SEEDS, DECISIONS = 'atc-stage2', range(1), 20_000"
SMALL = {
    "benchmark.ipynb": "NAMES = ['network-deepsets-dense']",
    "fly_and_watch.ipynb": "",
    "legacy_gat.ipynb": "DECISIONS = 20_000",
    "train_and_compare.ipynb": f"{TINY}; ARCHS = ['gat']",
    "your_own_architecture.ipynb": f"{TINY}; KEY_SIZES, RIVALS = [2], []",
    "your_own_scenario.ipynb": "DECISIONS = 10_000",
}
MOST_BYTES = 600_000


def outputs_of(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def draws(notebook):
    return any("image/png" in output.get("data", {}) for output in outputs_of(notebook))


@pytest.mark.slow
@pytest.mark.parametrize("name", NAMES)
def test_the_notebook_runs_and_draws(name, tmp_path):
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", []):
            cell.source += "\n" + SMALL[name]
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)
    assert draws(notebook)


@pytest.mark.parametrize("name", NAMES)
def test_it_is_committed_with_the_clean_outputs_of_one_whole_run(name):
    notebook = nbformat.read(NOTEBOOKS / name, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1)), f"jupyter execute --inplace notebooks/{name}"
    assert draws(notebook)
    assert (NOTEBOOKS / name).stat().st_size < MOST_BYTES
    for output in outputs_of(notebook):
        assert output.output_type != "error" and output.get("name") != "stderr", output
        text = output.get("text", "") + output.get("data", {}).get("text/plain", "")
        assert not re.search(r"(?<![\w.])/\w+/", text), "an absolute path"

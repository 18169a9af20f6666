"""The shipped controller meets the marks that docs/controller.md claims, by its own command."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jaxatc
from experiments import families

pytestmark = pytest.mark.slow

# The least share of losses removed, and of flights that arrive, in %.
MARKS = {
    "competition": (90, 99.35),
    "stage-4": (99.9, 99.7),
    "merge": (97, 98),
    "airways": (99, 99.5),
    "encounters": (100, 95),
    "families": (100, 95),
    "storms": (95, 95),
    "real-storm": (95, 95),
}


@pytest.fixture(scope="module")
def printed(shared_data, pytestconfig):
    script = pytestconfig.rootpath / "experiments/controller_table.py"
    command = [sys.executable, script, shared_data, "--only", *MARKS, "--policies", "pretrained"]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()


def test_few_instructions_are_reversed_over_all_the_rows(printed):
    print(printed)
    assert float(printed.rpartition("`pretrained` ")[2].rstrip("%")) <= 5


@pytest.mark.parametrize("row", MARKS)
def test_a_row_of_the_table(row, printed):
    rows = io.StringIO(printed.partition("\n\n")[0])
    table = pd.read_csv(rows, sep=r"\s*\|\s*", engine="python", skiprows=[1])
    first = 2 * list(MARKS).index(row)
    direct, ours = table.iloc[first], table.iloc[first + 1]
    assert float(ours["Removed, %"].split()[0]) >= MARKS[row][0]
    assert ours["Arrived, %"] >= MARKS[row][1]
    assert ours["In areas, s"] <= 0.05 * direct["In areas, s"]
    if row not in ("competition", "families"):
        assert ours["Reversed, %"] <= 5
    if row == "stage-4":
        assert ours["Instructions a flight"] <= 5
    if row == "competition":
        seconds = ours[["In LoS, s", "In areas, s", "Outside, s", "Flight, s"]]
        assert (seconds <= [2.5, 0.9, 0.5, 994]).all()


def test_encounters_without_a_conflict_are_left_nearly_alone(shared_data):
    drawn = [scenario for kind in families.encounters().values() for scenario in kind]
    parts = [{"traffic": path} for path in sorted(shared_data.glob("encounters/*.scn"))]
    direct, ours = (
        pd.concat(
            jaxatc.evaluate(name, per_scenario=True, **part)
            for part in (*parts, {"env": jaxatc.airspace(drawn)})
        )
        for name in ("direct", "pretrained")
    )
    clear = direct.los_events.to_numpy() == 0
    assert clear.sum() >= 10 and ours.instructions_per_flight[clear].max() <= 2


@pytest.mark.parametrize("name", ["low1000_headon", "low500_lone", "slow_cross90"])
def test_nobody_is_sent_under_1000_ft(name, shared_data):
    tracks = jaxatc.fly("pretrained", traffic=shared_data / f"encounters/{name}.scn")
    heights_ft = tracks.groupby("flight").alt_ft
    assert (heights_ft.min() >= np.minimum(heights_ft.first(), 1_000)).all()

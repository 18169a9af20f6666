"""Mangled files either read, into something that can be flown, or get an `InputError`."""

import contextlib
import json
import random
import re
from pathlib import Path

import jax
import numpy as np
import pytest

from jaxatc.allocation.files.reading import read_instances
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.scenarios import to_scenario
from jaxatc.core.errors import InputError
from jaxatc.runs.experiment import read_experiment
from tests.atc.files.reading import read_traffic
from tests.atc.files.writers import WRITERS

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[3]
ODD = [
    *(
        b"",
        b" ",
        b"\n",
        b"\r",
        b",",
        b";",
        b'"',
        b"'",
        b"\\",
        b"#",
        b"\0",
        b"\xff",
        b"-",
        b".",
        b":",
    ),
    *(
        b"nan",
        b"inf",
        b"-1",
        b"0",
        b"90",
        b"180",
        b"1e308",
        b"1e-320",
        b"9" * 5000,
        b"null",
        b"true",
    ),
    *(
        b"[]",
        b"{}",
        b"[" * 2000,
        b"[[1]]",
        b"25:61",
        b"31/02/2018 1:00",
        b"M",
        b"FL",
        "٣²".encode(),
    ),
]
ODD_VALUES = b'null true [] {} [[1]] {"a":{}} "" "ground" "\\ud800" NaN -1 0 1e308 1e999'.split()
SCN = b"""0:00:00>DEFWPT MID 52.5 4
0:00:00>CRE A1,B744,N52'00'00,E004'00'00,0,FL300,M.8
0:00:00>A1 ADDWPT MID FL310 300;A1 AFTER MID ADDWPT 53 4;DEST A1 54 4;DIRECT A1 MID
0:00:00>CRECONFS B2 B744 A1 90 2 0:05:00 1000 100 280
0:01:00.5>ALT B2 FL200;SPD B2 .7;HDG B2 10;DELWPT A1 MID
0:09:00>DEL A1
0:00:00>BOX ALL 51 3 55 6;AREA ALL;CIRCLE C 53 5 9 FL400 100;POLYALT P 9 0 53 3 54 3 54 4;DEL P
0:00:00:00>PCALL part 52 // note
0:10:00>SYN ROW 2 30 1 FL200 250;SYN SUPER 3
"""
TOML = b"""envs = ["atc-stage2"]
archs = ["gat"]
seeds = "0-1"
out = "runs/a"
[env]
neighbours = [3, 10]
ranking = "threat"
[ppo]
learning_rate = 0.01
[curriculum]
stages = ["atc-stage1"]
[traffic]
area = []
"""


def mangled(content, draw):
    parts = re.findall(rb"[\w.]+|[^\w.]", content)
    for _ in range(draw.choice([1, 1, 2, 5])):
        place, kind = draw.randrange(len(parts)), draw.random()
        if kind < 0.1:
            parts = parts[: place + 1]
        elif kind < 0.2:  # every such word, as a spreadsheet would change a column
            old, new = parts[place], draw.choice(ODD)
            parts = [new if part == old else part for part in parts]
        else:
            parts[place] = draw.choice(ODD if kind < 0.8 else parts)
    return b"".join(parts)


def with_odd_values(content, draw):
    """JSON that stays valid, so that the mangling reaches what reads its values."""
    parts = re.split(
        rb'("[^"]*"(?![:\w])(?=\s*[],}])|(?<=[\s,:[])-?[\d.]+(?=\s*[],}])|null)', content
    )
    for _ in range(draw.choice([1, 2, 5])):
        parts[draw.randrange(1, len(parts), 2)] = draw.choice(ODD_VALUES)
    return b"".join(parts)


def fly(path):
    scenario = to_scenario(read_traffic(path), TrafficConfig())
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(scenario))


def read_team(path):
    for named in read_instances(path):
        *arrays, constraints = named.instance
        if constraints is not None:  # an infinite deadline is none
            arrays += constraints._replace(deadline=np.minimum(constraints.deadline, 0))
        assert all(np.isfinite(array).all() for array in arrays)


@pytest.mark.parametrize(
    "kind", ["csv", "dates", "parquet", "scn", "site", "json", "toml", *WRITERS]
)
def test_a_mangled_file_never_crashes_its_reader(kind, northbound, tmp_path):
    rows, site = northbound[::4], ROOT / "examples" / "site.csv"
    dated = rows.assign(timestamp=[f"01/08/2018 11:0{n}:30 AM" for n in range(5)])
    (tmp_path / "part.scn").write_text("0:00:00>CRE C3 B744 %0 5 0 FL300 280")
    content, read, cases = {
        **{name: (write(rows).encode(), fly, 100) for name, write in WRITERS.items()},
        "csv": (rows.to_csv().encode(), fly, 300),
        "dates": (dated.to_csv(sep=";", decimal=",").encode(), fly, 300),
        "parquet": (rows.to_parquet(), fly, 300),
        "scn": (SCN, fly, 3000),
        "site": (site.read_bytes(), read_team, 500),
        "json": (
            json.dumps(read_instances(site)[0].as_document()).encode(),
            read_team,
            2000,
        ),
        "toml": (TOML, lambda path: read_experiment(path).plan(), 1000),
    }[kind]
    path, draw, accepted = tmp_path / "file", random.Random(0), 0
    for _ in range(cases):
        in_values = kind in WRITERS and content[:1] in b"[{" and draw.random() < 0.5
        path.write_bytes((with_odd_values if in_values else mangled)(content, draw))
        with contextlib.suppress(InputError):
            read(path)
            accepted += 1
    assert 0 < accepted < cases

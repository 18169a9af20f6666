import argparse
import datetime
import functools
import importlib
import logging
import sys

import numpy as np
import pandas as pd
import pytest
from jax.scipy.interpolate import RegularGridInterpolator

import jaxatc
from jaxatc.core.fingerprint import fingerprint


def holding(thing):
    return lambda: thing


def wrapped(weight):
    @functools.wraps(np.mean)
    def weighted(x):
        return weight * np.mean(x)

    return weighted


def with_classmethod(amount):
    class Payer:
        @classmethod
        def pay(cls):
            return amount

    return Payer()


class Slotted:
    __slots__ = ("value",)

    def __init__(self, value):
        self.value = value


MAKERS = {
    "namespace": lambda n: holding(argparse.Namespace(weight=n)),
    "interpolator": lambda n: holding(RegularGridInterpolator((np.arange(2.0),), np.full(2, n))),
    "environment": lambda n: holding(jaxatc.make("allocation", tasks=n)),
    "date": lambda n: holding(datetime.date(2020, 1, n)),
    "column": lambda n: holding(pd.DataFrame({n: [1.0]})),
    "slots": Slotted,
    "wraps": wrapped,
    "classmethod": with_classmethod,
    "one line": lambda n: {2: lambda x: x + x, 3: lambda x: x * x}[n],
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_the_digest_follows_values_and_not_objects(make):
    assert fingerprint(make(2)) == fingerprint(make(2)) != fingerprint(make(3))


def test_a_logger_does_not_bring_in_the_whole_process():
    before = fingerprint(holding(logging.getLogger("mine")))
    logging.getLogger("another")
    assert fingerprint(holding(logging.getLogger("mine"))) == before


@pytest.fixture
def lab(tmp_path, monkeypatch):
    (tmp_path / "lab").mkdir()
    (tmp_path / "lab/__init__.py").touch()
    (tmp_path / "lab/weights.py").write_text("W = 1")
    text = "import lab.weights\ndef cost(x):\n    return x + lab.weights.W\n"
    (tmp_path / "lab/costs.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield importlib.import_module("lab.costs"), tmp_path / "lab/costs.py"
    for name in ("lab", "lab.costs", "lab.weights"):
        del sys.modules[name]


def test_a_constant_in_a_submodule_counts(lab):
    before = fingerprint(lab[0].cost)
    sys.modules["lab.weights"].W = 2
    assert fingerprint(lab[0].cost) != before


def test_running_code_does_not_get_the_digest_of_its_edited_file(lab):
    module, path = lab
    path.write_text(path.read_text().replace("x + ", "x  - "))
    assert fingerprint(module.cost) != fingerprint(importlib.reload(module).cost)

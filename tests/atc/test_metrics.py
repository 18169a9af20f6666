import numpy as np
import pytest

from jaxatc.atc.metrics import summarise


def test_summary_pools_episodes_before_taking_ratios():
    totals = {
        "flights": [1, 3],
        "flight_s": [1800, 5400],
        "los_events": [0, 2],
        "los_seconds": [0, 45],
        "flights_with_los": [0, 3],
        "arrived": [1, 2],
        "extra_nm": [10, 2],
        "planned_nm": [100, 300],
        "instructions": [7, 3],
        "reversals": [0, 2],
        "entry_delay_s": [0, 60],
        "return": [500, 1100],
        "threats": [0, 8],
        "threats_observed": [0, 6],
    }
    expected = {
        "scenarios": 2,
        "flights": 4,
        "flight_hours": 2,
        "los_events": 2,
        "los_seconds": 45,
        "flights_with_los": 3,
        "arrived": 3,
        "extra_distance": 0.03,
        "instructions_per_flight": 2.5,
        "reversed_share": 0.2,
        "entry_delay_s": 15,
        "mean_return": 400,
        "threats_outside_k": 0.25,
    }
    summary = summarise({name: np.array(values) for name, values in totals.items()})
    assert {name: summary[name] for name in expected} == pytest.approx(expected)

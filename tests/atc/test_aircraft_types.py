"""Performance tables against OpenAP's reference values, and against OpenAP itself."""

import json

import jax
import numpy as np
import pytest

import jaxatc
from jaxatc import Scenario
from jaxatc.atc import aircraft_types
from jaxatc.atc.aircraft_types import performance_of, type_names
from jaxatc.atc.files.airspeed import speed_of_sound_kt, true_kt
from jaxatc.atc.generators.listed import Listed
from jaxatc.atc.rules.performance import Performance
from jaxatc.core.types import take

pytestmark = pytest.mark.skipif(not aircraft_types.is_installed(), reason="needs OpenAP")

fuel_kg_per_s = jax.jit(Performance.fuel_kg_per_s)
climb_ft_per_s = jax.jit(Performance.climb_ft_per_s)
speed_limits_kt = jax.jit(Performance.speed_limits_kt)


@pytest.fixture(scope="module")
def reference(shared_data):
    return json.loads((shared_data / "openap/performance.json").read_text())["types"]


def points(reference, table):
    """The tables, then each point's row in them, then the points by column."""
    rows = [(name, row) for name, facts in reference.items() for row in facts[table]]
    columns = {key: np.array([row[key] for _, row in rows], float) for key in rows[0][1]}
    return *performance_of([name for name, _ in rows]), columns


def test_fuel_matches_every_reference_point(reference):
    performance, kind, at = points(reference, "fuel")
    flow = fuel_kg_per_s(
        performance, kind, at["altitude_ft"], at["tas_kt"], at["vertical_fpm"] / 60
    )
    np.testing.assert_allclose(3600 * flow, at["fuel_kg_h"], rtol=0.005)


@pytest.mark.filterwarnings("ignore:.*using synonym")
@pytest.mark.parametrize("name", ["A320", "A388", "C550", "CRJ9"])
def test_fuel_matches_openap_between_the_points(name):
    from openap import FuelFlow

    low, high = (0, 100, -3000), (45_000, 560, 3000)
    altitude_ft, speed_kt, climb_fpm = np.random.default_rng(0).uniform(low, high, (5000, 3)).T
    model = FuelFlow(name, use_synonym=True)
    expected = model.enroute(0.85 * model.aircraft["mtow"], speed_kt, altitude_ft, climb_fpm)
    flow = fuel_kg_per_s(*performance_of([name] * 5000), altitude_ft, speed_kt, climb_fpm / 60)
    np.testing.assert_allclose(flow, expected, rtol=0.005)


def test_an_aircraft_that_stands_still_burns_a_finite_amount():
    zero = np.zeros(1)
    assert np.isfinite(fuel_kg_per_s(*performance_of(["A320"]), zero, zero, zero)).all()


def test_rates_of_climb_and_descent_are_the_typical_ones(reference):
    performance, kind, at = points(reference, "profile")
    for climbing, expected_fpm in ((True, at["climb_fpm"]), (False, -at["descent_fpm"])):
        rate = climb_ft_per_s(performance, kind, at["altitude_ft"], np.full(len(kind), climbing))
        np.testing.assert_allclose(60 * rate, expected_fpm, atol=0.6)


def test_ceilings_and_speed_limits_are_the_types_own(reference):
    performance, kinds = performance_of(list(reference))
    altitude_ft = np.linspace(0, 45_000, 701)
    for kind, (name, facts) in zip(kinds, reference.items(), strict=True):
        assert performance.ceiling_ft[kind] == facts["ceiling_ft"]
        vmo_kt = 360 if name == "B789" else facts["vmo_kt"]
        limit_kt = [
            min(true_kt(vmo_kt, a), facts["mmo"] * speed_of_sound_kt(a)) for a in altitude_ft
        ]
        slowest, fastest = speed_limits_kt(performance, np.full(701, kind), altitude_ft)
        over_kt = np.asarray(fastest) - limit_kt
        assert over_kt.min() > -1.5 and over_kt.max() < 0.2, name
        assert np.max(slowest[:100]) < 120 and np.all(slowest < fastest)


def test_one_warning_lists_the_types_that_fly_as_another(caplog):
    performance, rows = performance_of([" b 738", "ZZZZ", "", None, "AT72", "a*", "A320", "zzzz"])
    assert type_names(performance) == ["A320", "AT72", "B738"]
    assert rows.tolist() == [2, 0, 0, 0, 1, 0, 0, 0] and rows.dtype == np.int32
    (said,) = caplog.messages
    assert "a missing type as A320, A* as A320, AT72 as E145, ZZZZ as A320" in said


def test_a_type_without_a_vmo_still_has_a_limit():
    performance, _ = performance_of(["GLF6"])
    assert all(np.isfinite(leaf).all() for leaf in performance)


def test_without_openap_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(aircraft_types, "is_installed", lambda: False)
    with pytest.raises(jaxatc.InputError, match=r"pip install 'jaxatc\[openap\]'"):
        Scenario.crossing(types="A320")


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"types": ["A320"] * 3}, "one for each of 2"),
        ({"types": 320}, "types is 320"),
        ({"types": ["B744", "A320"], "level_ft": 43_000}, "flight 1, level_ft.*A320's ceiling"),
        ({"types": "A320", "exit_level_ft": 42_000}, "flight 0, exit_level_ft is 42,000"),
    ],
)
def test_types_that_cannot_fly_the_plans_are_refused(wrong, says):
    with pytest.raises(jaxatc.InputError, match=says):
        Scenario.crossing(**wrong)


def test_plans_that_are_too_fast_get_one_warning(caplog):
    Scenario.circle(3, types="A320")
    assert not caplog.messages
    Scenario.circle(3, types=["A320", "C550", "C550"])
    (said,) = caplog.messages
    assert "for 2 of the flights" in said and "Flight 1 plans 450 kt, and the C550" in said


def test_types_can_be_given_in_a_jitted_function():
    scenario = jax.jit(lambda angle: Scenario.crossing(angle, types=["B738", "A320"]))(90.0)
    assert type_names(scenario.performance) == ["A320", "B738"]
    assert scenario.type_index.tolist() == [1, 0]


def test_listed_scenarios_keep_each_flights_type():
    types = [["B738", "B738"], ["B744", "A320", "B738"]]
    stacked = Listed.of([Scenario.circle(len(names), types=names) for names in types]).stacked
    assert stacked.type_index.dtype == stacked.performance.name_codes.dtype == np.int32
    for place, names in enumerate(types):
        one = take(stacked, place)
        assert [type_names(one.performance)[row] for row in one.type_index[: len(names)]] == names
    with pytest.raises(jaxatc.InputError, match="Scenario 1 has aircraft types, and scenario 0"):
        Listed.of([Scenario.crossing(), Scenario.crossing(types="A320")])

import json

import pytest

from jaxatc.atc import aircraft_types
from jaxatc.atc.files import scenarios
from tests.atc.files.reading import built

needs_openap = pytest.mark.skipif(not aircraft_types.is_installed(), reason="needs OpenAP")


@pytest.mark.parametrize(
    ("column", "cell", "typecode"),
    [
        ("typecode", " b738", "B738"),
        ("Aircraft Type", "Boeing 737", "BOEING 737"),
        ("type", "A320", "A320"),
        ("type", "adsb_icao", ""),
        ("typecode", 11, ""),
        ("typecode", "NaN", ""),
    ],
)
def test_a_recording_s_type_is_read_from_any_report(read, northbound, column, cell, typecode):
    (flight,) = read(northbound.assign(**{column: [""] * 19 + [cell]})).flights
    assert flight.typecode == typecode


@needs_openap
def test_each_aircraft_has_its_type_unless_types_are_off(scn_file):
    path = scn_file("CRE A B744 52 4 0 FL300 M.8", "CRECONFS B a320 A 90 0 300")
    scenario = built(path)
    names = aircraft_types.type_names(scenario.performance)
    assert [names[index] for index in scenario.type_index] == ["B744", "A320"]
    assert built(path, types="false").performance is None


@needs_openap
def test_a_family_flies_as_one_of_its_members(caplog):
    performance, rows = aircraft_types.performance_of(["B747", "b757", "B744"])
    assert (aircraft_types.type_names(performance), rows.tolist()) == (["B744", "B752"], [0, 1, 0])
    assert "B747 as B744, B757 as B752" in caplog.text


@needs_openap
def test_exit_levels_are_within_the_type_s_ceiling_and_rate(scn_file, shared_data, caplog):
    a320 = json.loads((shared_data / "openap/performance.json").read_text())["types"]["A320"]
    scenario = built(
        scn_file(
            "CRE HIGH A320 52 3 0 FL450 M.78",
            "CRE OVER A320 52 4 0 FL380 M.78;ALT OVER FL450",
            "CRE SHORT A320 52 5 0 FL330 M.78;ALT SHORT FL400",
            "0:05:00>DEL SHORT",
        )
    )
    climb_fpm = next(row["climb_fpm"] for row in a320["profile"] if row["altitude_ft"] == 35_000)
    reach_ft = 33_000 + climb_fpm * 4  # five minutes, less the margin and the last 2 NM
    expected_ft = [45_000, a320["ceiling_ft"] // 1000 * 1000, reach_ft // 1000 * 1000]
    assert scenario.exit_level_ft.tolist() == expected_ft
    assert "ceiling for OVER." in caplog.text


def test_without_openap_all_are_generic_and_that_is_said_once(scn_file, monkeypatch, caplog):
    monkeypatch.setattr(aircraft_types, "is_installed", lambda: False)
    scenarios._warn_of_no_openap.cache_clear()
    path = scn_file("CRE A B744 52 4 0 FL300 M.8")
    assert built(path).performance is built(path, density=2).performance is None
    assert caplog.text.count("OpenAP is not installed") == 1

import numpy as np
import pandas as pd
import pytest

from jaxatc.atc.files.inspecting import inspect
from jaxatc.atc.scenario import SCHEDULE_FT
from tests.atc.files.reading import built


def true_speed_kt(altitude_ft):
    return 150 + altitude_ft / 120


@pytest.fixture
def gate_to_gate():
    """A take-off run, 18 minutes up, 30 at FL360 and 18 down."""
    time_s = np.arange(0, 3980, 10)
    altitude_ft = np.interp(time_s, [10, 1090, 2890, 3970], [0, 36_000, 36_000, 0])
    speed_kt = np.where(time_s, true_speed_kt(altitude_ft), 47)
    columns = {"timestamp": 1_533_121_200 + time_s, "callsign": "A", "longitude": 8.0}
    latitude = 46 + np.cumsum(speed_kt) / 360 / 60.04
    return pd.DataFrame(columns).assign(latitude=latitude, altitude=altitude_ft, gs_kt=speed_kt)


@pytest.mark.parametrize("dropped", [[], ["gs_kt"]])
def test_a_recorded_flight_has_its_own_speeds_and_cruise_level(gate_to_gate, dropped, tmp_path):
    gate_to_gate.loc[150, "altitude"], gate_to_gate.loc[50, "gs_kt"] = 60_000, 900
    gate_to_gate.drop(columns=dropped).to_csv(tmp_path / "a.csv")
    scenario = built(tmp_path / "a.csv")
    expected_kt = true_speed_kt(np.minimum(SCHEDULE_FT, 36_000))
    np.testing.assert_allclose(scenario.profile.speed_kt[0], expected_kt, atol=6)
    assert scenario.profile.cruise_level_ft.tolist() == [36_000]
    assert (scenario.floor_ft, scenario.ceiling_ft) == (1000, 37_000)
    assert scenario.cleared_level_ft.tolist() == scenario.exit_level_ft.tolist() == [1000]
    assert built(tmp_path / "a.csv", schedules=False).profile is None


@pytest.mark.parametrize(
    ("rows", "cruise_ft"),
    [(slice(110), 36_000), (slice(150, 335), 21_000), (slice(150, None), 36_000)],
)
def test_without_a_cruise_it_makes_for_its_exit_level_unless_that_is_too_slow(
    gate_to_gate, rows, cruise_ft, tmp_path
):
    gate_to_gate[rows].to_csv(tmp_path / "a.csv")
    scenario = built(tmp_path / "a.csv")
    expected_ft = scenario.exit_level_ft[0] if rows.start is None else cruise_ft
    assert scenario.profile.cruise_level_ft.tolist() == [expected_ft]


@pytest.mark.parametrize("scale", [1, 1 / 6])
def test_a_gate_to_gate_flight_is_shown_and_flown_at_its_cruise(gate_to_gate, scale, tmp_path):
    lower = gate_to_gate.assign(altitude_ft=gate_to_gate.pop("altitude") * scale)
    lower[1:].to_csv(path := tmp_path / "a.csv")
    (shown,) = inspect(path, {})[0]["flights"]
    assert (shown["tas_kt"], shown["take_off_kt"]) == (450, 150)
    profile = built(path).profile
    assert profile.cruise_level_ft.tolist() == [36_000 * scale]
    assert np.interp(36_000 * scale, SCHEDULE_FT, profile.speed_kt[0]) == pytest.approx(
        450, rel=0.15
    )


def test_one_wrong_altitude_makes_no_schedule(northbound, tmp_path):
    northbound.loc[[0, 10], "altitude"] = 3000
    northbound.to_csv(tmp_path / "a.csv")
    assert built(tmp_path / "a.csv").profile is None


def test_a_scenario_s_aircraft_holds_its_airspeed_and_then_a_mach_number(scn_file):
    path = scn_file(
        "CRE A B744 52 4 0 0 300;ADDWPT A 55 4 FL380;ADDWPT A 58 4 FL100",
        "CRE B B744 52 5 0 FL300 300",
    )
    profile = built(path, types=False).profile
    at = dict(zip(SCHEDULE_FT, profile.speed_kt[0], strict=True))
    # From tables of the standard atmosphere: 300 kt calibrated, and Mach 0.78.
    assert [at[0], at[20_000], at[40_000]] == pytest.approx([300, 400, 0.78 * 573.6], abs=1)
    assert profile.speed_kt[1] == pytest.approx(466, abs=0.1)
    assert profile.cruise_level_ft.tolist() == [38_000, 30_000]

"""Reports that look sound one by one, but are not."""

import numpy as np
import pandas as pd
import pytest

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.recording import Recording
from jaxatc.core.errors import InputError

MIDNIGHT_S = 1_533_081_600


def latitude_at(elapsed_s):
    return 46 + elapsed_s / 480  # 450 kt


@pytest.fixture
def rows():
    """Ten minutes northbound, with a report every two seconds."""
    elapsed_s = np.arange(0, 600, 2)
    columns = {"time": MIDNIGHT_S + elapsed_s, "icao24": "3944e7", "callsign": "AFR1", "lon": 8.5}
    state = {"altitude": 35_000, "groundspeed": 450, "track": 0}
    return pd.DataFrame(columns | state | {"lat": latitude_at(elapsed_s)})


def read(rows, **settings):
    return Recording(rows).traffic(TrafficConfig(**settings))


@pytest.mark.parametrize("column", ["lastposupdate", "last_position", "seen_pos", None])
def test_a_position_that_is_repeated_after_contact_is_lost_is_not_flown(rows, column):
    fixed_s = rows.time.clip(upper=MIDNIGHT_S + 400).mask(rows.index < 30, MIDNIGHT_S - 40)
    rows["lat"] = latitude_at(fixed_s - MIDNIGHT_S)
    rows["altitude"] = 35_000 + 25 * (rows.index - 200).to_series().clip(lower=0).to_numpy()
    told = {
        "lastposupdate": fixed_s,
        "last_position": pd.to_datetime(fixed_s, unit="s", utc=True),
        "seen_pos": rows.time - fixed_s,
    }
    traffic = read(rows.assign(**{column: told[column]} if column else {}))
    (flight,) = traffic.flights
    assert (flight.lat, flight.route[0][0]) == pytest.approx(latitude_at(np.array([60, 400])))
    assert flight.exit_alt_ft == 35_000
    assert [entry.line for entry in traffic.skipped] == [2]


def test_a_fresh_position_counts_from_its_own_time_but_the_day_stays(rows):
    other = rows.assign(icao24="aaaaaa", callsign="B", lon=9.5, lastposupdate=rows.time - 8)
    both = pd.concat([rows.assign(lastposupdate=rows.time), other])
    assert [(f.callsign, f.time_s) for f in read(both).flights] == [("B", 0), ("AFR1", 8)]
    assert read(both, start="00:05").flights[0].lat == pytest.approx(latitude_at(300))


@pytest.mark.parametrize("wrong", [slice(0, 12), slice(0, 60), slice(2, 30), slice(270, 299)])
@pytest.mark.parametrize(("column", "value"), [("altitude", 11_000), ("groundspeed", 150)])
def test_a_wrong_value_that_lasts_is_not_believed(rows, wrong, column, value):
    rows.loc[wrong, column] = value
    traffic = read(rows)
    (flight,) = traffic.flights
    assert (flight.time_s, flight.alt_ft, flight.exit_alt_ft) == (0, 35_000, 35_000)
    assert (flight.tas_kt, flight.schedule_kt) == (pytest.approx(450, abs=1), ())
    assert [entry.line for entry in traffic.skipped] == [wrong.start + 2]


def test_a_wrong_position_that_lasts_is_not_believed(rows):
    rows.loc[:19, "lon"] = 10.0
    (flight,) = read(rows).flights
    assert (flight.lat, flight.lon) == (latitude_at(40), 8.5)


def test_a_small_jump_does_not_discredit_a_long_climb(rows):
    rows["altitude"] = 10_000 + 50 * rows.index + 2_000 * (rows.index > 140)
    assert read(rows).flights[0].alt_ft == 10_000


@pytest.mark.parametrize(
    "garbled", [slice(0, 15), slice(100, 220), slice(284, 299), np.r_[:9, 99:120]]
)
def test_a_garbled_callsign_makes_no_second_flight(rows, garbled):
    clean = read(rows).flights
    rows.loc[garbled, "callsign"] = "A#R1"
    traffic = read(rows)
    assert traffic.flights == clean
    assert "garbled" in traffic.skipped[0].reason


def test_a_callsign_that_lasts_or_is_elsewhere_is_another_flight(rows):
    elsewhere = rows[100:130].assign(callsign="FAR", lon=10.0)
    rows.loc[210:, "callsign"] = "NEXT"
    assert [f.callsign for f in read(pd.concat([rows, elsewhere])).flights] == [
        "AFR1",
        "FAR",
        "NEXT",
    ]


def test_two_aircraft_with_one_callsign_and_no_address_are_not_merged(rows):
    with pytest.raises(InputError, match="two aircraft with one name"):
        read(pd.concat([rows, rows[200:].assign(lon=9.0)]).drop(columns="icao24"))
    seldom = read(pd.concat([rows, rows[::10].assign(lon=9.0)]).drop(columns="icao24"))
    assert "as if two aircraft" in seldom.skipped[0].reason

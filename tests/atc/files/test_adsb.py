import dataclasses
import json

import pandas as pd
import pytest

from jaxatc.atc.files.traffic import Flight, Skipped
from tests.atc.files.reading import read_traffic

ROUTE = ((46.395833, 8.5),)
AFR1 = Flight("AFR1", 0.0, 46.0, 8.5, 35_025.0, 0.0, 450.0, ROUTE, 35_025.0, ROUTE)


def later(reports, seconds, **changes):
    return reports.assign(timestamp=reports.timestamp + seconds, **changes)


def test_a_flight_enters_as_first_seen_and_exits_where_last_seen(read, northbound):
    traffic = read(northbound)
    assert (traffic.flights, traffic.skipped) == ((AFR1,), ())
    kinds = {type(value) for value in dataclasses.astuple(traffic.flights[0])}
    assert kinds == {str, float, tuple, type(None)}


def test_every_swiss_flight_enters_with_its_first_report_or_is_listed(shared_data):
    facts = json.loads((shared_data / "adsb/facts.json").read_text())
    path = shared_data / "adsb/switzerland_busy.csv"
    traffic = read_traffic(path)
    assert len(traffic.flights) + len(traffic.skipped) == facts["flights"]
    assert sum(f.time_s == 0 for f in traffic.flights) == facts["flights_present_at_start"]
    # One is parked at Basel, and two appear in the last half minute.
    assert [entry.reason[:7] for entry in traffic.skipped] == ["VLG64MN", "DLH1158", "IBK365L"]
    first = pd.read_csv(path).groupby("callsign").first()
    for flight in traffic.flights:
        row = first.loc[flight.callsign]
        time_s = (row.timestamp - facts["time"]["first_ms"]) / 1000
        expected = (time_s, row.latitude, row.longitude, row.altitude, row.track, row.groundspeed)
        assert dataclasses.astuple(flight)[1:7] == pytest.approx(expected)


def test_opensky_state_vectors_are_metric(read):
    (flight,) = read(
        "time,icao24,lat,lon,velocity,heading,callsign,onground,baroaltitude,geoaltitude\n"
        "1533121200,4b1805,-33.0,151.0,231.5,180,SWR1    ,False,10668,10900\n"
        "1533121260,4b1805,-33.125,151.0,231.5,180,SWR1    ,False,10668,10900\n"
    ).flights
    assert flight.callsign == "SWR1"
    assert (flight.alt_ft, flight.tas_kt, flight.hdg_deg) == pytest.approx((35_000, 450, 180))


def test_order_case_duplicates_and_extra_columns_change_nothing(read, northbound):
    messy = pd.concat([northbound] * 2).sample(frac=1, random_state=0).assign(squawk=1000)
    assert read(messy.iloc[:, ::-1].rename(columns=str.upper).to_csv()).flights == (AFR1,)


def test_either_identifier_suffices_and_stays_text(read, northbound):
    assert read(northbound.drop(columns="callsign")).flights[0].callsign == "3944e7"
    assert read(northbound.drop(columns="icao24").assign(callsign="NA")).flights[0].callsign == "NA"


@pytest.mark.parametrize("column", ["callsign", "icao24", "altitude", "groundspeed", "track"])
def test_empty_cells_are_filled_from_the_flights_other_rows(read, northbound, column):
    northbound.loc[[0, 7, 19], column] = None
    assert read(northbound).flights == (AFR1,)


@pytest.mark.parametrize("column", ["callsign", "icao24"])
def test_a_word_for_no_value_makes_no_second_aircraft(read, northbound, column):
    northbound.loc[[3, 9, 15], column] = "NULL"
    assert read(northbound).flights == (AFR1,)


def test_a_missing_velocity_is_measured_from_positions(read, northbound):
    southbound = northbound.assign(latitude=-northbound.latitude)
    (flight,) = read(southbound.drop(columns=["groundspeed", "track"])).flights
    assert (flight.tas_kt, flight.hdg_deg) == pytest.approx((450, 180), rel=1e-3)


def test_only_a_long_gap_splits_a_flight(read, northbound):
    assert read(northbound.drop(range(3, 17))).flights == (AFR1,)
    twice = read(pd.concat([northbound, later(northbound, 3600)]))
    assert twice.flights == (AFR1, dataclasses.replace(AFR1, time_s=3600))


def test_two_aircraft_with_one_callsign_are_two_flights(read, northbound):
    other = later(northbound, 5, icao24="aaaaaa", longitude=9.5)
    assert [flight.lon for flight in read(pd.concat([other, northbound])).flights] == [8.5, 9.5]


@pytest.mark.parametrize("rows", [[0], [1], [0, 1], [18], [19], [0, 10, 19]])
@pytest.mark.parametrize(
    ("column", "glitch"), [("altitude", 37_950), ("groundspeed", 136), ("track", 170)]
)
def test_glitches_do_not_reach_the_plan(read, northbound, rows, column, glitch):
    northbound.loc[rows, column] = glitch
    assert read(northbound).flights == (AFR1,)


def test_position_jumps_at_the_ends_are_passed_over(read, northbound):
    northbound.loc[[0, 19], ["latitude", "longitude"]] = 0.0
    (flight,) = read(northbound).flights
    assert (flight.time_s, flight.lat, flight.route) == (10, 46.020833, ((46.375, 8.5),))


def test_a_steep_climb_is_no_glitch(read, northbound):
    (flight,) = read(northbound.assign(altitude=10_000 + 800 * northbound.index)).flights
    assert (flight.alt_ft, flight.exit_alt_ft) == (10_000, 25_200)


@pytest.mark.parametrize("ground", [{"onground": True}, {"groundspeed": 12, "altitude": 1400}])
def test_ground_rows_are_listed_once_and_do_not_start_the_clock(read, northbound, ground):
    traffic = read(pd.concat([later(northbound, -200, **ground), northbound]))
    assert traffic.flights == (AFR1,)
    assert traffic.skipped == (Skipped(2, "AFR1: 20 report(s) on the ground"),)


@pytest.mark.parametrize(
    ("column", "cell", "reason"),
    [
        ("latitude", "", "no latitude"),
        ("latitude", "95", "'95' is not a valid latitude"),
        ("altitude", "high", "'high' is not a valid altitude"),
        ("groundspeed", "inf", "'inf' is not a valid groundspeed"),
        ("timestamp", "now", "'now' is not a valid timestamp"),
        ("timestamp", "0", "the time is over a year from the rest of the file"),
    ],
)
def test_an_unusable_row_is_listed_with_its_line(read, northbound, column, cell, reason):
    northbound = northbound.astype(str)
    northbound.loc[5, column] = cell
    traffic = read(northbound)
    assert (traffic.flights, traffic.skipped) == ((AFR1,), (Skipped(7, reason),))


@pytest.mark.parametrize(
    ("rows", "changes", "reason"),
    [
        (1, {}, "one time only"),
        (2, {}, "within 2 NM"),
        (2, {"latitude": [46, 0]}, "impossibly far"),
        (20, {"altitude": float("nan")}, "no altitude"),
    ],
)
def test_a_flight_that_cannot_be_flown_is_listed(read, northbound, rows, changes, reason):
    other = northbound.head(rows).assign(icao24="aaaaaa", callsign="BAD", **changes)
    traffic = read(pd.concat([northbound, other]))
    (entry,) = traffic.skipped
    assert (traffic.flights, entry.line) == ((AFR1,), 22)
    assert entry.reason.startswith("BAD") and reason in entry.reason

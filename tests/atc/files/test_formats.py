import gzip
import json
import re

import pandas as pd
import pytest

from jaxatc.atc.files.formats import opening
from jaxatc.atc.files.inspecting import inspect
from jaxatc.atc.files.recording import Recording
from jaxatc.atc.files.traffic import Skipped
from jaxatc.core.errors import InputError
from jaxatc.problem.registry import open_source
from jaxatc.tables import text
from tests.atc.files.reading import read_traffic
from tests.atc.files.writers import WRITERS

TOLERANCES = {"time_s": 1, "lat": 1e-3, "lon": 1e-3, "alt_ft": 30, "hdg_deg": 2, "tas_kt": 10}


def assert_is_northbound(traffic):
    (flight,) = traffic.flights
    assert (flight.callsign, flight.time_s, flight.hdg_deg) == ("AFR1", 0, 0)
    found = (flight.lat, flight.lon, flight.alt_ft, flight.tas_kt, *flight.route[0])
    assert found == pytest.approx((46, 8.5, 35_025, 450, 46.395833, 8.5), rel=1e-3)


def test_each_shared_recording_gives_its_expected_entries(shared_data, tmp_path):
    folder = shared_data / "recordings"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) >= 20
    for case in cases:
        path = folder / case["file"]
        if path.name.startswith("metres"):  # it is asked for its unit, and then read
            with pytest.raises(InputError, match="altitude_m"):
                inspect(path, {})
            renamed = path.read_text().replace("altitude", "altitude_m")
            (path := tmp_path / path.name).write_text(renamed)
        flights = inspect(path, {})[0]["flights"]
        assert [f["callsign"] for f in flights] == [e["callsign"] for e in case["entries"]], path
        for flight, entry in zip(flights, case["entries"], strict=True):
            if entry.get("tas_kt", 0) is None:
                entry["tas_kt"] = 431  # the cruise that the case's note gives
            for name in TOLERANCES.keys() & entry:
                assert flight[name] == pytest.approx(entry[name], abs=TOLERANCES[name]), path


def test_the_shared_cases_without_entries_are_read_as_their_notes_say(shared_data):
    folder = shared_data / "recordings"
    assert read_traffic(folder / "lnav-off-then-route.scn").flights[0].path == ((53, 4),)
    assert [f.lat for f in read_traffic(folder / "samecallsign.csv").flights] == [49.6, 49.8]


@pytest.mark.parametrize("source", WRITERS)
def test_every_source_gives_the_same_flight(read, northbound, source):
    saved = WRITERS[source](northbound).replace("\n", "\r\n").encode("utf-16")
    traffic = read(gzip.compress(saved), "download")
    assert_is_northbound(traffic)
    assert traffic.skipped == ()


def test_an_sbs_log_may_have_a_logger_s_own_time_before_each_message(read, northbound):
    assert_is_northbound(read(re.sub("(?m)^(?=.)", "06:00:52,", WRITERS["sbs"](northbound))))


def test_readsb_s_names_and_ground_are_known_in_a_table(read, northbound):
    names = {"icao24": "hex", "callsign": "flight", "altitude": "alt_baro", "groundspeed": "gs"}
    rolling = northbound.head(1).assign(timestamp=1_533_121_190, altitude="ground")
    traffic = read(pd.concat([rolling, northbound]).rename(columns=names))
    assert_is_northbound(traffic)
    assert traffic.skipped == (Skipped(2, "AFR1: 1 report(s) on the ground"),)


def test_the_points_of_a_flight_id_may_be_far_apart_and_have_the_day_first(read):
    (flight,) = read(
        "ECTRL ID,Time Over,Flight Level,Latitude,Longitude\n"
        "7,01-03-2019 23:30:00,350,40,8\n7,02-03-2019 00:30:00,350,47.5,8\n"
    ).flights
    assert (flight.callsign, flight.tas_kt) == ("7", pytest.approx(450, rel=1e-3))


def test_a_key_of_each_row_is_no_flight_id(read, northbound):
    assert_is_northbound(read(northbound.drop(columns="icao24").assign(flight_id=range(20))))


def test_a_brief_flight_in_joined_downloads_is_not_taken_as_garbled(read, northbound):
    later = northbound.head(6).assign(timestamp=northbound.timestamp + 3600, callsign="B")
    traffic = read(WRITERS["flightradar"](pd.concat([northbound, later])))
    assert [flight.callsign for flight in traffic.flights] == ["AFR1", "B"]


@pytest.mark.parametrize("orient", ["columns", "records"])
def test_a_json_table_may_have_the_keys_of_a_response(read, northbound, orient):
    names = {"timestamp": "now", "icao24": "hex", "callsign": "flight", "latitude": "lat"}
    readsb = northbound.rename(columns=names | {"longitude": "lon"})
    for rows in (readsb, northbound.assign(df=17), northbound.assign(path=None)):
        assert_is_northbound(read(rows.to_json(orient=orient), "a.json"))


@pytest.mark.parametrize(
    ("name", "content"),
    [("notes.rtf", r"{\rtf1\ansi Tuesday}"), ("airports.csv", "name,lat,lon,alt\nA,47,8,1416\n")],
)
def test_a_folder_s_notes_and_other_tables_are_left_out(day, name, content):
    day.with_name(name).write_text(content)
    (entry,) = read_traffic(day.parent).skipped
    assert entry.reason.startswith(f"{name}: the file is left out")


def test_a_folder_of_moments_is_one_recording(northbound, tmp_path):
    (tmp_path / "hour").mkdir()
    for row in range(20):
        snapshot = WRITERS["readsb" if row % 2 else "opensky states"](northbound[row : row + 1])
        (tmp_path / "hour" / f"{row}.json").write_text(snapshot)
    (tmp_path / "receiver.json").write_text('{"version": "3.14", "lat": 46, "lon": 8}')
    (tmp_path / ".DS_Store").write_bytes(bytes(8))
    traffic = read_traffic(tmp_path)
    assert_is_northbound(traffic)
    assert [entry.reason[:35] for entry in traffic.skipped] == [
        "receiver.json: the file is left out"
    ]
    (tmp_path / "hour" / "7.json").write_text('{"now": 1,\n"aircraft": [')
    with pytest.raises(InputError, match=r"7\.json, line 2, column 14: not valid JSON"):
        read_traffic(tmp_path)


@pytest.mark.parametrize("source", ["flightradar", "opensky track"])
def test_two_legs_with_one_callsign_are_two_flights(northbound, tmp_path, source):
    onward = northbound.assign(
        timestamp=northbound.timestamp + 7200, latitude=northbound.latitude + 0.4
    )
    for name, rows in (("a", northbound), ("a (1)", northbound), ("b", onward)):
        (tmp_path / name).write_text(WRITERS[source](rows))
    flights = read_traffic(tmp_path).flights
    assert [(f.callsign, f.time_s) for f in flights] == [("AFR1", 0), ("AFR1", 7200)]


def test_files_of_one_flight_each_keep_their_times_names_and_lines(northbound, tmp_path):
    later = northbound.assign(timestamp=northbound.timestamp + 60, callsign="", longitude=9.5)
    later.loc[3, "latitude"] = 95
    for name, rows in (("a.csv", northbound), ("a (1).csv", northbound), ("G-ABCD.csv", later)):
        (tmp_path / name).write_text(WRITERS["flightradar"](rows))
    traffic = open_source(traffic=list(map(str, tmp_path.iterdir()))).flights
    assert [(f.callsign, f.time_s) for f in traffic.flights] == [("AFR1", 0), ("G-ABCD", 60)]
    assert traffic.skipped == (Skipped(5, "G-ABCD.csv: '95.0' is not a valid lat"),)


@pytest.mark.parametrize(
    ("module", "limit", "value"),
    [(opening, "MAX_FILES", 2), (text, "MAX_LINES", 50), (text, "MAX_BYTES", 3000)],
)
def test_the_limits_hold_for_all_files_together(day, monkeypatch, module, limit, value):
    for name in ("b.csv", "c.csv"):
        day.with_name(name).write_bytes(day.read_bytes())
    monkeypatch.setattr(module, limit, value)
    with pytest.raises(InputError, match=r"too large|over 2 files"):
        Recording(day.parent)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a":' * 100_000, "nested too deeply"),
        ("[" + "[]," * 5_000_000, "over 5,000,000 JSON objects"),
        ('[{"time": 1} {"time": 2}]', "line 1, column 13: not valid JSON"),
        ('[{"time": 1},', "not valid JSON"),
        ('{"type": "FeatureCollection", "features": []}', "no column 'timestamp'"),
        ("[]", "no rows"),
        ("", "is empty"),
        ('{"now": 9, "aircraft": [{"hex": "a", "lat": 1, "lon": 1}, {"hex": "b"}]}', "one moment"),
    ],
    ids=range(8),
)
def test_bad_json_gets_a_message_that_names_the_file(read, content, message):
    with pytest.raises(InputError, match=rf"a\.json.*{message}"):
        read(content, "a.json")


def test_odd_json_values_cost_only_their_rows(read, northbound):
    records = northbound.to_dict("records")
    records[3]["latitude"], records[5]["altitude"], records[7] = [46], "A\ud800", None
    traffic = read("\n".join(map(json.dumps, records)), "a.jsonl")
    assert_is_northbound(traffic)
    assert [entry.line for entry in traffic.skipped] == [4, 6, 8]

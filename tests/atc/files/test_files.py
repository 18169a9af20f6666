import gzip
import re

import pandas as pd
import pytest

from jaxatc.core.errors import InputError
from jaxatc.tables import table, text
from tests.atc.files.reading import read_traffic

SAVED_AS = {
    "bom and crlf": lambda csv: csv.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 without a mark": lambda csv: f"Zürich\n{csv}".encode("utf-16-be"),
    "utf-32": lambda csv: csv.encode("utf-32"),
    "cr": lambda csv: csv.replace("\n", "\r"),
    "utf-16 and tabs": lambda csv: csv.replace(",", "\t").encode("utf-16"),
    "cp1252 title": lambda csv: f"Zürich, time of day\n\n{csv}".encode("cp1252"),
    "decimal commas": lambda csv: csv.replace(",", ";").replace(".", ","),
    "thousands": lambda csv: csv.replace("35025.0", '"35,025"'),
    "dotted thousands": lambda csv: (
        csv.replace(",", ";").replace(".", ",").replace("35025,0", "35.025")
    ),
    "padding": lambda csv: csv.replace(",", " , "),
    "control characters": lambda csv: csv.replace("AFR1", "AFR1\0\a", 1),
    "blank rows": lambda csv: csv.replace("\n", "\n\n,,,\n"),
    "gzip": lambda csv: gzip.compress(csv.encode()),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_file_as_people_save_it_reads_like_a_clean_one(read, northbound, form):
    assert read(SAVED_AS[form](northbound.to_csv(index=False, lineterminator="\n"))) == read(
        northbound
    )


def test_the_size_of_chunks_changes_nothing(read, northbound, monkeypatch):
    whole = read(northbound)
    monkeypatch.setattr(table, "CHUNK_ROWS", 3)
    assert read(northbound) == whole


def test_lines_are_counted_as_an_editor_shows_them(read):
    traffic = read(
        "Title\n\ntime,callsign,lat,lon,altitude,note\n"
        '0,A,46.0,8,35000,"two\nlines"\n\n30,A,,8,35000\n40,A,46,1,8,35000,x\n60,A,46.1,8,35000\n'
    )
    assert [entry.line for entry in traffic.skipped] == [7, 8]


@pytest.mark.parametrize(
    "time",
    [
        "1533121260.5",
        "1533121260500",
        "1533121260500000",
        "1533121260500000000",
        "2018-08-01 11:01:00.5",
        "2018-08-01T11:01:00.500000000Z",
        "2018-08-01 13:01:00.500+02:00",
        "2018-08-01 11:01:00.5 UTC",
        "1 Aug 2018 11:01:00.5",
        "Wed Aug  1 11:01:00.5 UTC 2018",
        "01.08.2018 13:01:00.5 +0200",
        "2018/08/01 11:01:00.5 am",
        "2018-08-01 13:01:00.5 CEST",
        "Wed Aug 01 2018 13:01:00.5 GMT+0200",
        "August 1 2018 at 4:31:00.5 PM +05:30",
    ],
)
def test_times_are_read_in_any_unit_or_zone(read, time):
    traffic = read(
        "timestamp,callsign,latitude,longitude,altitude\n"
        "2018-08-01T11:00:00Z,A,46.0,8,35000\n2018-08-01T11:02:00Z,A,46.2,8,35000\n"
        f"{time},B,47.0,8,35000\n1533121380,B,47.2,8,35000\n"
    )
    assert [flight.time_s for flight in traffic.flights] == [0, 60.5]


@pytest.mark.parametrize(
    ("column", "first", "second"),
    [
        ("time", "01/08/2018 11:00:00", "01/08/2018 11:01:00"),  # the date makes no difference
        ("time", "31/07/18 23:59:30", "01/08/18 00:00:30"),
        ("time", "7/31/2018 11:59:30 PM", "8/1/2018 12:00:30 AM"),
        ("time (dd/mm/yyyy)", "01/08/2018 23:59:30", "02/08/2018 00:00:30"),
        ("timestamp_mdy", "08/01/2018 23:59:30", "08/02/2018 00:00:30"),
        ("time", "11:59:30", "12:00:30"),
        ("time", "Sun 12/08/2018 23:59:30", "Mon 13/08/2018 00:00:30"),
        ("time", "Mi 1.8.2018 23:59:00", "Mi 1.8.2018 24:00:00"),
        ("time", "1 Aug 2018 11:59:30 a.m.", "1 Aug 2018 12:00:30 p.m."),
        ("time", "1.8.2018 23.59.30", "2.8.2018 0.00.30"),
        ("time", "23:59:30 31/07/2018", "00:00:30 01/08/2018"),
        ("time_mdy", "08.01.2018 23:59:30", "08.02.2018 00:00:30"),
        ("time", "201808012359", "201808020000"),
        ("date,time", "2018-08-01,86370", "2018-08-02,30"),
        ("time", "20180801235930", "20180802000030"),
        ("time", "43313.458333333", "43313.459027778"),
        ("date,time", "2018-08-01,23:59:30", "2018-08-02,00:00:30"),
    ],
)
def test_times_a_minute_apart_are_read_in_any_spelling(read, column, first, second):
    rows = f"{first},A,46,8,35000\n{second},A,46.125,8,35000\n"
    (flight,) = read(f"{column},callsign,lat,lon,altitude\n{rows}").flights
    assert flight.tas_kt == pytest.approx(7.5 * 60, rel=1e-3)


def test_parquet_reads_like_csv(read, northbound):
    typed = northbound.assign(
        timestamp=pd.to_datetime(northbound.timestamp, unit="s", utc=True),
        callsign=northbound.callsign.astype("category"),
        onground=False,
    )
    typed.loc[7, "altitude"] = None
    assert read(typed.to_parquet(), "traffic.parquet") == read(northbound)


def test_a_unit_in_the_heading_is_used_and_a_wrong_one_is_noticed(read, northbound):
    metric = northbound.assign(altitude=35_025 * 0.3048, groundspeed=450 * 1.852)
    stated = {"altitude": "Altitude (m)", "groundspeed": "Speed [km/h]"}
    (flight,) = read(metric.rename(columns=stated)).flights
    assert (flight.alt_ft, flight.tas_kt) == pytest.approx((35_025, 450))
    for mislabelled, says in [
        (metric.assign(altitude=35_025), "1.9 times the speed.*speed_kmh"),
        (metric.assign(groundspeed=450), "too low to be feet.*altitude_m"),
        (northbound.rename(columns={"altitude": "baroaltitude"}), "too high to be metres"),
        (northbound.assign(timestamp=0.45 + northbound.index / 8640), "impossibly fast"),
    ]:
        with pytest.raises(InputError, match=says):
            read(mislabelled)


@pytest.mark.parametrize(
    ("metres", "speed_kt"),
    [
        (10_058.4, 375),  # FL330
        (10_058, 250),
        (1_524, 110),  # 5,000 ft
        ([round(0.3048 * (4_025 + 175 * row)) for row in range(20)], 150),
        ([10_003.7 + 1.1 * row for row in range(20)], 360),  # from GPS
    ],
)
def test_metres_under_a_bare_name_are_noticed_at_any_speed(read, northbound, metres, speed_kt):
    latitude = 46 + northbound.index * speed_kt / 360 / 60
    slower = northbound.assign(latitude=latitude, groundspeed=speed_kt)
    with pytest.raises(InputError, match="altitude_m"):
        read(slower.assign(altitude=metres))
    assert read(slower.assign(altitude=10_050)).flights[0].alt_ft == 10_050


HEADER = "timestamp,callsign,latitude,longitude,altitude\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (bytes(range(256)), "not lines of text"),
        ("Dear reader,\n", "no ADS-B header"),
        (HEADER, "no rows"),
        (HEADER.replace("latitude", "y"), "line 1: no column 'latitude' or 'lat'"),
        (HEADER.replace("callsign", "id"), "no column 'icao24' or 'callsign'"),
        ("altitude," + HEADER, "two columns are named 'altitude'"),
        (HEADER + "0,A,46,8,35000\n", "no usable flight (line 2: A: too short"),
        (HEADER + ",A,x,8,35000\n", "no usable flight (line 2: no timestamp"),
        (HEADER + '0,"A,46,8,35000\n9,A,46,8,35000\n', "line 2: a quote is never closed"),
        (HEADER + "01/08/2018 11:00,A,46,8,0\n02/08/2018 11:00,A,46,8,0\n", "timestamp_dmy"),
        (HEADER + "11:00,A,46,8,0\n11:00,A,46.1,8,0\n", "lack seconds"),
        (HEADER + "23:59:30,A,46,8,0\n00:00:30,A,46.1,8,0\n", "may pass midnight"),
        (HEADER + "2018-08-01 11:00:00 IST,A,46,8,0\n", "line 2: cannot read the time"),
        (HEADER.replace("altitude", "alt"), "'alt' could be feet or metres"),
        (b"PAR1" + bytes(100), "unreadable Parquet"),
        (HEADER + "1.53312E+12,A,46,8,35000\n", "rounded by a spreadsheet"),
        (HEADER + "43313.4583,A,46,8,35000\n", "count of days"),
        (gzip.compress(HEADER.encode(), mtime=0)[:-12], "cut short"),
    ],
)
def test_bad_input_gets_a_message_that_names_the_file(read, content, message):
    with pytest.raises(InputError, match=rf"traffic\.csv.*{re.escape(message)}"):
        read(content)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("", "directory"),
        ("a.csv", "no such file"),
        ("a.SCN", "no such file"),
    ],
)
def test_a_path_that_is_no_table_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        read_traffic(tmp_path / name)


@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 10_000), ("MAX_LINES", 100)])
def test_the_limits_apply_after_unzipping(read, northbound, monkeypatch, limit, value):
    monkeypatch.setattr(text, limit, value)
    with pytest.raises(InputError, match="too large"):
        read(gzip.compress(pd.concat([northbound] * 50).to_csv().encode()))

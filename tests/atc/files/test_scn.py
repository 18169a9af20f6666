import json
import re

import numpy as np
import pytest

from jaxatc.atc.files import airspeed
from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.scenarios import to_scenario
from jaxatc.atc.files.scn import navdata
from jaxatc.core.errors import InputError
from tests.atc.files.reading import read_traffic

NM_PER_DEGREE = 60.0405
CREATE = "00:00:00.00>CRE KL1,B744,52,4,0,FL300,M.8\n"
MACH_08_KT = 471.5  # at FL300, where sound travels at 589.3 kt


@pytest.fixture
def scn(read):
    def scn(*commands):
        lines = (text if ">" in text else f"0:00:00>{text}" for text in commands)
        return read(CREATE + "\n".join(lines), "a.scn")

    return scn


@pytest.fixture
def expected(shared_data):
    files = json.loads((shared_data / "scn" / "expected.json").read_text())["files"]
    assert len(files) == 16
    return {shared_data / "scn" / name: facts for name, facts in files.items()}


def assert_as_bluesky_made_it(path, facts):
    traffic = read_traffic(path)
    wanted = sorted(facts["aircraft"], key=lambda a: (a["time_s"], a["callsign"]))
    assert [f.callsign for f in traffic.flights] == [a["callsign"] for a in wanted]
    tolerances = dict(time_s=0, lat=1e-5, lon=1e-5, hdg_deg=0.01, alt_ft=0.1, tas_kt=0.5)
    for flight, aircraft in zip(traffic.flights, wanted, strict=True):
        for name, tolerance in tolerances.items():
            assert getattr(flight, name) == pytest.approx(aircraft[name], abs=tolerance), path
        np.testing.assert_allclose(flight.route, aircraft["route"], rtol=0, atol=1e-5)
    assert len(to_scenario(traffic, TrafficConfig()).entry_time_s) == len(wanted)


def test_real_files_give_the_aircraft_that_bluesky_makes(expected):
    for path, facts in expected.items():
        assert_as_bluesky_made_it(path, facts)


def test_without_navigation_data_only_files_that_need_it_are_refused(expected, monkeypatch):
    monkeypatch.setattr(navdata, "folder", lambda: None)
    for table in ("airports", "fixes", "runways"):
        monkeypatch.setattr(navdata, table, getattr(navdata, table).__wrapped__)
    for path, facts in expected.items():
        if not facts["needs_navdata"]:
            assert_as_bluesky_made_it(path, facts)
            continue
        with pytest.raises(
            InputError, match=r"line \d+: '\w+' needs BlueSky's navigation"
        ) as found:
            read_traffic(path)
        line, name = re.search(r"line (\d+): '(\w+)'", str(found.value)).groups()
        assert name in path.read_text().upper().splitlines()[int(line) - 1]


@pytest.mark.parametrize(
    "saved",
    [
        CREATE.lower().replace(",", " , ").encode("utf-16"),
        "My scenario\r\n\r\n" + CREATE.replace("\n", " # the first\r\n"),
        CREATE.replace(",52", ", \\\n 52").replace(">", " > ").replace("M.8", "M80"),
        f'"{CREATE.strip()}",,\n',
        "// one flight\n" + CREATE.replace(".00>", ":00>").replace("\n", " // north, at FL300\n"),
        CREATE.replace("52,4", "N52°00\u201900\u201d\t4E").replace("FL300,M", "30000,0"),
    ],
)
def test_a_scenario_as_people_save_it_reads_like_a_clean_one(read, saved):
    assert read(saved, "a.txt").flights == read(CREATE, "a.scn").flights


@pytest.mark.parametrize(
    ("commands", "miles"),
    [
        ([], MACH_08_KT / 3),
        (["0:06:00>DEL KL1"], MACH_08_KT / 10),
        (["ADDWPT KL1 53 4", "ADDWPT KL1 55 4", "0:12:00>KL1 DEL"], MACH_08_KT / 5),
        (["ORIG KL1 51 4", "DEST KL1 54 4", "ADDWPT KL1 53 4"], 2 * NM_PER_DEGREE),
        (["ADDWPT KL1 50 0", "ADDWPT KL1 53 4", "DIRECT KL1 KL1002"], NM_PER_DEGREE),
        (["ADDWPT KL1 50 0", "LNAV KL1 OFF"], MACH_08_KT / 3),
        (["LNAV KL1 OFF", "ADDWPT KL1 53 4"], NM_PER_DEGREE),
        (["LNAV KL1 OFF", "DEST KL1 53 4"], NM_PER_DEGREE),
        (["ADDWPT KL1 53 4", "LNAV KL1 OFF", "DIRECT KL1 KL1001"], NM_PER_DEGREE),
    ],
)
def test_an_aircraft_flies_what_is_left_of_its_route_or_else_its_heading(scn, commands, miles):
    traffic = scn(*commands)
    assert traffic.skipped == ()
    path = np.array(traffic.flights[0].path)
    assert path[-1] == pytest.approx((52 + miles / NM_PER_DEGREE, 4), abs=1e-3)
    assert path[:, 0].min() > 52


def test_the_exit_level_is_the_last_on_the_route_or_else_the_one_selected(scn):
    assert scn("ALT KL1 FL320").flights[0].exit_alt_ft == 32_000
    assert scn("ALT KL1 FL320", "ADDWPT KL1 53 4 FL280").flights[0].exit_alt_ft == 28_000
    assert scn("DEFWPT TURN1 53 4", "ADDWPT KL1 TURN1 0 0").flights[0].route == ((53, 4),)
    assert scn("ADDWPT KL1 53 4 0").flights[0].exit_alt_ft == 30_000


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("0:01:00>HDG KL1 90", "flies its route"),
        ("0:01:00>KL1 ALT FL200", "not at its time"),
        ("SPD KL1 200", "planned speed stays"),
        ("MOVE KL1 50 0", "does not carry out"),
        ("PCALL other.scn", "no such file"),
        ("SYN FUNNEL 3", "makes only SIMPLE"),
        ("ADDWPT KL2 50 0", "no aircraft 'KL2'"),
        ("ADDWPT KL1 NOWHERE", "no known fix"),
        ("CRE KL1 B744 0 0 0 FL100 250", "in use"),
        ("CRE KL2 B744 95 0 0 FL100 250", "not a valid latitude"),
        ("CRE KL2 B744 52,5 4,5 90 FL100 250", "too many values"),
        ("CRE KL2 B744 0 0 * FL100 250", "not a valid heading"),
        ("CRE KL2 B744 0 0 0 nan 250", "not a valid altitude"),
        ("CRE KL2 B744 0 0 0 0 0", "KL2 is not flown"),
        ("1:00>CRE KL2 B744 0 0 0 FL100 250", "does not start with"),
    ],
)
def test_what_cannot_be_honoured_is_reported_with_its_line(scn, command, reason):
    (entry,) = scn("PAN 0 0;+++;TRAIL ON", command).skipped
    assert entry.line == 3 and reason in entry.reason


@pytest.mark.parametrize("heading", ["*,", ",", ""])
def test_at_a_runway_the_heading_is_the_runway_s(scn, heading):
    flight = scn(f"CRE A,A320,EHAM,RWY27,{heading}FL100,250").flights[0]
    assert (flight.hdg_deg, flight.alt_ft) == pytest.approx((267, 10_000), abs=1)  # by its chart


def test_a_route_that_is_too_long_is_refused(scn):
    route = [f"ADDWPT KL1 53 {n / 100}" for n in range(501)]
    assert len(scn(*route[:500]).flights[0].route) == 500
    with pytest.raises(InputError, match="line 502: a route holds at most 500"):
        scn(*route)


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("", "it is empty"),
        ("A title\n0:00:00>WIND 0 0 90 10", "no command creates an aircraft"),
        ("A title\n0:00:00>MOVE A\n0:00:00>CRE A B744 95 0 0", "line 3: CRE.*valid latitude"),
        ("0:00:00>ADDWPT A 1 1\n0:00:01>PCALL gone", "line 2: PCALL gone: there is no such"),
        ("A title\nCRE A B744 52 4 0 FL100 250", "line 2: 'CRE.* does not start with"),
        ("A title\n0:00:00>CRE A B744 52 4 0 0 0", "line 2: A is not flown"),
    ],
)
def test_when_nothing_can_be_flown_the_real_cause_is_named(read, lines, cause):
    with pytest.raises(InputError, match=cause):
        to_scenario(read(lines, "a.scn"), TrafficConfig())


def test_calibrated_and_true_airspeed_convert_both_ways():
    assert airspeed.calibrated_kt(465.986, 30_000) == pytest.approx(300, abs=0.1)  # BlueSky's
    assert airspeed.true_kt(250, 0) == pytest.approx(250)

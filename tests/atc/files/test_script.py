"""Scenarios that call other files, or ask for a geometry by name."""

import gzip

import numpy as np
import pytest

from jaxatc.atc.files import airspeed
from jaxatc.atc.files.scn import script
from jaxatc.core.errors import InputError
from tests.atc.files.reading import read_traffic


def test_a_called_file_lies_beside_its_caller_and_runs_from_the_call(scn_file, tmp_path):
    (tmp_path / "Parts").mkdir()
    (tmp_path / "Parts" / "Pair.SCN").write_text("0:00:10>PCALL one %0 5\n0:00:10>MOVE %0")
    (tmp_path / "Parts" / "one.scn").write_text("0:00:01>CRE %0 B744 52 %1 0 FL300 280")
    (tmp_path / "route.scn").write_text("0:00:00>ADDWPT %0 53 4")
    traffic = read_traffic(
        scn_file(
            "0:01:00>call parts\\pair A",
            "0:00:00.5>PCALL Parts/one.scn ABS B 4",
            "0:00:02>B PCALL route",
        )
    )
    assert [(f.callsign, f.time_s, f.lon) for f in traffic.flights] == [("B", 1, 4), ("A", 71, 5)]
    assert traffic.flights[0].route == ((53, 4),)
    assert (2, "Pair.SCN: MOVE A") in [(entry.line, entry.reason[:16]) for entry in traffic.skipped]


def test_a_called_file_may_be_gzipped(scn_file, tmp_path):
    (tmp_path / "b.scn.gz").write_bytes(gzip.compress(b"0:00:00>CRE A B744 52 4 0 FL300 280"))
    assert len(read_traffic(scn_file("PCALL b.scn.gz")).flights) == 1


@pytest.mark.parametrize(
    ("files", "last", "message"),
    [
        (2, "PCALL a", "a.scn calls itself"),
        (25, "OP", "20 files deep"),
        (15, "OP", "its calls, over"),
    ],
)
def test_calls_without_end_are_refused(scn_file, tmp_path, monkeypatch, files, last, message):
    monkeypatch.setattr(script, "MAX_COMMANDS", 1000)
    for n in range(files):
        (tmp_path / f"{n}.scn").write_text(f"0:00:00>PCALL {n + 1};PCALL {n + 1}")
    (tmp_path / f"{files}.scn").write_text(f"0:00:00>{last}")
    with pytest.raises(InputError, match=message):
        read_traffic(scn_file("PCALL 0"))


# From BlueSky 1.1.1's plugin: a count, and one aircraft's place, heading, feet and m/s.
@pytest.mark.parametrize(
    ("command", "count", "callsign", "expected"),
    [
        ("SIMPLE", 2, "INTRUDER", (0, 0.5, 270, 5_000, 200)),
        ("SUPER 4", 4, "SUP1", (0, 0.5, 270, 20_000, 200)),
        ("SPHERE 2", 6, "SPH1LOW", (0.5, 0, 180, 17_115, 150)),
        ("MATRIX 3", 12, "EAST0", (-0.0915, 0.6844, 270, 20_000, 200)),
        ("FLOOR", 21, "OTH0", (-1, -0.915, 90, 20_000, 200)),
        ("WALL", 21, "OTHER0", (-0.915, 0.6, 270, 20_000, 200)),
        ("TAKEOVER 3", 3, "OT150", (0, -0.4042, 90, 20_000, 150)),
        ("ROW 3 30", 6, "ANG2", (0.8203, 0.5792, 210, 20_000, 200)),
        ("COL 2 30 1 FL100 250", 4, "ANG3", (0.9453, -0.5458, 150, 10_000, 128.611)),
    ],
)
def test_syn_makes_bluesky_s_geometries(scn_file, command, count, callsign, expected):
    traffic = read_traffic(scn_file("CRE OLD B744 52 4 0 FL300 280", f"SYN {command}"))
    flown = {flight.callsign: flight for flight in traffic.flown()}
    f = flown[callsign]
    calibrated_mps = airspeed.calibrated_kt(f.tas_kt, f.alt_ft) * 1852 / 3600
    assert len(flown) == count
    np.testing.assert_allclose(
        (f.lat, f.lon, f.hdg_deg, f.alt_ft, calibrated_mps), expected, atol=1e-3
    )

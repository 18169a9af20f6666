import math

import pytest
import shapely

from jaxatc.atc.files.inspecting import inspect
from tests.atc.files.reading import box, built, read_traffic

CREATE = "CRE KL1 B744 52 4 0 FL300 M.8"
AROUND, AHEAD = "BOX ALL 51 3 55 5", "CIRCLE CB 53 4 10"


def test_shapes_take_bluesky_s_arguments(scn_file):
    path = scn_file(
        CREATE,
        "CIRCLE C 53 4 10 FL200 FL400",
        "BOX,B,53,5,52.5,4.5,9000",
        "POLYGON P 53 3 54 3 54 4",
        "POLYALT A FL350 5000 53 3 54 3 54 4",
        "LINE L 50 0 51 1;POLYLINE M 50 0 51 1 52 0",
    )
    traffic, areas = read_traffic(path), built(path, types=False).areas
    assert traffic.skipped == () and traffic.layout.sector is None
    limits = [(area.floor_ft, area.ceiling_ft) for area in traffic.layout.areas]
    assert limits == [(20_000, 40_000), (0, 9000), (0, None), (5000, 35_000)]
    circle_nm2, box_nm2 = shapely.area(shapely.polygons(areas.ring_nm[:2]))
    assert circle_nm2 == pytest.approx(math.pi * 100, rel=0.01)
    assert box_nm2 == pytest.approx(30 * 30 * math.cos(math.radians(52.75)), rel=0.01)


@pytest.mark.parametrize(
    ("commands", "sector", "areas", "says"),
    [
        ([AROUND, AHEAD, "AREA ALL"], "ALL", ["CB"], ""),
        (["AREA 51 3 55 5 FL400 0"], "DELAREA", [], ""),
        ([AROUND, "AREA ALL", "AREA OFF"], None, [], ""),
        ([AROUND, AHEAD], "ALL", ["CB"], "taken as the sector"),
        (["BOX ALL 52 4 55 5"], "ALL", [], "taken as the sector"),
        ([AROUND, "AREA 50 2 56 6"], "DELAREA", [], "ALL: left out"),
        ([AROUND + " FL100 0"], None, ["ALL"], ""),
        ([AHEAD, "DEL CB"], None, [], ""),
        ([AHEAD, "0:05:00>DEL CB"], None, ["CB"], "stays for the whole"),
        ([f"0:05:00>{AHEAD}"], None, ["CB"], "from the start"),
        ([AHEAD, AHEAD + "0E-1 FL100"], None, ["CB"], "replaces"),
        (["AREA NONE"], None, [], "no shape 'NONE'"),
        (["POLY P 53 3 54 3"], None, [], "fewer than three"),
        (["POLY P 53 3 54 3 54"], None, [], "no longitude"),
        (["AREA -90 -180 90 180"], None, [], "too large"),
    ],
)
def test_a_shape_is_the_sector_or_an_area_or_is_reported(scn_file, commands, sector, areas, says):
    traffic = read_traffic(scn_file(CREATE, *commands))
    layout = traffic.layout
    assert (layout.sector and layout.sector.name, [a.name for a in layout.areas]) == (sector, areas)
    assert [says in entry.reason for entry in traffic.skipped] == [True] * bool(says)


def test_the_settings_replace_the_sector_and_add_areas(scn_file, geojson):
    path = scn_file(CREATE, "CRE OUT A320 54 4 0 FL300 M.8", AROUND, "AREA ALL", AHEAD)
    values = {
        "traffic.sector": geojson(box(51, 3, 53, 5, name="Mine")),
        "traffic.avoid": geojson(box(52.5, 3, 53, 5, name="Storm"), name="b"),
    }
    document, listings = inspect(path, values)
    assert [(f["callsign"], f["typecode"]) for f in document["flights"]] == [("KL1", "B744")]
    assert document["sector"]["name"] == "Mine"
    assert [area["name"] for area in document["areas"]] == ["CB", "Storm"]
    assert [[row[0] for row in each.rows] for each in listings[1:]] == [["Mine"], ["CB", "Storm"]]

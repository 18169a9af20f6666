import json
from pathlib import Path

import pytest

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.geojson import read_layout
from jaxatc.atc.files.shapes import polygon_of
from jaxatc.core.errors import InputError
from tests.atc.files.reading import box

SQUARE = box(46, 8, 47, 9)
RING = SQUARE["geometry"]["coordinates"][0]


def areas(path):
    return read_layout(TrafficConfig(avoid=path)).areas


def polygon(*rings):
    return {"type": "Polygon", "coordinates": rings}


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document",
    [
        SQUARE,
        [SQUARE | {"properties": None}],
        polygon(RING[:-1]),
        polygon([[*position, 500] for position in RING[:2]] + RING[2:]),
        {"type": "MultiPolygon", "coordinates": [[RING]]},
        {"type": "GeometryCollection", "geometries": [polygon(RING)]},
        SQUARE | {"crs": {"properties": {"name": "urn:ogc:def:crs:OGC:1.3:CRS84"}}},
        SQUARE | {"crs": {"properties": {"name": "urn:ogc:def:crs:EPSG::4326"}}},
        SQUARE | {"crs": {"type": "EPSG", "properties": {"code": 4326}}},
    ],
)
def test_a_polygon_reads_the_same_however_it_is_saved(document, encoding, tmp_path, caplog):
    (tmp_path / "a.json").write_text(json.dumps(document, indent=1), encoding)
    (area,) = areas(tmp_path / "a.json")
    assert area.ring == ((46, 8), (46, 9), (47, 9), (47, 8))
    assert (area.floor_ft, area.ceiling_ft, area.velocity_kt) == (0, None, (0, 0))
    assert not caplog.text


@pytest.mark.parametrize(
    ("properties", "floor_and_ceiling"),
    [
        ({"floor_ft": 500, "ceiling_ft": "9,000", "max_fl": 300}, (500, 9000)),
        ({"MIN_FL": 195, "MAX_FL": 999}, (19_500, None)),
        ({"altitudeLow1": None, "altitudeHi1": 45_000, "altitudeHi2": 60_000}, (0, 60_000)),
        ({"lower": "GND", "upper": "FL 55"}, (0, 5500)),
        ({"lower": "5500ft MSL", "upper": "UNL"}, (5500, None)),
        ({"lower": "500 MSL", "upper": "3048 m AMSL"}, (500, 10_000)),
    ],
)
def test_limits_are_read_in_each_form(geojson, properties, floor_and_ceiling, caplog):
    (area,) = areas(geojson(box(46, 8, 47, 9, **properties)))
    assert (area.floor_ft, area.ceiling_ft) == pytest.approx(floor_and_ceiling)
    assert not caplog.text


def test_weather_moves_away_from_its_direction(geojson):
    westerly = box(46, 8, 47, 9, movementDir=270, movementSpd=20)
    sigmet, own = areas(geojson(westerly, box(46, 8, 47, 9, velocity_kt=[3, -4])))
    assert (*sigmet.velocity_kt, *own.velocity_kt) == pytest.approx((20, 0, 3, -4))


def test_real_files_are_read_whole(shared_data):
    assert len(areas(shared_data / "airspace/sigmets_us.geojson")) == 33
    limits = [
        (a.floor_ft, a.ceiling_ft) for a in areas(shared_data / "airspace/restricted.geojson")
    ]
    assert len(limits) == 9
    assert {(0, 66_000), (5500, 66_000), (0, 6500), (3300, 16_500)} < set(limits)


@pytest.mark.parametrize(
    ("feature", "says"),
    [
        (polygon(RING, [[8.2, 46.2], [8.4, 46.2], [8.4, 46.4]]), "feature 2: a hole is filled"),
        ({"type": "Point", "coordinates": [8, 46]}, "a point is no polygon"),
        (SQUARE | {"geometry": None}, "no geometry"),
        (box(46, 8, 47, 9, name="Gap", lower="3300FT AGL"), "Gap: a height above the ground"),
        (box(46, 8, 47, 9, upperLimit=90), "'upperlimit' is not read"),
        (box(46, 8, 47, 9, movementSpd=9), "stands still"),
    ],
)
def test_what_is_not_taken_as_written_is_warned_of(geojson, feature, says, caplog):
    areas(geojson(SQUARE, feature))
    assert says in caplog.text


@pytest.mark.parametrize(
    ("feature", "says"),
    [
        (SQUARE | {"crs": {"properties": {"name": "EPSG:3857"}}}, "EPSG:3857"),
        (box(1.2e6, 2.6e6, 1.3e6, 2.7e6), "not degrees"),
        (box(-120, 40, -119, 41), "swapped"),
        (polygon(RING[:2]), "fewer than three corners"),
        (polygon([[0, 80], [120, 80], [-120, 80]]), "round a pole"),
        (polygon(*RING), "cannot read its coordinates"),
        (polygon([[8, None], *RING]), "cannot read its coordinates"),
        ({"type": "LineString", "coordinates": RING}, r"no polygon \(a linestring"),
        (box(46, 8, 47, 9, name="R1", upper="NOTAM"), "R1: cannot read upper"),
        (box(46, 8, 47, 9, upper=195), "feet or a flight level"),
        (box(46, 8, 47, 9, min_fl=19_500), "no flight level"),
        (box(46, 8, 47, 9, min_fl=300, max_fl=200), "not below its ceiling"),
        (box(46, 8, 47, 9, velocity_kt=20), "east, north"),
        (7, "not GeoJSON"),
    ],
)
def test_a_wrong_file_is_refused_with_the_cause(geojson, feature, says):
    with pytest.raises(InputError, match=f"Shapes.geojson.*{says}"):
        areas(geojson(feature))


def test_a_file_that_is_cut_short_or_missing_is_refused(geojson):
    path = Path(geojson(SQUARE))
    path.write_text(path.read_text()[:50])
    with pytest.raises(InputError, match="not JSON"):
        areas(path)
    with pytest.raises(InputError, match="no such file"):
        areas(path.with_name("other"))


def test_the_polygons_of_a_sector_must_unite(geojson):
    halves = geojson(box(0, 179, 1, 180), box(0, -180, 1, -179))
    assert polygon_of(read_layout(TrafficConfig(sector=halves)).sector).area == 2
    apart = geojson(box(0, 0, 1, 1, name="West"), box(0, 2, 1, 3, name="East"))
    with pytest.raises(InputError, match="West, East make 2"):
        read_layout(TrafficConfig(sector=apart))

"""Sectors and areas as they are checked, repaired and padded, judged by shapely."""

import json
import re
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import shapely

import jaxatc
from jaxatc import Area, Scenario
from jaxatc.atc.polygons import areas_of, sector_of

SQUARE = np.array([[0, 0], [20, 0], [20, 20], [0, 20]], float)
BOW_TIE = SQUARE[[0, 2, 1, 3]]
IN_DEGREES = np.array([[6, 46], [10, 46], [10, 48], [6, 48]])


def circle(corners, radius_nm=30):
    turned = np.linspace(0, 2 * np.pi, corners, endpoint=False)
    return radius_nm * np.stack([np.cos(turned), np.sin(turned)], axis=1)


def checked_shape(ring):
    """Simple, anticlockwise, not closed, and with no repeated corner but the last."""
    ring = np.asarray(ring)
    distinct = len(np.unique(ring, axis=0))
    assert ring.dtype == np.float32 and (ring[distinct:] == ring[distinct - 1]).all()
    shape = shapely.Polygon(ring)
    assert shape.is_valid and shape.exterior.is_ccw
    return shape


@pytest.mark.parametrize(
    "order", [[0, 1, 2, 3], [3, 2, 1, 0], [0, 1, 2, 3, 0], [0, 0, 3, 2, 2, 1, 0]]
)
@pytest.mark.parametrize("wrap", [lambda f: f, jax.jit], ids=["plain", "jitted"])
def test_a_ring_may_be_closed_reversed_or_have_repeats(order, wrap, caplog):
    def make(ring, east_kt):
        areas = [Area(ring, velocity_kt=(east_kt, 0)), Area(SQUARE[:3], 5_000, 9_000)]
        return Scenario.crossing(sector=ring, avoid=areas)

    scenario = wrap(make)(SQUARE[order] + 9_000, 20.0)
    for ring in (scenario.sector_nm, scenario.areas.ring_nm[0]):
        assert checked_shape(ring).equals(shapely.Polygon(SQUARE + 9_000))
    assert checked_shape(scenario.areas.ring_nm[1]).equals(shapely.Polygon(SQUARE[:3]))
    limits = [leaf.tolist() for leaf in scenario.areas[1:]]
    assert limits == [[0, 5_000], [100_000, 9_000], [[20, 0], [0, 0]]]
    assert not caplog.messages


def test_no_areas_cost_nothing_and_one_needs_no_list():
    assert Scenario.crossing(avoid=[]).areas is None
    assert Scenario.crossing(avoid=Area(SQUARE, ceiling_ft=np.inf)).areas.ceiling_ft == [100_000]


def test_an_area_that_crosses_itself_becomes_its_parts(caplog):
    areas = areas_of([Area(BOW_TIE, 3_000, name="R12")])
    assert [checked_shape(ring).area for ring in areas.ring_nm] == [100, 100]
    assert areas.floor_ft.tolist() == [3_000] * 2
    assert caplog.messages == ["Area R12 crosses itself, and is taken as 2 areas."]


def test_a_star_drawn_in_one_line_keeps_its_middle(caplog):
    assert checked_shape(sector_of(circle(5)[[0, 2, 4, 1, 3]])).contains(shapely.Point(0, 0))
    assert "sector crosses" in caplog.text


@pytest.mark.parametrize(("count", "most"), [(1, 32), (50, 20)])
def test_a_simplified_area_covers_the_original_and_says_how_closely(count, most, caplog):
    wavy = circle(200) * (1 + 0.2 * np.sin(np.arange(200) * np.pi / 20))[:, None]
    areas = areas_of([Area(wavy, name="cell"), *[Area(SQUARE)] * (count - 1)])
    cover, original = checked_shape(areas.ring_nm[0]), shapely.Polygon(wavy)
    assert areas.ring_nm.shape[1] <= most and cover.covers(original)
    (said,) = caplog.messages
    moved_nm = float(re.search(r"Area cell .* ([\d.]+) NM", said)[1])
    assert original.buffer(1.1 * moved_nm).covers(cover) and moved_nm < 6


def test_a_sector_of_very_many_corners_is_simplified(caplog):
    ring = sector_of(circle(3000, 100), "LSAS")
    assert len(ring) <= 512 and checked_shape(ring).area == pytest.approx(np.pi * 1e4, rel=0.002)
    assert "LSAS is simplified" in caplog.text


def test_real_areas_are_covered_closely(shared_data):
    for file in ("restricted", "sigmets_us", "lsas_uir", "skyguide_upper"):
        features = json.loads((shared_data / f"airspace/{file}.geojson").read_text())["features"]
        for feature in features:
            for part in shapely.get_parts(shapely.geometry.shape(feature["geometry"])):
                degrees = np.array(part.exterior.coords)
                scale = [60 * np.cos(np.radians(degrees[0, 1])), 60]
                ring = np.float32((degrees - degrees[0]) * scale + 50)
                original = shapely.make_valid(shapely.Polygon(ring))
                cover = shapely.union_all(list(map(checked_shape, areas_of(Area(ring)).ring_nm)))
                assert cover.buffer(1e-4).covers(original) and cover.area < 1.25 * original.area


@pytest.mark.parametrize(
    ("wrong", "says"),
    [
        ({"avoid": [SQUARE]}, "avoid holds.*jaxatc.Area"),
        ({"avoid": Area(SQUARE[:2])}, "Area 0 has 2 corners"),
        ({"avoid": Area(SQUARE.T)}, "Area 0: the ring is"),
        ({"avoid": [Area(SQUARE), Area([[0, 0], [5, 5], [9, 9]])]}, "Area 1 encloses no area"),
        ({"avoid": Area(SQUARE * np.nan, name="CB")}, "Area CB: the ring holds NaN"),
        ({"avoid": Area(SQUARE * 1852)}, "not metres"),
        ({"avoid": Area(SQUARE / 100 + [8, 47])}, "not degrees"),
        ({"avoid": Area(SQUARE, 20_000, 350)}, "floor, 20,000 ft, above its ceiling"),
        ({"avoid": Area(SQUARE, "FL100")}, "floor_ft is 'FL100'"),
        ({"avoid": Area(SQUARE, velocity_kt=20)}, r"velocity_kt is 20.*\(east, north\)"),
        ({"avoid": Area(SQUARE, velocity_kt=(270, 25))}, "moves at 271 kt"),
        ({"avoid": [Area(SQUARE)] * 257}, "257 areas x the 4 corners"),
        ({"sector": BOW_TIE}, "sector crosses itself, and falls into 2 parts"),
        ({"sector": IN_DEGREES}, "sector is only 4 NM across.*not degrees"),
    ],
)
def test_a_polygon_that_cannot_be_used_is_refused_by_name(wrong, says):
    with pytest.raises(jaxatc.InputError, match=says):
        Scenario.crossing(**wrong)


def test_a_small_area_that_may_be_in_degrees_gets_a_warning(caplog):
    Scenario.crossing(avoid=Area(SQUARE / 20 + [8, 47], name="R4"))
    assert "Area R4" in caplog.text and "not degrees" in caplog.text


def test_a_traced_ring_of_too_many_corners_is_refused():
    with pytest.raises(jaxatc.InputError, match="Area 0 has 40 corners, and 32 fit"):
        jax.eval_shape(lambda ring: areas_of([Area(ring)]), jnp.zeros((40, 2)))


def test_a_plain_scenario_imports_neither_shapely_nor_openap():
    code = (
        "import sys, jaxatc; jaxatc.Scenario.circle(); "
        "assert not {'shapely', 'openap'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)

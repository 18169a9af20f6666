import json

import numpy as np
import pytest
import shapely

from jaxatc.atc.files.scenarios import plane_of
from jaxatc.core.errors import InputError
from tests.atc.files.reading import box, built, source_of


@pytest.mark.parametrize("name", ["lsas_uir", "skyguide_upper"])
def test_a_real_sector_keeps_its_area(shared_data, name):
    facts = json.loads((shared_data / "airspace/facts.json").read_text())["polygons"][name]
    sector = shared_data / f"airspace/{name}.geojson"
    scenario = built(shared_data / "adsb/switzerland_busy.csv", sector=sector)
    assert shapely.Polygon(scenario.sector_nm).area == pytest.approx(facts["area_nm2"], rel=0.005)
    assert scenario.areas is scenario.profile is scenario.performance is None


def test_a_long_edge_follows_its_parallel(day, geojson):
    source = source_of(day, sector=geojson(box(45, 0, 48, 17)))
    edge = shapely.LinearRing(source.env.generate.stacked.sector_nm[0])
    parallel_nm = plane_of(source.flights).position_nm(48, np.linspace(0, 17, 100))
    assert 0.01 < shapely.distance(edge, shapely.points(parallel_nm)).max() < 0.1


def test_a_velocity_is_turned_with_the_map_and_not_scaled_by_density(day, geojson):
    storm = geojson(box(46.1, 10.4, 46.3, 10.6, velocity_kt=[0, 30], min_fl=100))
    areas = built(day, avoid=storm, density=3).areas
    convergence = np.radians(2 * np.sin(np.radians(46.2)))  # of meridians two degrees apart
    assert areas.velocity_kt[0] == pytest.approx([-30 * convergence, 30], abs=0.02)
    assert areas.floor_ft.tolist() == [10_000]


def test_only_areas_that_can_come_near_are_kept(day, geojson, caplog):
    coming, going = (box(48.3, 8, 49, 9, velocity_kt=[0, north_kt]) for north_kt in (-100, 100))
    antipode, around = box(-50, -175, -42, -168), box(40, 0, 52, 17)
    areas = built(day, avoid=[geojson(going, coming, antipode), geojson(around, name="b")]).areas
    assert areas.velocity_kt[:, 1].round().tolist() == [-100, 0]
    assert "left out" not in caplog.text


def test_swapped_coordinates_are_named(day, geojson, caplog):
    path = geojson(box(8, 46, 9, 47))
    assert built(day, avoid=path).areas is None
    assert "all are left out. With latitude and longitude swapped" in caplog.text
    with pytest.raises(InputError, match="seem to be swapped"):
        built(day, sector=path)


@pytest.mark.parametrize(
    "drawn",
    [
        ["POLY TIE 51 3 53 5 53 3 51 5", "AREA TIE"],
        [f"CIRCLE C{n} 52.5 {4 + n / 100} 25" for n in range(129)],
    ],
    ids=["bow tie", "many areas"],
)
def test_shapes_that_a_scn_cannot_have_may_be_left_out(scn_file, drawn):
    path = scn_file("CRE A B744 52 4.1 90 FL300 280", *drawn)
    with pytest.raises(InputError, match=r"Or set traffic\.shapes=false"):
        built(path)
    scenario = built(path, shapes=False)
    assert (scenario.sector_nm, scenario.areas) == (None, None)

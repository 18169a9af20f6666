import pytest

from jaxatc.atc import aircraft_types
from jaxatc.core.errors import InputError
from jaxatc.core.settings import dotted, group_values, parse_assignments
from tests.atc.files.reading import box, built, source_of


def test_named_flights_are_uncontrolled(scn_file):
    path = scn_file("CRE KL204,,52 4 0 FL300 M.8", "CRE 77,,52 5 0 FL300 M.8")
    assert built(path).uncontrolled is None
    assert built(path, uncontrolled="kl204").uncontrolled.tolist() == [False, True]
    assert built(path, uncontrolled=[77]).uncontrolled.tolist() == [True, False]
    with pytest.raises(InputError, match=r"no flight 'KL240'\. Did you mean KL204\?"):
        built(path, uncontrolled=["KL240"])


def test_stored_settings_give_the_same_source_from_any_directory(day, geojson, monkeypatch):
    geojson(box(46, 8, 47, 9))
    monkeypatch.chdir(day.parent)
    words = "sector=Shapes.geojson avoid=[Shapes.geojson] uncontrolled=[afr1] schedules=false"
    source = source_of(day, **parse_assignments(words.split()))
    monkeypatch.chdir(day.parent.parent)
    assert source_of(day, **group_values(dotted(source.groups()), "traffic")) == source


@pytest.mark.parametrize("setting", ["sector", "avoid"])
def test_the_digest_follows_what_a_geojson_file_means(day, geojson, setting):
    def digest(*edges, **properties):
        return source_of(day, **{setting: geojson(box(*edges, **properties))}).sha256

    first = digest(46, 8, 47, 9)
    assert digest(46, 8, 47, 9, name="renamed") == first
    others = digest(46, 8, 47, 9.1), digest(46, 8, 47, 9, max_fl=400), source_of(day).sha256
    assert len({first, *others}) == 4


def test_without_its_shapes_a_scenario_has_the_digest_of_earlier_releases(scn_file):
    released = source_of(scn_file("CRE A B744 52 4 0 FL100 250")).sha256
    path = scn_file("CRE A B744 52 4 0 FL100 250", "AREA 51 3 55 6", "CIRCLE C 53 4 9")
    assert source_of(path, shapes=False).sha256 == released != source_of(path).sha256
    scenario = built(path, shapes=False)
    assert scenario.sector_nm is scenario.areas is None


def test_earlier_releases_digests_stand_where_nothing_new_applies(scn_file):
    path = scn_file("CRE A B744 52 4 0 FL100 250;ALT A FL300")
    released = "a12a9840514298f244077cf821a043f97187df6e5a41e782bd017dbf1c6b20f8"
    assert source_of(path, types=False, schedules=False).sha256 == released
    assert source_of(path, types=False).sha256 != released
    assert (source_of(path, schedules=False).sha256 != released) == aircraft_types.is_installed()

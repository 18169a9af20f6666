import json

import pandas as pd
import pytest

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.cutting import in_sector
from jaxatc.core.errors import InputError
from jaxatc.core.settings import build
from tests.atc.files.reading import box, read_traffic


@pytest.fixture
def cut(northbound, tmp_path):
    """From 11:00:00, climbing 100 ft a report; and another flight over the 180th meridian."""
    climbing = northbound.assign(altitude=35_000 + 100 * northbound.index)
    far = northbound.assign(icao24="aaaaaa", callsign="FAR", longitude=-179.5, altitude=20_000)
    pd.concat([climbing, far]).to_csv(tmp_path / "day.csv")
    return lambda **values: read_traffic(tmp_path / "day.csv", build(TrafficConfig, values)).flights


@pytest.mark.parametrize(
    "settings",
    [
        {"start": 50, "end": 151},
        {"start": "11:00:50", "end": "11:02:31"},
        {"start": "2018-08-01T13:00:50+02:00", "end": "2018-08-01 11:02:31"},
        {"area": [46.1, 8, 46.32, 9]},
        {"floor_ft": 35_550, "ceiling_ft": 36_450},
    ],
)
def test_a_flight_enters_and_leaves_where_it_crosses_the_cut(cut, settings):
    flight = cut(**settings)[0]
    assert (flight.time_s, flight.alt_ft, flight.exit_alt_ft) == (0, 35_500, 36_500)
    assert (flight.lat, flight.route[0][0]) == pytest.approx((46 + 6.25 / 60, 46 + 18.75 / 60))


def test_an_area_may_span_the_180th_meridian(cut):
    assert [flight.callsign for flight in cut(area="40,170,50,-170")] == ["FAR"]


@pytest.mark.parametrize(
    ("settings", "says"),
    [
        ({"start": "12:00"}, "no flight is left"),
        ({"start": "noon"}, "write it as 11:00"),
        ({"area": [47, 8, 46, 9]}, "south, west, north and east"),
        ({"floor_ft": 2, "ceiling_ft": 1}, "Swap"),
    ],
)
def test_an_impossible_cut_is_refused(cut, settings, says):
    with pytest.raises(InputError, match=says):
        cut(**settings)


@pytest.mark.parametrize("name", ["lsas_uir", "skyguide_upper"])
def test_a_real_sector_holds_the_reports_and_flights_that_it_should(shared_data, name):
    facts = json.loads((shared_data / "airspace/facts.json").read_text())["polygons"][name]
    path = shared_data / "adsb/switzerland_busy.csv"
    traffic = read_traffic(path, TrafficConfig(sector=shared_data / f"airspace/{name}.geojson"))
    assert len(traffic.flights) + len(traffic.skipped) == facts["flights_inside"]
    rows = pd.read_csv(path).rename(
        columns=dict(latitude="lat", longitude="lon", altitude="alt_ft")
    )
    assert in_sector(rows, traffic.layout.sector).sum() == facts["reports_inside"]


def test_a_sector_cuts_at_its_edge_and_its_limits(cut, geojson):
    (flight,) = cut(sector=geojson(box(46.1, 8, 47, 9, ceiling_ft=36_450)))
    assert (flight.time_s, flight.alt_ft, flight.exit_alt_ft) == (0, 35_500, 36_500)


def test_a_flight_that_leaves_the_sector_for_long_stays_one_flight(northbound, geojson, tmp_path):
    minutes = northbound.index
    northbound.assign(timestamp=60 * minutes, latitude=46 + minutes / 8).to_csv(tmp_path / "a.csv")
    horseshoe = geojson(box(46.1, 8, 46.3, 9), box(46.1, 9, 48.3, 10), box(48.1, 8, 48.3, 9))
    (flight,) = read_traffic(tmp_path / "a.csv", TrafficConfig(sector=horseshoe)).flights
    assert (flight.lat, flight.route[0][0]) == (46.125, 48.25)

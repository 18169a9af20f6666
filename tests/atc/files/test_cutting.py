import pandas as pd
import pytest

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.core.errors import InputError
from jaxatc.core.settings import build
from tests.atc.files.reading import read_traffic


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

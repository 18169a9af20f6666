import json

import pandas as pd
import pytest

from tests.atc.files.reading import read_traffic


@pytest.fixture
def northbound():
    """Twenty reports, 10 s apart. A minute of latitude is a mile, so this is about 450 kt."""
    return pd.DataFrame(
        {
            "timestamp": range(1_533_121_200, 1_533_121_400, 10),
            "icao24": "3944e7",
            "callsign": "AFR1",
            "latitude": [round(46 + 1.25 * row / 60, 6) for row in range(20)],
            "longitude": 8.5,
            "altitude": 35_025.0,
            "groundspeed": 450.0,
            "track": 0.0,
        }
    )


@pytest.fixture
def read(tmp_path):
    """Read a data frame, text or bytes as a traffic file."""

    def read(content, name="traffic.csv"):
        if isinstance(content, pd.DataFrame):
            content = content.to_csv(index=False, lineterminator="\n")
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_traffic(path)

    return read


@pytest.fixture
def day(northbound, tmp_path):
    """The path of a recording of `northbound`."""
    northbound.to_csv(tmp_path / "day.csv", index=False)
    return tmp_path / "day.csv"


@pytest.fixture
def geojson(tmp_path):
    """Save some features as a collection."""

    def geojson(*features, name="Shapes.geojson", **members):
        document = {"type": "FeatureCollection", "features": features, **members}
        (tmp_path / name).write_text(json.dumps(document))
        return str(tmp_path / name)

    return geojson


@pytest.fixture
def scn_file(tmp_path):
    """Save commands, which are at time 0 unless they say otherwise."""

    def scn_file(*commands):
        lines = (text if ">" in text else f"0:00:00>{text}" for text in commands)
        (tmp_path / "a.scn").write_text("\n".join(lines))
        return tmp_path / "a.scn"

    return scn_file

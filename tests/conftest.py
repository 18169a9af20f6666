import os
from pathlib import Path

import pytest

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared_data():
    """Outside reference data. It lies beside the project, and CI may not skip it."""
    if not SHARED_DATA.is_dir():
        reason = "needs the outside reference data in ../shared/data"
        if os.environ.get("JAXATC_REQUIRE_SHARED_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA

import gc
import os
import shutil
from importlib.metadata import version
from pathlib import Path
from unittest import mock

import pytest
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]
SHARED_DATA = ROOT.parent / "shared" / "data"

# Compiling is most of the suite's time. Workers and subprocesses share what has been compiled.
os.environ.setdefault("JAX_COMPILATION_CACHE_DIR", str(ROOT / ".pytest_cache" / "compiled"))
gc.set_threshold(100_000)  # tracing makes millions of small objects


@pytest.fixture(scope="session")
def shared_data():
    """Outside reference data. It lies beside the project, and CI may not skip it."""
    if not SHARED_DATA.is_dir():
        reason = "needs the outside reference data in ../shared/data"
        if os.environ.get("JAXATC_REQUIRE_SHARED_DATA"):
            pytest.fail(reason)
        pytest.skip(reason)
    return SHARED_DATA


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, offline. `get_log("browser")` gives the errors since it was last asked."""
    from selenium import webdriver

    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver on the PATH")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in ("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1300,900"):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as running:
        running.set_network_conditions(offline=True, latency=0, throughput=0)
        yield running


def pytest_configure(config):
    if shutil.which("nvidia-smi") and os.environ.get("JAX_PLATFORMS") != "cpu":
        os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # the workers share a GPU
        # Tests compare bits, and hold a network's products to float32's tolerances.
        os.environ.setdefault("XLA_FLAGS", "--xla_gpu_deterministic_ops=true")
        os.environ.setdefault("JAX_DEFAULT_MATMUL_PRECISION", "highest")
    elif config.option.markexpr == "not slow":  # these programs are tiny, so optimising is waste
        flags = "--xla_backend_optimization_level=0"
        if Version(version("jaxlib")) < Version("0.11"):  # the older generator takes half the time
            flags += " --xla_cpu_use_fusion_emitters=false"
        os.environ.setdefault("XLA_FLAGS", flags)


@pytest.fixture(autouse=True)
def forget_what_a_test_registers():
    from jaxatc.networks.registry import PASSED, REGISTERED
    from jaxatc.problem import registry

    registry.names()
    with (
        mock.patch.dict(REGISTERED),
        mock.patch.dict(PASSED),
        mock.patch.dict(registry.SOURCES),
        mock.patch.dict(registry.PROBLEMS),
    ):
        yield

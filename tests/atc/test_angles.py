import numpy as np

from jaxatc.atc.rules import angles
from tests.compiling import quick_jit

DEGREES = np.arange(-720, 720, 0.125)


def test_the_sine_is_good_to_float32_and_exact_on_the_axes():
    found = np.asarray(quick_jit(angles.sine)(DEGREES))
    np.testing.assert_allclose(found, np.sin(np.radians(DEGREES)), atol=2e-7, rtol=0)
    assert not found[DEGREES % 180 == 0].any()


def test_a_bearing_is_found_at_any_distance_and_is_north_at_none():
    radius = np.array([1e-4, 1, 3000])[:, None]
    east, north = radius * np.sin(np.radians(DEGREES)), radius * np.cos(np.radians(DEGREES))
    bearing = quick_jit(angles.bearing_deg)
    assert (
        np.abs((np.asarray(bearing(east, north), float) - DEGREES + 180) % 360 - 180).max() < 3e-5
    )
    assert bearing(0.0, 0.0) == 0


def test_the_arcsine_and_the_chord_match_numpy():
    value, turn_deg = np.linspace(-1.25, 1.25, 641), np.arange(-180, 181.0)
    found = quick_jit(lambda: (angles.arcsine_deg(value), angles.chord_share(turn_deg)))()
    np.testing.assert_allclose(found[0], np.degrees(np.arcsin(value.clip(-1, 1))), atol=1e-4)
    np.testing.assert_allclose(found[1], np.sinc(turn_deg / 360), atol=2e-7)

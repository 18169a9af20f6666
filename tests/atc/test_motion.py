import functools
import json

import jax
import numpy as np
import pytest

from jaxatc.atc.rules import motion
from jaxatc.atc.rules.geometry import Vector
from tests.atc.reference import signed_deg
from tests.compiling import quick_jit

# BlueSky has thrust to spare in these, and accelerates faster than 0.5 m/s2.
STRONG_THRUST = {"speed_17", "speed_18", "combined_34"}


@pytest.fixture(scope="module")
def manoeuvres(shared_data):
    return json.loads((shared_data / "bluesky" / "manoeuvres.json").read_text())


@pytest.fixture(scope="module")
def respond(manoeuvres):
    """The bodies at each step up to 300 s, as [time, case]."""

    def column(part, name):
        return np.array([case[part][name] for case in manoeuvres["cases"]], np.float32)

    zero = np.zeros(len(manoeuvres["cases"]), np.float32)
    start = motion.Body(
        Vector(zero, zero), *(column("start", name) for name in ("alt_ft", "hdg_deg", "tas_kt"))
    )
    targets = motion.Targets(*(column("target", name) for name in ("hdg_deg", "tas_kt", "alt_ft")))

    @functools.cache
    def at(step_s):
        def advance(body, _):
            return motion.fly(body, targets, Vector(0.0, 0.0), float(step_s)), body

        run = quick_jit(lambda body: jax.lax.scan(advance, body, length=300 // step_s + 1)[1])
        return jax.device_get(run(start))

    return at


def test_one_second_steps_follow_bluesky(manoeuvres, respond):
    cases = manoeuvres["cases"]
    body = jax.tree.map(lambda leaf: leaf[np.array(manoeuvres["t_s"], int)], respond(1))

    def series(name):
        return np.array([case[name] for case in cases]).T

    east, north = body.position_nm.east, body.position_nm.north
    assert len(cases) == 36
    assert np.hypot(east - series("x_nm"), north - series("y_nm")).max() < 0.2
    assert np.abs(body.altitude_ft - series("alt_ft")).max() < 75
    assert np.abs(signed_deg(body.heading_deg - series("hdg_deg"))).max() < 0.3
    allowed_kt = [8 if case["name"] in STRONG_THRUST else 0.1 for case in cases]
    assert (np.abs(body.speed_kt - series("tas_kt")) < allowed_kt).all()


@pytest.mark.parametrize("step_s", [15, 60])
def test_long_steps_stay_within_a_quarter_mile_of_one_second_steps(respond, step_s):
    coarse, fine = respond(step_s), jax.tree.map(lambda leaf: leaf[::step_s], respond(1))
    apart = coarse.position_nm - fine.position_nm
    assert np.hypot(apart.east, apart.north).max() < 0.25
    np.testing.assert_allclose(coarse.altitude_ft, fine.altitude_ft, atol=1)
    np.testing.assert_allclose(coarse.speed_kt, fine.speed_kt, atol=0.1)

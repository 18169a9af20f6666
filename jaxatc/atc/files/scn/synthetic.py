"""The conflict geometries of BlueSky's SYN command, which all lie about 0 N, 0 E."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

from jaxatc.atc.files import airspeed
from jaxatc.atc.files.scn import syntax
from jaxatc.atc.files.scn.syntax import Unreadable, Words
from jaxatc.atc.units import METRES_PER_NM, MPS_PER_KT, SEPARATION_NM

MAX_AIRCRAFT = 100_000
METRES_PER_DEG = 111_319.0
SPACING_DEG = 1.1 * SEPARATION_NM * METRES_PER_NM / METRES_PER_DEG
LEVEL_FT, SPEED_MPS, LEAD_S = 20_000.0, 200.0, 300.0
SPHERE_LAYER_FT = 2_885.0
MOST = {"SUPER": 10_000, "SPHERE": 3_000, "TAKEOVER": 10}  # others spread out, and stop at 500


class Start(NamedTuple):
    callsign: str
    lat: float
    lon: float
    hdg_deg: float
    alt_ft: float = LEVEL_FT
    calibrated_kt: float = SPEED_MPS / MPS_PER_KT
    exit_alt_ft: float | None = None
    typecode: str = ""


def formation(words: Words, note: Callable[[str], None]) -> list[Start]:
    """From what follows SYN."""
    kind = words.need("geometry")
    if kind not in FORMATIONS:
        raise Unreadable(f"jaxatc makes only {', '.join(FORMATIONS)}")
    arguments: list = []
    if kind not in ("SIMPLE", "SIMPLED", "FLOOR", "WALL"):
        arguments += [int(syntax.number(words.need("count"), "count", 1, MOST.get(kind, 500)))]
    starts = list(FORMATIONS[kind](*arguments, *[words] * (kind in ("ROW", "COL", "COLUMN"))))
    words.finish()
    if any(abs(start.lat) > 90 or abs(start.lon) > 180 for start in starts):
        raise Unreadable("it would reach beyond the pole")
    if kind == "SIMPLED":
        note("speeds and distances are the middle of those that BlueSky draws from")
    return starts


def _crossing(alt_ft: float) -> list[Start]:
    return [Start("OWNSHIP", -0.5, 0.0, 0.0, alt_ft), Start("INTRUDER", 0.0, 0.5, 270.0, alt_ft)]


def _circle(count: int) -> Iterator[Start]:
    for index in range(count):
        angle = math.tau * index / count
        yield Start(f"SUP{index}", -math.cos(angle) / 2, math.sin(angle) / 2, -math.degrees(angle))


def _sphere(count: int) -> Iterator[Start]:
    """Three circles, of which the highest and the lowest change places."""
    for index, start in enumerate(_circle(count)):
        for layer, above_ft in (("LOW", -SPHERE_LAYER_FT), ("MID", 0), ("HIG", SPHERE_LAYER_FT)):
            levels = (LEVEL_FT + above_ft, 150 / MPS_PER_KT, LEVEL_FT - above_ft)
            yield Start(f"SPH{index}{layer}", start.lat, start.lon, start.hdg_deg, *levels)


def _matrix(count: int) -> Iterator[Start]:
    half_deg = SPACING_DEG * (count - 1) / 2
    edge_deg = half_deg + 1.1 * SPEED_MPS * LEAD_S / METRES_PER_DEG
    for index in range(count):
        along_deg = index * SPACING_DEG - half_deg
        yield Start(f"NORTH{index}", edge_deg, along_deg, 180.0)
        yield Start(f"SOUTH{index}", -edge_deg, along_deg, 0.0)
        yield Start(f"EAST{index}", along_deg, edge_deg, 270.0)
        yield Start(f"WEST{index}", along_deg, -edge_deg, 90.0)


def _floor() -> Iterator[Start]:
    yield Start("OWNSHIP", -1.0, 0.0, 90.0, LEVEL_FT + 3000, exit_alt_ft=LEVEL_FT - 3000)
    yield from (Start(f"OTH{n}", -1.0, (n - 10) * SPACING_DEG, 90.0) for n in range(20))


def _wall() -> Iterator[Start]:
    yield Start("OWNSHIP", 0.0, -0.6, 90.0)
    yield from (Start(f"OTHER{n}", (n - 10) * SPACING_DEG, 0.6, 270.0) for n in range(20))


def _overtaking(count: int) -> Iterator[Start]:
    for speed_mps in range(50, 50 * count + 1, 50):
        lon = -speed_mps * LEAD_S / METRES_PER_DEG
        yield Start(f"OT{speed_mps}", 0.0, lon, 90.0, calibrated_kt=speed_mps / MPS_PER_KT)


def _converging(offsets: list[complex], words: Words) -> Iterator[Start]:
    """Two mirrored groups. An offset counts spacings: behind the leader, and abreast of it."""
    angle_deg = syntax.number(words.need("angle"), "angle", 0, 90)
    radius_deg = syntax.number(words.take() or "1", "radius", 0, 30)
    alt_ft = syntax.altitude_ft(words.take() or str(LEVEL_FT))
    speed_kt = Start._field_defaults["calibrated_kt"]
    if speed := words.take():
        speed_kt = airspeed.calibrated_kt(syntax.true_airspeed_kt(speed, alt_ft), alt_ft)
    rest = (alt_ft, speed_kt, None, words.take())
    for index, offset in enumerate(offsets):
        place = (radius_deg + offset * SPACING_DEG) * 1j ** (angle_deg / 90)  # north is real
        yield Start(f"ANG{2 * index}", place.real, place.imag, 180 + angle_deg, *rest)
        yield Start(f"ANG{2 * index + 1}", place.real, -place.imag, 180 - angle_deg, *rest)


def _rows(count: int, words: Words) -> Iterator[Start]:
    return _converging([(n + 1) // 2 * (1j if n % 2 else -1j) for n in range(count)], words)


def _columns(count: int, words: Words) -> Iterator[Start]:
    return _converging(list(map(complex, range(count))), words)


FORMATIONS: dict[str, Callable] = {
    "SIMPLE": lambda: _crossing(5_000.0),
    "SIMPLED": lambda: _crossing(LEVEL_FT),
    "SUPER": _circle,
    "SPHERE": _sphere,
    "MATRIX": _matrix,
    "FLOOR": _floor,
    "WALL": _wall,
    "TAKEOVER": _overtaking,
    "ROW": _rows,
    "COL": _columns,
    "COLUMN": _columns,
}

"""ICAO types to performance tables. They are made from OpenAP when needed, as its data is GPL."""

import functools
import importlib.util
import logging
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxatc.atc.rules.performance import ALTITUDES_FT, THRUSTS_PER_WEIGHT, Performance
from jaxatc.atc.units import GRAVITY_MPS2, METRES_PER_FT, MPS_PER_KT
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

DEFAULT_TYPE = "A320"
SHARE_OF_MTOW = 0.85
SLOWEST_CALIBRATED_KT = 100.0  # under any jet's approach speed, since flaps are not modelled
# OpenAP has no VMO for the Gulfstreams, and 515 kt for the 787s, where the rest have 270 to 365.
MOST_CREDIBLE_VMO_KT, STAND_IN_VMO_KT = 400.0, 360.0
NAME_LENGTH = 4
# Scenarios often name a family, or use a designator from before 1998. B737 is a type itself.
FAMILIES = {
    **{"A330": "A333", "A340": "A343", "A350": "A359", "A380": "A388", "A300": "A332"},
    **{"B747": "B744", "B757": "B752", "B767": "B763", "B777": "B772", "B787": "B788"},
    **{"B74F": "B744", "B73S": "B734", "B73V": "B734", "E175": "E75L"},
    **{"EA30": "A332", "EA31": "A318", "EA32": "A320", "EA33": "A333", "EA34": "A343"},
}


def is_installed() -> bool:
    """Whether OpenAP is there, without the seconds that importing it takes."""
    return importlib.util.find_spec("openap") is not None


def performance_of(names: Sequence[str]) -> tuple[Performance, Int[np.ndarray, " names"]]:
    """Make the tables of some types of aircraft.

    Args:
        names: ICAO types. Case and spaces do not matter. One that is empty, or that OpenAP does
            not know, flies as `DEFAULT_TYPE`. One warning lists every type that flies as another.

    Returns:
        The tables of the distinct types, and the row of each name.

    Example:
        >>> from jaxatc.atc.aircraft_types import performance_of, type_names
        >>> performance, rows = performance_of(["b738", "A320", "B738 "])
        >>> type_names(performance), rows.tolist()
        (['A320', 'B738'], [1, 0, 1])
    """
    models = _models()
    # A table's empty cell arrives as None or NaN.
    given = ["".join(name.split()).upper() if isinstance(name, str) else "" for name in names]
    stand_ins = [
        f"{name or 'a missing type'} as {models.get(name, DEFAULT_TYPE)}"
        for name in sorted(set(given))
        if models.get(name) != name
    ]
    if stand_ins:
        log.warning("OpenAP has no model of some types. Flying %s.", ", ".join(stand_ins))
    known = [FAMILIES.get(name, name) if name in models else DEFAULT_TYPE for name in given]
    distinct = sorted(set(known)) or [DEFAULT_TYPE]
    columns = zip(*map(_tables, distinct), strict=True)
    return Performance(*map(np.stack, columns)), np.searchsorted(distinct, known).astype(np.int32)


def type_names(performance: Performance) -> list[str]:
    """The ICAO name of each row of the tables."""
    rows = np.asarray(performance.name_codes).tolist()
    return ["".join(chr(code) for code in codes if code) for codes in rows]


def _openap() -> Any:
    if not is_installed():
        raise InputError(
            "Aircraft types need OpenAP. Install it with `pip install 'jaxatc[openap]'`."
        )
    with warnings.catch_warnings():  # importing it changes the filters of the whole program
        import openap
    return openap


def _models() -> dict[str, str]:
    """Each name that OpenAP knows, and the type whose model it uses for it."""
    prop = _openap().prop
    synonyms = dict(zip(prop.aircraft_synonym["orig"], prop.aircraft_synonym["new"], strict=True))
    models = synonyms | {name: name for name in prop.available_aircraft()}
    return FAMILIES | {name.upper(): model.upper() for name, model in models.items()}


@functools.cache
def _tables(name: str) -> Performance:
    """Of one type, without the leading axis."""
    openap = _openap()
    with warnings.catch_warnings(action="ignore"):  # one for each part that a relative lends
        fuel = openap.FuelFlow(name.lower(), use_synonym=True)
    mass_kg = SHARE_OF_MTOW * fuel.aircraft["mtow"]
    band_edges_ft, rates_ft_per_s = _vertical_rates(fuel.wrap)
    slowest_kt, fastest_kt = _speed_limits_kt(openap.aero, fuel.aircraft)
    parasite_per_kt2, induced_kt2 = _drag_terms(fuel.drag, mass_kg)
    floats = {
        "ceiling_ft": round(fuel.aircraft["ceiling"] / METRES_PER_FT),
        "band_edges_ft": band_edges_ft,
        "rates_ft_per_s": rates_ft_per_s,
        "slowest_kt": slowest_kt,
        "fastest_kt": fastest_kt,
        "parasite_per_kt2": parasite_per_kt2,
        "induced_kt2": induced_kt2,
        "flow_kg_per_s": fuel.at_thrust(THRUSTS_PER_WEIGHT * mass_kg * GRAVITY_MPS2),
    }
    return Performance(
        name_codes=np.array([*map(ord, name.ljust(NAME_LENGTH, "\0"))], np.int32),
        **{field: np.asarray(values, np.float32) for field, values in floats.items()},
    )


def _vertical_rates(wrap: Any) -> tuple[Float[np.ndarray, "2 2"], Float[np.ndarray, "2 3"]]:
    """WRAP's bands lie below, in and above the part that is flown at one calibrated airspeed."""

    def typical(*rows: list[Any]) -> np.ndarray:
        return np.array([[figure()["default"] for figure in row] for row in rows])

    edges_km = typical(
        [wrap.descent_cross_alt_concas, wrap.descent_cross_alt_conmach],
        [wrap.climb_cross_alt_concas, wrap.climb_cross_alt_conmach],
    )
    rates_mps = typical(
        [wrap.descent_vs_post_concas, wrap.descent_vs_concas, wrap.descent_vs_conmach],
        [wrap.climb_vs_pre_concas, wrap.climb_vs_concas, wrap.climb_vs_conmach],
    )
    return 1000 * edges_km / METRES_PER_FT, np.abs(rates_mps) / METRES_PER_FT


def _speed_limits_kt(aero: Any, aircraft: dict[str, Any]) -> Float[np.ndarray, "2 altitudes"]:
    vmo_kt, height_m = aircraft["vmo"], ALTITUDES_FT * METRES_PER_FT
    if not vmo_kt or vmo_kt > MOST_CREDIBLE_VMO_KT:
        vmo_kt = STAND_IN_VMO_KT
    slowest_mps = aero.cas2tas(SLOWEST_CALIBRATED_KT * MPS_PER_KT, height_m)
    fastest_mps = np.minimum(
        aero.cas2tas(vmo_kt * MPS_PER_KT, height_m), aero.mach2tas(aircraft["mmo"], height_m)
    )
    return np.stack([slowest_mps, fastest_mps]) / MPS_PER_KT


def _drag_terms(drag: Any, mass_kg: float) -> Float[np.ndarray, " 2"]:
    """The polar is a parabola, so the drag at two speeds at sea level gives both its terms."""
    speeds_kt = np.array([150.0, 350.0])
    per_weight = drag.clean(mass=mass_kg, tas=speeds_kt, alt=0) / (mass_kg * GRAVITY_MPS2)
    return np.linalg.solve(np.stack([speeds_kt**2, speeds_kt**-2], axis=1), per_weight)

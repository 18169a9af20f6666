"""A user's lists and numbers to the arrays of a scenario. Each mistake names its argument."""

import logging
from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxatc.atc.aircraft_types import performance_of, type_names
from jaxatc.atc.rules.performance import ALTITUDES_FT, Performance
from jaxatc.atc.units import LEVEL_FT, WAYPOINT_REACH_NM
from jaxatc.core.errors import InputError

log = logging.getLogger(__name__)

FAR_NM = 10_000
LOWEST_CLEARED_FT = 1_000
PLACE = (-FAR_NM, FAR_NM, "nautical miles east and north, not metres")
LEVEL = (LOWEST_CLEARED_FT, 60_000, "feet, as 35_000 and not 350")
# The least and greatest value of each argument, and its unit.
RANGES = {
    "start_nm": PLACE,
    "route_nm": PLACE,
    "speed_kt": (30, 700, "knots of true airspeed, not Mach or km/h"),
    "level_ft": LEVEL,
    "exit_level_ft": LEVEL,
    "band_ft": (0, 61_000, LEVEL[2]),
    "radius_nm": (WAYPOINT_REACH_NM, FAR_NM, "nautical miles"),
    "angle_deg": (-360, 360, "degrees"),
    "entry_s": (0, 31 * 86_400, "seconds from the start, not a date"),
}


def scenario_arrays(start_nm: Any, route_nm: Any, band_ft: Any, **each: Any) -> dict[str, Any]:
    """The fields of a `Scenario`. Of values that are being traced, only shapes can be checked."""
    traced = is_traced([start_nm, route_nm, band_ft, each])
    xp: Any = jnp if traced else np
    start = _numbers("start_nm", start_nm)
    if start.ndim != 2 or start.shape[1] != 2 or not len(start):
        raise _misshapen("start_nm", start, "a row [x, y] for each flight")
    waypoints = _routes(route_nm, len(start), xp)
    speed, level, exit_level, entry = (
        _for_each(name, each[name], len(start), xp)
        for name in ("speed_kt", "level_ft", "exit_level_ft", "entry_s")
    )
    level, exit_level = level.round(), exit_level.round()
    levels = xp.concatenate([level, exit_level])
    band = xp.stack([levels.min() - LEVEL_FT, levels.max() + LEVEL_FT])
    if band_ft is not None and (band := _numbers("band_ft", band_ft).round()).shape != (2,):
        raise _misshapen("band_ft", band, "the lowest and the highest level, as (33_000, 37_000)")

    legs = waypoints - start[:, None]
    ahead = xp.hypot(legs[..., 0], legs[..., 1]) > WAYPOINT_REACH_NM
    if not traced:
        _check_plans(ahead.any(1), level, exit_level, band)
    first_leg = legs[xp.arange(len(start)), ahead.argmax(1)]
    fields = {
        "entry_time_s": entry,
        "position_nm": start,
        "altitude_ft": level,
        "heading_deg": xp.degrees(xp.arctan2(first_leg[:, 0], first_leg[:, 1])) % 360,
        "speed_kt": speed,
        "waypoints_nm": waypoints,
        "exit_level_ft": exit_level,
        "cleared_turn_deg": xp.zeros_like(level),
        "cleared_level_ft": level,
        "floor_ft": xp.maximum(band[0], LOWEST_CLEARED_FT),
        "ceiling_ft": band[1],
    }
    return {name: xp.asarray(values, np.float32) for name, values in fields.items()}


def type_arrays(types: Any, plans: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `Scenario` that say which aircraft fly these plans."""
    if types is None:
        return {}
    flights = len(plans["speed_kt"])
    names = list(types) if isinstance(types, Iterable) and not isinstance(types, str) else [types]
    # None and NaN are a table's empty cells, which fly as the default type.
    named = all(isinstance(n, str | None) or (isinstance(n, float) and np.isnan(n)) for n in names)
    if not named or len(names) not in (1, flights) or isinstance(types, dict | set):
        raise InputError(
            f"types is {' '.join(repr(types).split()):.60}. Give one ICAO type such as 'A320' for "
            f"all flights, or a list with one for each of {flights}."
        )
    performance, index = performance_of(names * (flights // len(names)))
    if not is_traced(plans):
        _check_types(performance, index, plans)
    return {"performance": performance, "type_index": index}


def uncontrolled_mask(given: Any, flights: int) -> Any:
    """From indices or from a mask. None if it is known that every flight is controlled."""
    if given is None:
        return None
    refusal = InputError(
        f"uncontrolled is {' '.join(repr(given).split()):.60}. Give indices of flights from 0 to "
        f"{flights - 1}, each once, or True or False for each flight."
    )
    xp: Any = jnp if is_traced(given) else np
    try:
        values = xp.asarray(list(given) if isinstance(given, set | frozenset) else given)
    except (TypeError, ValueError):
        raise refusal from None
    if not values.size:
        return None
    if values.dtype == bool and values.shape in ((), (flights,)):
        mask = xp.zeros(flights, bool) | values
    elif values.dtype.kind in "iu" and values.ndim <= 1:
        mask = xp.isin(xp.arange(flights), values)
        if xp is np and mask.sum() != values.size:  # which also catches a mask of 0 and 1
            raise refusal
    else:
        raise refusal
    return mask if xp is jnp or mask.any() else None


def is_traced(values: Any) -> bool:
    return any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(values))


def _numbers(name: str, given: Any) -> Any:
    try:
        if is_traced(given):
            return jnp.asarray(given, jnp.float32)
        if np.asarray(given).dtype.kind in "bmM":
            raise TypeError
        values = np.asarray(given, float)
    except (TypeError, ValueError):
        raise InputError(
            f"{name} should hold numbers in {RANGES[name][2]}, in rows of one length. "
            f"It is {' '.join(repr(given).split()):.60}."
        ) from None
    least, most, unit = RANGES[name]
    for value in values[~((values >= least) & (values <= most))][:1]:
        raise InputError(f"{name} holds {value:g}. Give {least:,} to {most:,} {unit}.")
    return values


def one_number(name: str, given: Any) -> Any:
    if (value := _numbers(name, given)).shape:
        raise _misshapen(name, value, "one number")
    return value


def _misshapen(name: str, values: Any, wanted: str) -> InputError:
    return InputError(f"{name} has the shape {values.shape}. Give {wanted}.")


def _for_each(name: str, given: Any, flights: int, xp: Any) -> Any:
    values = _numbers(name, given)
    if values.shape not in ((), (1,), (flights,)):
        raise _misshapen(name, values, f"one value for all flights, or one for each of {flights}")
    return xp.broadcast_to(values, (flights,))


def _routes(given: Any, flights: int, xp: Any) -> Any:
    """Padded to one length by repeating each exit."""
    wanted = f"a list of waypoints for each of the {flights} flights, as [[[x, y], ...], ...]"
    if hasattr(given, "shape") and len(given.shape) == 3:
        parts = [_numbers("route_nm", given)]
    elif isinstance(given, list | tuple) or np.ndim(given):
        parts = [_numbers("route_nm", route)[None] for route in given]
    else:
        raise InputError(f"route_nm is {given!r:.60}. Give {wanted}.")
    if (count := sum(map(len, parts))) != flights:
        raise InputError(
            f"route_nm has {count} routes, and start_nm {flights} rows. Give {wanted}."
        )
    for part in parts:
        if part.ndim != 3 or part.shape[2] != 2 or not part.size:
            raise _misshapen("A route in route_nm", part[0], wanted)
    longest = max(part.shape[1] for part in parts)
    return xp.concatenate(
        [xp.pad(part, ((0, 0), (0, longest - part.shape[1]), (0, 0)), "edge") for part in parts]
    )


def _check_plans(leaves: np.ndarray, level: np.ndarray, exit_level: np.ndarray, band: Any) -> None:
    faults = {
        f"route_nm stays within {WAYPOINT_REACH_NM:g} NM of start_nm. Give nautical miles, "
        "not degrees": ~leaves,
        f"level_ft is outside band_ft, {band[0]:g} to {band[1]:g}. Widen the band": (
            (level < band[0]) | (level > band[1])
        ),
        f"exit_level_ft is outside band_ft, {band[0]:g} to {band[1]:g}. Widen the band": (
            (exit_level < band[0]) | (exit_level > band[1])
        ),
        f"exit_level_ft cannot be cleared. Give level_ft plus a multiple of {LEVEL_FT:,.0f}": (
            (exit_level - level) % LEVEL_FT != 0
        ),
    }
    for fault, flights in faults.items():
        if flights.any():
            raise InputError(f"For flight {flights.argmax()}, {fault}.")


def _check_types(performance: Performance, index: np.ndarray, plans: dict[str, Any]) -> None:
    names, ceiling_ft = np.array(type_names(performance))[index], performance.ceiling_ft[index]
    levels = {"level_ft": plans["altitude_ft"], "exit_level_ft": plans["exit_level_ft"]}
    for argument, level_ft in levels.items():
        for flight in np.flatnonzero(level_ft > ceiling_ft)[:1]:
            raise InputError(
                f"For flight {flight}, {argument} is {level_ft[flight]:,.0f}, above the "
                f"{names[flight]}'s ceiling of {ceiling_ft[flight]:,.0f}. Give a lower level."
            )
    # The limit rises with altitude and then falls, so it is least at one end of a climb.
    ends_ft = np.stack(list(levels.values()), axis=1)
    limit_kt = np.array(
        [
            np.interp(ends, ALTITUDES_FT, performance.fastest_kt[kind]).min()
            for ends, kind in zip(ends_ft, index, strict=True)
        ]
    )
    too_fast = np.flatnonzero(plans["speed_kt"] > limit_kt)
    for flight in too_fast[:1]:
        log.warning(
            "speed_kt is over the type's limit for %d of the flights, which are held to it. "
            "Flight %d plans %.0f kt, and the %s is held to %.0f.",
            len(too_fast),
            flight,
            plans["speed_kt"][flight],
            names[flight],
            limit_kt[flight],
        )

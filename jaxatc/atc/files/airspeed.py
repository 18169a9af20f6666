"""Calibrated airspeed, Mach and true airspeed in BlueSky's atmosphere."""

import math

from jaxatc.atc.units import GRAVITY_MPS2, METRES_PER_FT, MPS_PER_KT

GAS_CONSTANT = 287.05287  # J/(kg K)
SEA_LEVEL_K, LAPSE_K_PER_M, TROPOPAUSE_M = 288.15, 0.0065, 11_000.0
# Pressure goes as temperature to this power. BlueSky flies with a slightly different one.
STANDARD_POWER, BLUESKY_POWER = GRAVITY_MPS2 / (GAS_CONSTANT * LAPSE_K_PER_M), 5.256848


def _temperature_k(altitude_ft: float) -> float:
    return SEA_LEVEL_K - LAPSE_K_PER_M * min(altitude_ft * METRES_PER_FT, TROPOPAUSE_M)


def _pressure_ratio(altitude_ft: float, power: float) -> float:
    kelvin = _temperature_k(altitude_ft)
    below = (kelvin / SEA_LEVEL_K) ** power
    above_m = max(altitude_ft * METRES_PER_FT - TROPOPAUSE_M, 0)
    return below * math.exp(-GRAVITY_MPS2 * above_m / (GAS_CONSTANT * kelvin))


def speed_of_sound_kt(altitude_ft: float) -> float:
    return math.sqrt(1.4 * GAS_CONSTANT * _temperature_k(altitude_ft)) / MPS_PER_KT


def _at_same_impact_pressure(speed_kt: float, from_ft: float, to_ft: float, power: float) -> float:
    """q = p ((1 + M^2 / 5)^3.5 - 1), solved for the speed at the other altitude."""
    mach = speed_kt / speed_of_sound_kt(from_ft)
    impact = _pressure_ratio(from_ft, power) * ((1 + mach**2 / 5) ** 3.5 - 1)
    mach = math.sqrt(5 * ((impact / _pressure_ratio(to_ft, power) + 1) ** (1 / 3.5) - 1))
    return mach * speed_of_sound_kt(to_ft)


def true_kt(calibrated_kt: float, altitude_ft: float, power: float = BLUESKY_POWER) -> float:
    return _at_same_impact_pressure(calibrated_kt, 0.0, altitude_ft, power)


def calibrated_kt(true_kt: float, altitude_ft: float) -> float:
    return _at_same_impact_pressure(true_kt, altitude_ft, 0.0, BLUESKY_POWER)

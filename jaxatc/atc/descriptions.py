"""Air traffic in words, for a report's reader."""

import dataclasses

from jaxatc.atc.config import AtcConfig
from jaxatc.atc.reward import AWARD
from jaxatc.core.settings import Settings
from jaxatc.problem.metrics import RETURN

TASK = "The policy gives each aircraft turns, speeds and levels, to bring it safely to its exit."
TRAFFIC = {
    "atc-stage1": "One aircraft starts off its course and its level.",
    "atc-stage2": "Two aircraft on one level would meet.",
    "atc-stage3": "Eight aircraft converge on one point.",
    "atc-stage4": "Fifty aircraft cross a sector in four to eight flows.",
    "atc-varied": "Fifty aircraft cross a sector of varying size and density.",
    "atc-obstacles": "Twelve aircraft cross a sector with five areas to avoid.",
    "atc-merge": "Twelve aircraft in two or three streams join at a fix.",
    "atc-mixed": "A mix of flows, storms, airways, obstacles and merges.",
    "atc-narrows": "A mix of flows, storms, airways and merges, with large obstacles.",
}


def describe(env: str, setup: Settings, unseen: tuple[str, ...]) -> str:
    """`unseen` are the settings that belong to a policy, and not to the scenarios."""
    usual = {
        f"env.{f.name}": f.default for f in dataclasses.fields(AtcConfig) if f.name not in unseen
    }
    usual["traffic.density"] = 1.0
    changed = {key: setup[key] for key, value in usual.items() if setup.get(key, value) != value}
    own = (
        "The flights come from a file."
        if env.startswith("traffic-")
        else "It is a custom airspace."
    )
    parts = [TRAFFIC.get(env, own)]
    if copies := changed.pop("env.sectors", None):
        parts.append(f"{copies} such sectors lie side by side.")
    if changed:
        parts.append(f"It has {', '.join(f'{key}={value}' for key, value in changed.items())}.")
    return " ".join([*parts, TASK])


def meanings(setup: Settings) -> dict[str, str]:
    own_terms = RETURN in (setup.get("about") or {}).get("metrics", {})
    return {
        RETURN: f"The mean score of a flight: {AWARD:g}, less costs for losses of separation, "
        "conflicts, detours, instructions, wrong levels, entering closed areas and a missed exit. "
        + (
            "Custom reward terms are added." if own_terms else f"A perfect flight scores {AWARD:g}."
        ),
        "los_per_100_flights": "A loss of separation (LoS) is two aircraft within "
        f"{setup['env.los_radius_nm']:g} NM and {setup['env.los_height_ft']:,g} ft at once.",
        "arrived_percent": "The share of flights that reached their exit.",
        "instructions_per_flight": "Changes of heading, speed or level that a flight was given.",
        "area_seconds_per_flight": "The time that a flight spent in areas to avoid.",
        "outside_seconds_per_flight": "The time that a flight spent outside its sector.",
        "fuel_kg_per_flight": "The fuel that a flight burned.",
        "threat_first_percent": "How often the most attention went to the neighbour that would "
        "be met first.",
        "threat_weight_percent": "The share of attention that this neighbour got.",
        "direct": "Flies the plan and ignores all traffic.",
        "mvp": "A geometric rule (Modified Voltage Potential) that steers clear of conflicts.",
        "lookahead": "A rule that forecasts each instruction and takes the cheapest.",
    }

"""Print the tables of docs/controller.md, as Markdown.

    python experiments/controller_table.py DATA [--only ROW...] [--policies NAME...]

DATA is a folder with the outside data that the page lists. Intervals are 95%. They resample
scenarios. Where there are under ten, or no event is left to resample, they treat events as Poisson
counts.
"""

import argparse
import collections
import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import families
import numpy as np
import pandas as pd
import scipy.stats

import jaxatc

POLICIES = ["mvp", "lookahead", "pretrained"]
DISTURBANCES = {
    "wind_kt": 30,
    "position_noise_nm": 0.1,
    "pilot_delay_s": 15,
    "ignoring_share": 0.1,
}
SWITZERLAND = 46.8, 8.2
ROWS = [
    *("competition", "competition-bluesky", "stage-4", "merge", "obstacles", "airways"),
    *("encounters", "families", "swiss", "storms", "real-storm", "bluesky", "500-aircraft"),
    "disturbed",
]
HEADINGS = [
    *("Traffic", "Policy", "LoS events", "Removed, %", "Arrived, %", "Extra distance, %"),
    *("Instructions a flight", "Reversed, %", "In LoS, s", "In areas, s", "Outside, s"),
    "Flight, s",
]


def cases(row: str, data: Path, scratch: Path) -> Iterator[dict[str, Any]]:
    """The arguments of `evaluate` for each part of a row."""

    def drawn(stage: str, scenarios: int, **settings: Any) -> dict[str, Any]:
        chosen = {f"env.{name}": value for name, value in settings.items()}
        return {"env": stage, "settings": chosen | {"evaluation.scenarios": scenarios}}

    def swiss(density: int, **more: Any) -> dict[str, Any]:
        settings = {"traffic.density": density} | {f"traffic.{k}": v for k, v in more.items()}
        return {"traffic": data / "adsb/switzerland_busy.csv", "settings": settings}

    if row.startswith("competition"):
        scenarios = families.competition(data / "competition/scenarios.json")
        env = jaxatc.airspace(scenarios, **families.COMPETITION)
        in_bluesky = {"bluesky": True, "settings": {"evaluation.scenarios": 20}}
        yield {"env": env} | (in_bluesky if "bluesky" in row else {})
    elif row == "airways":
        random = np.random.default_rng(0)
        yield {"env": jaxatc.airspace([families.dense_airways(random) for _ in range(50)])}
    elif row == "encounters":
        yield from ({"traffic": path} for path in sorted((data / row).glob("*.scn")))
    elif row == "families":
        yield {"env": jaxatc.airspace([s for kind in families.encounters().values() for s in kind])}
    elif row == "swiss":
        yield from map(swiss, (1, 2, 3))
    elif row in ("storms", "real-storm"):
        across_nm, count = (50, 3) if row == "storms" else (None, 1)
        found = families.storms(data / "airspace/sigmets_us.geojson", *SWITZERLAND, across_nm)
        for index, storm in enumerate(found[:count]):
            (path := scratch / f"{row}-{index}.geojson").write_text(json.dumps(storm))
            yield swiss(3, avoid=[str(path)])
    else:
        yield {
            "stage-4": drawn("atc-stage4", 1000),
            "merge": drawn("atc-merge", 500),
            "obstacles": drawn("atc-obstacles", 500),
            "bluesky": drawn("atc-stage4", 10) | {"bluesky": True},
            "500-aircraft": drawn("atc-stage4", 10, sectors=10),
            "disturbed": drawn("atc-stage4", 200, **DISTURBANCES),
        }[row]


def removed(events: np.ndarray, direct: np.ndarray) -> str:
    if len(events) >= 10 and events.any():
        picks = np.random.default_rng(0).integers(len(events), size=(10_000, len(events)))
        high, low = 1 - np.quantile(events[picks].sum(1) / direct[picks].sum(1), [0.025, 0.975])
    else:
        ours, both = round(events.sum()), round(events.sum() + direct.sum())
        share = np.array(scipy.stats.binomtest(ours, both).proportion_ci())
        high, low = 1 - share / (1 - share)
    return f"{100 * (1 - events.sum() / direct.sum()):.2f} ({100 * low:.2f} to {100 * high:.2f})"


def reversed_share(each: pd.DataFrame) -> float:
    said = each["instructions_per_flight"] * each["flights"]
    return (said * each["reversed_share"]).sum() / max(said.sum(), 1)


def figures(each: pd.DataFrame, direct: pd.DataFrame) -> list[str]:
    """From a row for each scenario. Times are means for a flight, and a loss counts for both."""
    total, events = each.sum(numeric_only=True), each["los_events"].to_numpy()
    said = each["instructions_per_flight"] * each["flights"]
    seconds = [2 * total["los_seconds"], total["area_seconds"], total["outside_seconds"]]
    return [
        f"{events.sum():,}",
        "" if each is direct else removed(events, direct["los_events"].to_numpy()),
        f"{100 * total['arrived'] / total['flights']:.2f}",
        f"{100 * np.average(each['extra_distance'], weights=direct['flight_hours']):z.2f}",
        f"{said.sum() / total['flights']:.1f}",
        f"{100 * reversed_share(each):.1f}",
        *(f"{value / total['flights']:.2f}" for value in seconds),
        f"{3600 * total['flight_hours'] / total['flights']:.0f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=ROWS, default=ROWS)
    parser.add_argument("--policies", nargs="+", default=POLICIES)
    args = parser.parse_args()
    print("|", " | ".join(HEADINGS), "|\n" + "|---" * len(HEADINGS) + "|")
    flown = collections.defaultdict(list)
    for row in args.only:
        with tempfile.TemporaryDirectory() as scratch:
            parts = list(cases(row, args.data, Path(scratch)))
            for name in ("direct", *args.policies):
                name = "bluesky-mvp" if (name, row) == ("mvp", "bluesky") else name
                each = pd.concat(jaxatc.evaluate(name, per_scenario=True, **part) for part in parts)
                if name == "direct":
                    direct = each
                cells = [row if each is direct else "", f"`{name}`", *figures(each, direct)]
                if name.endswith("mvp"):  # it corrects a continuous heading at every step
                    cells[HEADINGS.index("Reversed, %")] = ""
                else:
                    flown[name].append(each)
                print("|", " | ".join(cells), "|", flush=True)
    shares = (f"`{name}` {reversed_share(pd.concat(flown[name])):.1%}" for name in flown)
    print("\nReversed, of all these instructions:", ", ".join(shares))


if __name__ == "__main__":
    main()

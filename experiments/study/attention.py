"""Whether attention goes to the real threat more than distance alone would.

    python experiments/study/attention.py runs/study experiments/results/attention

Each policy flies its own test scenarios. A decision counts if the aircraft observes at least two
neighbours, and `predict_conflicts`, which no network sees, gives it a conflict with one of them.
"""

import argparse
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jaxatc
from jaxatc.envs.atc import predict_conflicts

ENV, SCENARIOS, STEPS = "atc-stage4", 20, 128
CLIMB_FPM = 1500.0


def tally(weights: jax.Array, distance_nm: jax.Array, tlos_s: jax.Array) -> dict[str, jax.Array]:
    """Sums over the aircraft that count. Arrays are [aircraft, k], and infinite where absent."""
    counts = jnp.isfinite(tlos_s).any(1) & (jnp.isfinite(distance_nm).sum(1) > 1)
    is_threat = jax.nn.one_hot(tlos_s.argmin(1), weights.shape[1])
    nearness_rank = distance_nm.argsort(1).argsort(1)
    by_distance = jnp.take_along_axis(jnp.sort(weights, 1, descending=True), nearness_rank, 1)

    def measures(weights: jax.Array) -> jax.Array:
        """Tied weights share the first place, since rows come in order of threat."""
        first = weights == weights.max(1, keepdims=True)
        shares = jnp.stack([first / first.sum(1, keepdims=True), weights])
        return (shares * is_threat * counts[:, None]).sum((1, 2))

    return {"count": counts.sum(), "": measures(weights), "-by-distance": measures(by_distance)}


def decisions(tracks: pd.DataFrame) -> dict[str, np.ndarray]:
    """One scenario's first steps as [step, flight, ...], with NaN for what is absent."""
    # A row holds the clearance after its decision, and the policy saw the one before.
    before_ft = tracks.groupby("flight")["cleared_level_ft"].shift().fillna(tracks["alt_ft"])
    rows = tracks.assign(before_ft=before_ft)[~tracks["ended"]]
    rows = rows[rows["time_s"].rank(method="dense") <= STEPS]
    step = rows["time_s"].rank(method="dense").astype(int) - 1
    k, track = rows["neighbours"].map(len).max(), np.radians(rows["track_deg"])

    def spread(values: object) -> np.ndarray:
        values = np.asarray(values, float)
        found = np.full((STEPS, tracks["flight"].max() + 1, *values.shape[1:]), np.nan)
        found[step, rows["flight"]] = values
        return found

    def padded(column: str) -> list[list[float]]:
        return [[*row, *[np.nan] * (k - len(row))] for row in rows[column]]

    speed_kt = rows["ground_speed_kt"]
    return {
        "position_nm": spread(rows[["x_nm", "y_nm"]]),
        "alt_ft": spread(rows["alt_ft"]),
        "velocity_kt": spread(np.c_[speed_kt * np.sin(track), speed_kt * np.cos(track)]),
        "climb_fpm": spread(CLIMB_FPM * np.sign((rows["before_ft"] - rows["alt_ft"]).round())),
        "neighbours": spread(padded("neighbours")),
        "weights": spread(padded("attention")),
    }


@jax.jit
@jax.vmap
def watch(now: dict[str, jax.Array]) -> dict[str, jax.Array]:
    """Tally one step, by the distance to each neighbour and the time until separation is lost."""
    position_nm, present = now["position_nm"], ~jnp.isnan(now["neighbours"])
    seen = jnp.nan_to_num(now["neighbours"]).astype(int)
    found = predict_conflicts(position_nm, now["alt_ft"], now["velocity_kt"], now["climb_fpm"])
    distance_nm = jnp.linalg.norm(position_nm[seen] - position_nm[:, None], axis=-1)
    geometry = distance_nm, jnp.take_along_axis(found.tlos_s, seen, 1)
    return tally(
        jnp.nan_to_num(now["weights"]), *(jnp.where(present, x, jnp.inf) for x in geometry)
    )


def percentages(policy: Path | str) -> dict[str, np.ndarray]:
    """How often the threat has the most weight, and its mean weight, for each way of ranking."""
    tracks = jaxatc.fly(policy, ENV, settings={"evaluation.scenarios": SCENARIOS}, neighbours=True)
    parts = [watch(decisions(one)) for _, one in tracks.groupby("scenario")]
    sums = {key: np.sum([part[key] for part in parts], (0, 1), dtype=float) for key in parts[0]}
    count = sums.pop("count")
    return {suffix: 100 * values / count for suffix, values in sums.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("runs", "out"):
        parser.add_argument(name, type=Path)
    args, runs, rows = parser.parse_args(), {}, {}
    for run in sorted(args.runs.glob(f"stage4/{ENV}/gat*/seed-*")):
        if json.loads((run / "result.json").read_text())["status"] != "done":
            continue  # it has no attention to look at; the stage's own table counts it
        for suffix, (first, weight) in percentages(run).items():
            label = f"{run.parent.name}{suffix}/{run.name}"
            runs[label] = run
            rows[label] = {"threat_first_percent": first, "threat_weight_percent": weight}
    (args.out / "setups.json").unlink(missing_ok=True)  # so that no earlier row is kept
    jaxatc.record_scores(args.out, pd.DataFrame.from_dict(rows, "index"), runs, ENV)


if __name__ == "__main__":
    main()

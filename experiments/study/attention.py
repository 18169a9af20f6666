"""Whether attention goes to the real threat more than nearness alone would.

    python experiments/study/attention.py runs/study/raw experiments/results/weights

Each policy flies test scenarios. A decision counts if the aircraft observes at least two
neighbours, and `predict_conflicts`, which no network sees, gives it a conflict with one of them.
The control hands out the same weights by nearness: first on the observer's level, then on others.
"""

import argparse
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
from trained import TEST_SEED, has_policy, unmeasured

import jaxatc
from jaxatc.envs.atc import predict_conflicts

STEPS = 128
SETTINGS = {"evaluation.scenarios": 10, "evaluation.seed": TEST_SEED}
WITH_ATTENTION = ("gat", "transformer")
CLIMB_FPM, SAME_LEVEL_FT = 1500.0, 900.0
OTHER_LEVEL_NM = 1000.0  # farther than any aircraft in the sector


def tally(weights: jax.Array, distance_nm: jax.Array, tlos_s: jax.Array) -> dict[str, jax.Array]:
    """Sums over the aircraft that count. Arrays are [aircraft, k], and infinite where absent."""
    counts = jnp.isfinite(tlos_s).any(1) & (jnp.isfinite(distance_nm).sum(1) > 1)
    is_threat = jax.nn.one_hot(tlos_s.argmin(1), weights.shape[1])
    # A transformer keeps a share for the observer itself.
    weights = jnp.nan_to_num(weights / weights.sum(1, keepdims=True))
    nearness_rank = distance_nm.argsort(1).argsort(1)
    by_nearness = jnp.take_along_axis(jnp.sort(weights, 1, descending=True), nearness_rank, 1)

    def measures(weights: jax.Array) -> jax.Array:
        """Tied weights share the first place, since rows come in order of threat."""
        first = weights == weights.max(1, keepdims=True)
        shares = jnp.stack([first / first.sum(1, keepdims=True), weights])
        return (shares * is_threat * counts[:, None]).sum((1, 2))

    return {"count": counts.sum(), "": measures(weights), "-by-nearness": measures(by_nearness)}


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
    apart_ft = jnp.abs(now["alt_ft"][seen] - now["alt_ft"][:, None])
    distance_nm += OTHER_LEVEL_NM * (apart_ft >= SAME_LEVEL_FT)
    geometry = distance_nm, jnp.take_along_axis(found.tlos_s, seen, 1)
    return tally(
        jnp.nan_to_num(now["weights"]), *(jnp.where(present, x, jnp.inf) for x in geometry)
    )


def percentages(policy: Path | str, env: str) -> dict[str, np.ndarray]:
    """How often the threat has the most weight, and its mean weight, for each way of ranking."""
    tracks = jaxatc.fly(policy, env, settings=SETTINGS, neighbours=True)
    parts = [watch(decisions(one)) for _, one in tracks.groupby("scenario")]
    sums = {key: np.sum([part[key] for part in parts], (0, 1), dtype=float) for key in parts[0]}
    count = sums.pop("count")
    return {suffix: 100 * values / count for suffix, values in sums.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("part", "out"):
        parser.add_argument(name, type=Path)
    args = parser.parse_args()
    for label, run in unmeasured(args.part, args.out).items():
        # A failed run has no attention to look at. The part's own table counts it.
        if run.parent.name in WITH_ATTENTION and has_policy(run):
            env = run.parents[1].name
            found = percentages(run, env)
            rows = {label.replace("/seed-", f"{k}/seed-"): v for k, v in found.items()}
            columns = ["threat_first_percent", "threat_weight_percent"]
            scores = pd.DataFrame.from_dict(rows, "index", columns=columns)
            jaxatc.record_scores(args.out, scores, dict.fromkeys(rows, run), env, settings=SETTINGS)


if __name__ == "__main__":
    main()

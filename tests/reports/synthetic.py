"""Stored results with known answers, made without training."""

import numpy as np

from jaxatc.reports.records import Records

BUDGET, POINTS = 1_000_000, 100
DIRECT, THRESHOLD = 100.0, 460.0  # nine tenths of the way to 500
WOBBLE = np.array([-3, 1, 2, -1, 0, 3, -2, 1, 0, -1]) / 3  # its mean is 0, and its middle's too


def record(arch="", seed=0, env="atc-stage4", **changes):
    settings = {"ppo.total_steps": BUDGET, "ppo.learning_rate": 0.005, "env.neighbours": 10}
    settings |= {"env.wind_kt": 0.0} | {k.replace("__", "."): v for k, v in changes.items()}
    made_on = {"device": {"kind": "abacus"}, "packages": {"jax": "0"}}
    named = {"env": env, "arch": arch, "seed": seed, "env_version": 1, "traffic_sha256": None}
    return named | made_on | {"settings": settings}


class Sweep(Records):
    def __init__(self):
        super().__init__()
        scores = {"mean_return": DIRECT, "curve_return": DIRECT, "flights": 100, "los_events": 50}
        self.add("baselines", record(), {"policy": "direct", **scores})

    def runs(self, arch, finals, arrivals=None, *, first=0, per_s=1e5, status="done", **changes):
        """Each curve is a straight line that crosses the threshold at its arrival, in decisions."""
        steps = np.linspace(0, BUDGET, POINTS + 1)
        arrivals = np.broadcast_to(BUDGET / 2 if arrivals is None else arrivals, len(finals))
        for seed, (final, arrival) in enumerate(zip(finals, arrivals, strict=True), first):
            run = "/".join([arch, *(f"{k}={v}" for k, v in changes.items()), f"seed-{seed}"])
            row = {"run": run, "status": status, "steps": BUDGET, "train_s": BUDGET / per_s}
            if status == "done":
                row |= {"mean_return": final, "flights": 100, "los_events": 2, "parameters": 900}
            self.add("runs", record(arch, seed, **changes), row)
            returns = np.minimum(DIRECT + (THRESHOLD - DIRECT) * steps / arrival, 499)
            self.rows["curves"] += [
                {"run": run, "steps": s, "train_s": s / per_s, "mean_return": r}
                for s, r in zip(steps, returns, strict=True)
            ]
        return self

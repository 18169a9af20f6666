"""`jaxatc bench`."""

import argparse

import jax

from jaxatc.bench.catalogue import run_benchmarks
from jaxatc.cli.output import print_json, print_table
from jaxatc.runs.workers import default_workers, prefer_side_by_side


def run(args: argparse.Namespace) -> int:
    prefer_side_by_side()
    results = list(run_benchmarks(args.names))
    device = f"{default_workers()} x {jax.local_devices()[0].device_kind}"
    if args.json:
        print_json({"device": device, "results": results})
        return 0
    rows = [
        (
            r["name"],
            f"{r['per_s']:,.0f}",
            f"{r['low_per_s']:,.0f}-{r['high_per_s']:,.0f}",
            r["unit"],
        )
        for r in results
    ]
    print_table(device, ["benchmark", "a second", "range", "of"], rows)
    return 0

"""`jaxatc verify`."""

import argparse
import functools

from jaxatc.cli.output import print_json
from jaxatc.cli.progress import progress_bars
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.runs.experiment import PlannedRun
from jaxatc.runs.verifying import stored_config, verify


def run(args: argparse.Namespace) -> int:
    prefer_side_by_side()
    config = stored_config(args.run, traffic=args.traffic, instances=args.instances)
    with progress_bars([PlannedRun(config, {}, args.run)]) as report:
        verdict = verify(args.run, config, functools.partial(report, 0))
    if args.json:
        print_json(verdict)
    elif verdict["identical"]:
        print(f"{args.run} is intact, and training it again gives bit-identical results.")
    else:
        first = verdict["first_departure"]
        when = f"update {first['update']:,}" if first["update"] else "the end"
        print(f"{args.run} is intact, but training it again is NOT bit-identical.")
        print(f"It first departs at {when} ({first['steps']:,} decisions):", end=" ")
        print(f"{first['metric']} was {first['stored']} and is {first['retrained']}.")
        for difference in verdict["differences"] or ["Versions, device and placement agree."]:
            print(f"  {difference}")
    return 0 if verdict["identical"] else 1

"""`jaxatc replay`, for allocation."""

import argparse
import warnings
from typing import Any

from jaxatc.cli.output import print_json
from jaxatc.errors import InputError
from jaxatc.runs.plans import plan_policies
from jaxatc.runs.sources import Source
from jaxatc.viewer.plans import ONE_INSTANCE_SUFFIXES, SUFFIXES, write_plans


def replay_plans(args: argparse.Namespace, source: Source, values: dict[str, Any]) -> int:
    out, suffix = args.out, args.out.suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"Cannot write a plan to {out}. End its name with {', '.join(SUFFIXES)}.")
    if source.path and out.exists() and out.samefile(source.path):
        raise InputError(f"{out} holds the instances. Choose another --out.")
    first_only = {"evaluation.scenarios": 1}
    if suffix in ONE_INSTANCE_SUFFIXES:
        values = values | first_only
    elif not source.instances:
        values = first_only | values
    results = plan_policies([args.policy], source, values)
    out.parent.mkdir(parents=True, exist_ok=True)
    (plans,) = results
    shown = [(named, plan.timetable) for named, plan in zip(*plans, strict=True)]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
        write_plans(out, f"{args.policy} on {source.name}", shown)
    if args.json:
        print_json({"out": str(out.absolute()), "policy": args.policy} | plans.result())
    else:
        print(f"Wrote {out}: {len(shown)} of {len(source.instances or shown)} instances.")
    return 0

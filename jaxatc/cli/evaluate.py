"""`jaxatc evaluate`."""

import argparse

from jaxatc.analysis.tables import comparison_table
from jaxatc.cli.output import print_json, print_table
from jaxatc.errors import InputError
from jaxatc.runs.experiment import parse_assignments
from jaxatc.runs.scoring import evaluate_policies
from jaxatc.runs.sources import Source


def run(args: argparse.Namespace) -> int:
    if args.samples not in (None, 1):
        raise InputError("Air traffic cannot be flown twice to keep the best. Use --samples 1.")
    flags = {"evaluation.scenarios": args.scenarios, "evaluation.seed": args.seed}
    values = parse_assignments(args.set) | {k: v for k, v in flags.items() if v is not None}
    source = Source.either(args.env, args.traffic)
    results = evaluate_policies(args.policies, source, values, sample=args.samples == 1)
    if args.json:
        print_json({"results": results})
    else:
        first = results[0]
        title = f"{source.name}: {first['flights']:,} flights in {first['scenarios']:,} scenarios"
        print_table(title, *comparison_table([(result["policy"], [result]) for result in results]))
    return 0

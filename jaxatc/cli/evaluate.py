"""`jaxatc evaluate`."""

import argparse
from typing import Any

from jaxatc.cli.output import print_json, print_table
from jaxatc.cli.policy_table import policy_table
from jaxatc.core.settings import parse_assignments
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.problem.registry import open_source
from jaxatc.problem.scoring import Candidate
from jaxatc.runs.candidates import candidates

FLAGS = ("samples", "search", "seconds", "iterations", "bluesky")  # for the problem to judge


def run(args: argparse.Namespace) -> int:
    found, _ = candidates_of(args)
    source = found[0].source
    results = [{"policy": each.name} | source.problem.score(each).summary for each in found]
    if args.json:
        print_json({"results": results})
        return 0
    played, listings = source.problem.listings(source, results)
    for listing in listings:
        print_table(*listing)
    table = policy_table(source, [(result["policy"], [result]) for result in results])
    print_table(f"{source.title}: {played}", *table)
    return 0


def candidates_of(args: argparse.Namespace) -> tuple[list[Candidate], dict[str, Any]]:
    """With the settings that the user chose."""
    prefer_side_by_side()
    source = open_source(args.env, traffic=args.traffic, instances=args.instances)
    named = {"evaluation.scenarios": args.scenarios, "evaluation.seed": args.seed}
    values = parse_assignments(args.set) | {k: v for k, v in named.items() if v is not None}
    flags = {k: v for k, v in vars(args).items() if k in FLAGS and v is not None and v is not False}
    return candidates([(name, name) for name in args.policies], source, values, flags), values

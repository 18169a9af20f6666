"""`jaxatc inspect`."""

import argparse

from jaxatc.cli.output import print_json, print_table
from jaxatc.core.settings import parse_assignments
from jaxatc.problem.registry import problems


def run(args: argparse.Namespace) -> int:
    values = parse_assignments(args.set)
    # The first problem takes any file, and says what it lacks, so it is asked last.
    readings = (problem.inspect(args.file, values) for problem in reversed(problems()))
    document, listings = next(filter(None, readings))
    if args.json:
        print_json(document)
    for listing in [] if args.json else listings:
        print_table(*listing)
    return 0

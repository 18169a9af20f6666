"""`jaxatc inspect`."""

import argparse
from pathlib import Path

from jaxatc.cli.output import print_json, print_table
from jaxatc.core.settings import parse_assignments
from jaxatc.problem.registry import as_paths, problems


def run(args: argparse.Namespace) -> int:
    values = parse_assignments(args.set)
    files = as_paths(args.files)
    # The first problem takes any file, and says what it lacks, so it is asked last.
    asked = reversed(problems()) if isinstance(files, Path) else problems()[:1]
    document, listings = next(filter(None, (problem.inspect(files, values) for problem in asked)))
    if args.json:
        print_json(document)
    for listing in [] if args.json else listings:
        print_table(*listing)
    return 0

"""`jaxatc replay`."""

import argparse
import warnings

from jaxatc.cli.evaluate import candidates_of
from jaxatc.cli.output import print_json
from jaxatc.core.errors import InputError


def run(args: argparse.Namespace) -> int:
    found, values = candidates_of(args)
    source = found[0].source
    for given in filter(None, [args.instances, *(args.traffic or ())]):
        if args.out.exists() and args.out.samefile(given):
            raise InputError(f"{args.out} holds the input. Choose another --out.")
        if args.out.suffix.lower() == ".csv" and given.resolve() in args.out.resolve().parents:
            raise InputError(f"{args.out} would be read as part of {given}. Choose another --out.")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
        view = source.problem.replay(found, values, args.out)
        view.save(args.out)
    if args.json:
        print_json({"out": str(args.out.absolute())} | view.result())
    else:
        print(f"Wrote {args.out}: {view.summary()}.")
    return 0

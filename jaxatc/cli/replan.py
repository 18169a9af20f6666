"""`jaxatc replan`."""

import argparse

from jaxatc.cli.plan import budget, check_out, show
from jaxatc.planning.plan import load_plan


def run(args: argparse.Namespace) -> int:
    check_out(args.out, args.add)
    before = load_plan(args.plan)
    found = before.replan(args.at, args.failed, args.add, policy=args.policy, **budget(args))
    return show(found, args)

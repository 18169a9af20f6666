"""`jaxatc replay`."""

import argparse

from jaxatc.cli.evaluate import source_and_settings
from jaxatc.cli.replay_plans import replay_plans
from jaxatc.errors import InputError
from jaxatc.runs.problems import ALLOCATION


def run(args: argparse.Namespace) -> int:
    source, values = source_and_settings(args)
    if source.problem is not ALLOCATION:
        raise InputError("replay draws allocation plans. Give --env allocation or --instances.")
    return replay_plans(args, source, values)

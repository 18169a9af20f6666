"""`jaxatc replay`."""

import argparse
import warnings
from typing import Any

from jaxatc.allocation.views import replay as plans
from jaxatc.api.replaying import replay_plans
from jaxatc.atc.views import replay as flights
from jaxatc.cli.evaluate import source_and_settings
from jaxatc.cli.output import counted, print_json
from jaxatc.core.errors import InputError
from jaxatc.runs.flying import fly_policies
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.sources import Source


def run(args: argparse.Namespace) -> int:
    source, values = source_and_settings(args)
    if source.path and args.out.exists() and args.out.samefile(source.path):
        raise InputError(f"{args.out} holds the input. Choose another --out.")
    replay = _plans if source.problem is ALLOCATION else _flights
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
        result, summary = replay(args, source, values)
    if args.json:
        print_json({"out": str(args.out.absolute())} | result)
    else:
        print(f"Wrote {args.out}: {summary}.")
    return 0


def _flights(args: argparse.Namespace, source: Source, values: dict[str, Any]) -> tuple[dict, str]:
    flights.check_destination(args.out, len(args.policies))
    if args.scenarios not in (None, 1):
        raise InputError("A replay shows one scenario. Choose it with --seed.")
    episodes = fly_policies(args.policies, source, values, sample=args.samples == 1)
    flights.Replay(source.name, episodes).save(args.out)
    results = [{"policy": flown.policy} | flown.metrics for flown in episodes]
    return {"results": results}, counted(int(episodes[0].metrics["flights"]), "flight")


def _plans(args: argparse.Namespace, source: Source, values: dict[str, Any]) -> tuple[dict, str]:
    plans.check_destination(args.out)
    if args.out.suffix.lower() in plans.ONE_INSTANCE_SUFFIXES:
        values = values | {"evaluation.scenarios": 1}
    replay = replay_plans(args.policies, source, values)
    replay.save(args.out)
    count = len(replay.plans.planned)
    summary = f"{count} of {counted(len(source.instances) or count, 'instance')}"
    return {"policy": args.policies[0]} | replay.plans.result(), summary

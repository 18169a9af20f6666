"""`jaxatc evaluate`."""

import argparse
from typing import Any

from jaxatc.analysis.tables import comparison_table
from jaxatc.cli.output import counted, print_json, print_table
from jaxatc.core.errors import InputError
from jaxatc.core.settings import parse_assignments
from jaxatc.core.workers import prefer_side_by_side
from jaxatc.runs.problems import ALLOCATION
from jaxatc.runs.scoring import evaluate_policies
from jaxatc.runs.sources import Source


def run(args: argparse.Namespace) -> int:
    source, values = source_and_settings(args)
    options = {"sample": args.samples == 1, "bluesky": args.bluesky}
    results = evaluate_policies(args.policies, source, values, **options)
    if args.json:
        print_json({"results": results})
        return 0
    first = results[0]
    if source.problem is ALLOCATION:
        title = f"{source.name}: {counted(first['instances'], 'instance')}"
        if first["instances"] == 1:
            for result in results:
                _print_routes(result, source)
    else:
        scenarios = counted(first["scenarios"], "scenario")
        title = f"{source.name}: {counted(first['flights'], 'flight')} in {scenarios}"
    print_table(title, *comparison_table([(result["policy"], [result]) for result in results]))
    return 0


def source_and_settings(args: argparse.Namespace) -> tuple[Source, dict[str, Any]]:
    prefer_side_by_side()
    source = Source.either(args.env, args.traffic, args.instances)
    flags = {"evaluation.scenarios": args.scenarios, "evaluation.seed": args.seed}
    if source.problem is ALLOCATION:
        flags["planning.samples"], flags["planning.seconds"] = args.samples, args.seconds
        flags["planning.search"] = args.search or None
    elif args.samples not in (None, 1):
        raise InputError("Air traffic cannot be flown twice to keep the best. Use --samples 1.")
    elif args.search or args.seconds is not None:
        raise InputError("--search and --seconds apply to allocation, not to air traffic.")
    return source, parse_assignments(args.set) | {k: v for k, v in flags.items() if v is not None}


def _print_routes(result: dict[str, Any], source: Source) -> None:
    (plan,) = result["plans"]
    named = source.instances[0] if source.instances else None
    rows = [
        (
            named.agents[agent] if named else f"agent {agent}",
            named.tasks[task] if named else f"task {task}",
            f"{plan['start_times'][task]:.6g}",
        )
        for agent, route in enumerate(plan["routes"])
        for task in route
    ]
    print_table(f"Routes of {result['policy']}", ["agent", "task", "starts"], rows)

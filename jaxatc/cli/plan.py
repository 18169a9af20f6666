"""`jaxatc plan`."""

import argparse
import warnings
from pathlib import Path
from typing import Any

from jaxatc.cli.output import print_json, print_table
from jaxatc.core.errors import InputError
from jaxatc.planning.plan import Plan, check_destination, plan


def run(args: argparse.Namespace) -> int:
    check_out(args.out, args.file)
    found = plan(args.file, args.policy or "pretrained", seed=args.seed, **budget(args))
    return show(found, args)


def budget(args: argparse.Namespace) -> dict[str, Any]:
    given = {name: getattr(args, name) for name in ("samples", "search", "seconds", "iterations")}
    return {name: value for name, value in given.items() if value is not None}


def check_out(out: Path | None, *inputs: Path | None) -> None:
    if out:
        check_destination(out)
    if out and out.exists() and any(out.samefile(given) for given in inputs if given):
        raise InputError(f"{out} holds the input. Choose another --out.")


def show(found: Plan, args: argparse.Namespace) -> int:
    if args.out:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
            found.save(args.out)
    if args.json:
        print_json(found.result())
        return 0
    visits = found.to_frame().drop(columns=["agent", "task"])
    cells = visits.map(lambda cell: cell if isinstance(cell, str) else f"{cell:.6g}")
    headings = [name.removesuffix("_name") for name in visits.columns]
    print_table(found.summary(), headings, cells.mask(visits.isna(), "").to_numpy().tolist())
    return 0

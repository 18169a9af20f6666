"""The command line's grammar. It imports nothing heavy, so that --help is instant."""

import argparse
import importlib.metadata
import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from jaxatc.core.errors import InputError

ENVS = "atc-stage1 to atc-stage4, atc-varied, allocation, or one from --plugin"
POLICIES = (
    "a run directory, pretrained, or a baseline: direct, mvp, lookahead or random for air traffic; "
    "random, greedy, untrained, cpsat or the trained legacy-gat for allocation"
)
JOINED = "several files, or a folder, make one recording"
ARCHS = "deepsets, gat, gcn, flatten, deepsets-max, deepsets-sum, gatv2, transformer"


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[0].upper()}{message[1:]}. See `{self.prog} --help`.")


def _count(text: str) -> int:
    if not text.isdecimal() or len(text) > 12 or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text[:20]!r} is not a whole number of 1 or more")
    return int(text)


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Policies may follow `--traffic FILE`, which has then taken them for more files."""
    args = make_parser().parse_args(argv)
    if "policies" in args:
        if args.traffic and not args.policies:
            files = 1 + len(list(itertools.takewhile(_holds_no_policy, args.traffic[1:])))
            args.traffic, args.policies = args.traffic[:files], args.traffic[files:]
        if not args.policies:
            raise InputError(f"Name a POLICY. See `jaxatc {args.command} --help`.")
        args.traffic = args.traffic and list(map(Path, args.traffic))
    return args


def _holds_no_policy(word: str) -> bool:
    return Path(word).is_file() and not word.endswith(".safetensors")


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="jaxatc",
        description="Train and compare policies for air-traffic control and task allocation.",
    )
    parser.add_argument("--version", action="version", version=importlib.metadata.version("jaxatc"))
    parser.set_defaults(plugin=[])
    commands = parser.add_subparsers(dest="command", required=True, title="commands")

    def command(name: str, summary: str, details: str = "") -> argparse.ArgumentParser:
        description = f"{summary.capitalize()}. {details}"
        sub = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print one JSON object")
        return sub

    _add_sweep(
        command(
            "sweep",
            "train environments x architectures x seeds",
            "With no arguments, run the quick start. The same command again resumes.",
        )
    )
    _add_evaluate(command("evaluate", "score policies on the same scenarios"))
    _add_replay(command("replay", "draw what a policy does"))
    _add_plan(command("plan", "plan one site's agents and tasks"))
    _add_replan(command("replan", "plan again after a failure, or with new tasks"))
    inspect = command("inspect", "show what is read from a file of traffic or instances")
    inspect.add_argument("files", nargs="+", type=Path, metavar="FILE", help=JOINED)
    _add_set(inspect, "as in traffic.start=11:00")
    verify = command("verify", "train a run again, and say whether every bit is the same")
    verify.add_argument("run", type=Path, metavar="RUN", help="as runs/atc-stage2/gat/seed-0")
    verify.add_argument("--traffic", type=Path, metavar="FILE", help="the recording it trained on")
    verify.add_argument("--instances", type=Path, metavar="FILE", help="those it trained on")
    _add_plugin(verify)
    report = command("report", "statistics and plots of a sweep", "Writes DIR/report.html.")
    report.add_argument("directory", type=Path, metavar="DIR", help="the --out of a sweep")
    report.add_argument("--tensorboard", action="store_true", help="also write logs for it")
    _add_plugin(report)
    bench = command("bench", "measure the speed of this machine", "Run nothing else beside it.")
    bench.add_argument("names", nargs="*", metavar="NAME", help="as env-50 (default: all)")
    bench.add_argument("--list", action="store_true", help="name the benchmarks, and run none")
    bench.add_argument(
        "--install-peers", action="store_true", help="set up the rivals in their own environment"
    )
    bench.add_argument(
        "--h100", action="store_true", help="count an update's kernels on an H100, without one"
    )
    return parser


def _add_sweep(sweep: argparse.ArgumentParser) -> None:
    many: dict[str, Any] = {"nargs": "+", "action": "extend"}
    add = sweep.add_argument
    add("experiment", nargs="?", type=Path, metavar="EXPERIMENT.toml", help="flags override it")
    add("--env", **many, metavar="NAME", help=f"{ENVS} (default: atc-stage2)")
    add("--arch", **many, metavar="NAME", help=f"{ARCHS} (default: deepsets gat)")
    add("--seeds", **many, metavar="SEED", help="as 0-9, or as 0 3 7 (default: 0-2)")
    add("--traffic", **many, type=Path, metavar="FILE", help="train on each file or folder")
    add("--instances", **many, type=Path, metavar="FILE", help="train on your own instances")
    _add_set(sweep, "as in ppo.num_envs=2048; a list, as in env.neighbours=[3,10], is swept")
    _add_plugin(sweep)
    add("--out", type=Path, metavar="DIR", help="where runs go (default: runs)")
    add("--workers", type=_count, metavar="N", help="runs at once (default: cores or devices)")
    add("--dry-run", action="store_true", help="check everything and list the runs")
    add = sweep.add_argument_group("many machines").add_argument
    add("--slurm", nargs="*", metavar="KEY=VALUE", help="as a job array; as in timeout_min=60")
    add("--coordinator", metavar="HOST:PORT", help="spread each run over processes; or auto")
    add("--process", metavar="I/N", help="this process's number, from 0, and their count")


def _add_evaluate(evaluate: argparse.ArgumentParser) -> None:
    evaluate.add_argument(
        "--bluesky", action="store_true", help="fly in that simulator; bluesky-mvp is its resolver"
    )
    _add_scenarios(evaluate, "default: as many as a sweep tests on")


def _add_replay(replay: argparse.ArgumentParser) -> None:
    add = replay.add_argument
    add("--out", type=Path, required=True, metavar="FILE", help=".html, .gif, .png, .csv or .scn")
    _add_scenarios(replay, "allocation: instances to generate (default: 1)")


def _add_scenarios(command: argparse.ArgumentParser, how_many: str) -> None:
    add = command.add_argument
    add("policies", nargs="+", metavar="POLICY", help=POLICIES).required = False  # see `parse`
    source = command.add_mutually_exclusive_group(required=True)
    source.add_argument("--env", metavar="NAME", help=ENVS)
    source.add_argument(
        "--traffic",
        nargs="+",
        action="extend",
        metavar="FILE",
        help=f"a recording or .scn; {JOINED}",
    )
    source.add_argument("--instances", type=Path, metavar="FILE", help="agents and tasks")
    add("--scenarios", type=_count, metavar="N", help=how_many)
    add("--seed", type=int, metavar="S", help="which set of scenarios (default: 0)")
    _add_budget(command)
    _add_set(command, "as in traffic.density=2")
    _add_plugin(command)


def _add_plan(plan: argparse.ArgumentParser) -> None:
    plan.add_argument("file", type=Path, metavar="FILE", help="agents and tasks, as CSV or JSON")
    plan.add_argument("--seed", type=int, default=0, metavar="S", help="of samples and the search")
    _add_planner(plan, "pretrained")


def _add_replan(replan: argparse.ArgumentParser) -> None:
    add = replan.add_argument
    add("plan", type=Path, metavar="PLAN.json", help="the --out of plan or replan")
    add("--at", type=float, required=True, metavar="TIME", help="until then, all went as planned")
    add("--failed", nargs="+", action="extend", default=[], metavar="AGENT", help="name or index")
    add("--add", type=Path, metavar="FILE", help="new tasks, as CSV or JSON")
    _add_planner(replan, "the plan's own, with its budget")


def _add_planner(command: argparse.ArgumentParser, usual: str) -> None:
    add = command.add_argument
    add("--policy", help=f"pretrained, greedy, cpsat or a run directory (default: {usual})")
    add("--out", type=Path, metavar="FILE", help=".json to plan again, or .html, .csv or .png")
    _add_budget(command)
    _add_plugin(command)


def _add_budget(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("--samples", type=_count, metavar="N", help="sample actions; allocation keeps the best")
    add("--search", action="store_true", default=None, help="allocation: improve each plan")
    add("--seconds", type=float, metavar="S", help="for each search, or for cpsat (default: 2)")
    add("--iterations", type=_count, metavar="N", help="search for N steps instead, repeatably")


def _add_plugin(command: argparse.ArgumentParser) -> None:
    command.add_argument(
        "--plugin",
        action="append",
        default=[],
        type=Path,
        metavar="FILE.py",
        help="run this file first, to register your own architecture or environment",
    )


def _add_set(command: argparse.ArgumentParser, example: str) -> None:
    command.add_argument(
        "--set", action="append", default=[], metavar="KEY=VALUE", help=f"a setting, {example}"
    )

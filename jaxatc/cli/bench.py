"""`jaxatc bench`."""

import argparse
import sys
from typing import Any

from jaxatc.bench import rivals
from jaxatc.bench.catalogue import BENCHMARKS
from jaxatc.bench.running import describe_machine, h100_counts, run_benchmarks
from jaxatc.cli.output import print_json, print_table
from jaxatc.core.errors import InputError

COLUMNS = {
    "benchmark": "{name}",
    "of": "{unit}",
    "a second": "{per_s:,.0f}",
    "range": "{low_per_s:,.0f}-{high_per_s:,.0f}",
    "of peak": "{peak_share:.0%}",
    "compile s": "{compile_s:.1f}",
    "program MB": "{program_mb:,.1f}",
    "process MB": "{process_mb:,.0f}",
}
PEER_COLUMNS = {
    "benchmark": "{name}",
    "peer": "{peer}",
    "a second": "{peer_per_s:,.0f}",
    "range": "{peer_low_per_s:,.0f}-{peer_high_per_s:,.0f}",
    "ours is": "{ratio:,.1f}x",
}
H100_COLUMNS = {
    "activations": "{precision}",
    "host waits": "{host_waits}",
    "kernel launches": "{launches:,}",
    "bytes a slot": "{bytes_per_slot:,.0f}",
}


def run(args: argparse.Namespace) -> int:
    if args.h100:
        if args.names or args.list or args.install_peers:
            raise InputError("--h100 goes with no benchmark, and with no flag but --json.")
        if args.json:
            print_json({"h100": h100_counts()})
        else:
            title = "One update of 2,048 scenarios, compiled for an H100. Counts, not measurements"
            _show(title, H100_COLUMNS, h100_counts())
        return 0
    pending = run_benchmarks(args.names)
    if args.install_peers:
        rivals.install()
    if args.list or (args.install_peers and not args.names):
        _show_catalogue(args.json)
        return 0
    machine, results = describe_machine(), []
    for result in pending:
        print(f"{result['name']}: {result['per_s']:,.0f} {result['unit']}/s", file=sys.stderr)
        share = result["flop_per_s"] and result["flop_per_s"] / machine["peak_flop_per_s"]
        results.append(result | {"peak_share": share})
    status = int(len(results) < len(args.names or BENCHMARKS))
    if args.json:
        print_json(machine | {"results": results})
        return status
    peak = f"{machine['peak_flop_per_s'] / 1e9:,.0f} GFLOP/s"
    _show(f"{machine['device']}, JAX {machine['jax']}, matrix products at {peak}", COLUMNS, results)
    if compared := [result for result in results if result["peer"]]:
        _show("Peers, one process on each CPU core", PEER_COLUMNS, compared)
        print(*("{name}: {peer_caveat}".format(**result) for result in compared), sep="\n")
    elif not rivals.is_installed():
        print("\n`jaxatc bench --install-peers` adds BlueSky and PyTorch Geometric.")
    return status


def _show(title: str, columns: dict[str, str], results: list[dict[str, Any]]) -> None:
    def cell(template: str, result: dict[str, Any]) -> str:
        try:
            return template.format(**result)
        except TypeError:  # it has no such figure
            return ""

    print_table(title, list(columns), ([cell(t, r) for t in columns.values()] for r in results))


def _show_catalogue(as_json: bool) -> None:
    rows = [(name, b.unit, b.peer.name if b.peer else "") for name, b in BENCHMARKS.items()]
    if as_json:
        print_json({"benchmarks": list(BENCHMARKS), "peers_installed": rivals.is_installed()})
    else:
        state = "installed" if rivals.is_installed() else "not installed"
        print_table(f"Benchmarks (peers are {state})", ["name", "counts", "peer"], rows)

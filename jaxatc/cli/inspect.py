"""`jaxatc inspect`."""

import argparse
import dataclasses

from jaxatc.atc.files.config import TrafficConfig
from jaxatc.atc.files.readers import holds_instances, read_instances, read_traffic
from jaxatc.cli.output import counted, print_json, print_table
from jaxatc.core.errors import InputError
from jaxatc.core.settings import build, parse_assignments, split_by_group

SKIPS_SHOWN = 50
FLIGHT_COLUMNS = {
    "callsign": "s",
    "time_s": ".0f",
    "lat": ".3f",
    "lon": ".3f",
    "alt_ft": ".0f",
    "hdg_deg": ".0f",
    "tas_kt": ".0f",
    "exit_alt_ft": ".0f",
}


def run(args: argparse.Namespace) -> int:
    if holds_instances(args.file):
        if args.set:
            raise InputError(f"{args.file} holds allocation instances, which take no --set.")
        _show_instances(args)
        return 0
    chosen = split_by_group(parse_assignments(args.set), {"traffic": TrafficConfig})
    cut = build(TrafficConfig, chosen["traffic"], "traffic.")
    traffic = dataclasses.asdict(read_traffic(args.file, cut))
    flights, skipped = traffic["flights"], traffic["skipped"]
    if args.json:
        print_json(traffic)
        return 0
    rows = ([format(f[name], spec) for name, spec in FLIGHT_COLUMNS.items()] for f in flights)
    title = f"{args.file}: {counted(len(flights), 'flight')}, on entry"
    print_table(title, list(FLIGHT_COLUMNS), rows)
    if skipped:
        rows = ([skip["reason"], skip["line"]] for skip in skipped[:SKIPS_SHOWN])
        more = " (--json lists them all)" if len(skipped) > SKIPS_SHOWN else ""
        print_table(f"Skipped: {len(skipped)}{more}", ["reason", "line"], rows)
    return 0


def _show_instances(args: argparse.Namespace) -> None:
    instances = [named.as_document() for named in read_instances(args.file)]
    if args.json:
        print_json({"instances": instances})
    elif len(instances) == 1:
        for kind in ("agent", "task"):
            entries = instances[0][f"{kind}s"]
            rows = (list(entry.values()) for entry in entries)
            title = f"{instances[0]['name']}: {counted(len(entries), kind)}"
            print_table(title, list(entries[0]), rows)
    else:
        sizes = (
            [i["name"], len(i["agents"]), len(i["tasks"]), len(i["tasks"][0]["requirements"])]
            for i in instances
        )
        title = f"{args.file}: {len(instances)} instances"
        print_table(title, ["name", "agents", "tasks", "skills"], sizes)

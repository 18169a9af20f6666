"""`jaxatc report`."""

import argparse
import itertools
import json
import logging

from jaxatc.cli.output import print_json, print_table
from jaxatc.reports import tensorboard
from jaxatc.reports.report import report
from jaxatc.tables.cells import printable

log = logging.getLogger(__name__)


def run(args: argparse.Namespace) -> int:
    if args.tensorboard:
        tensorboard.import_writer()
    found = report(args.directory)
    written = {"report": found.path}
    if args.tensorboard:
        written["tensorboard"] = tensorboard.write_logs(found)
    for warning in found.warnings:
        log.warning("%s", printable(warning))
    if args.json:
        frames = {"comparisons": found.comparisons, "scores": found.scores}
        lists = {
            k: json.loads(f.to_json(orient="records", double_precision=15))
            for k, f in frames.items()
        }
        paths = {name: str(path.absolute()) for name, path in written.items()}
        counts = found.runs["status"].value_counts().to_dict()
        print_json(lists | paths | {"runs": counts, "warnings": found.warnings})
        return 0
    rows = found.comparisons.to_dict("records")
    for name, group in itertools.groupby(rows, key=lambda row: row["section"]):
        section = list(group)
        lines = (
            [
                f"{c['a_label']} against {c['b_label']}",
                c["metric_label"],
                c["estimate_text"],
                c["verdict"],
            ]
            for c in section
        )
        print_table(name, ["", "measure", "estimate (95%)", "verdict"], lines)
        for c in section:
            if c["explanation"]:
                subject = f"{c['a_label']} against {c['b_label']}, {c['metric_label']}"
                print(printable(f"{subject}: {c['explanation']}"))
    print("", *(f"Wrote {printable(str(path))}" for path in written.values()), sep="\n")
    return 0

"""The whole report: worked out, then written."""

import base64
import collections
import dataclasses
import html
import os
from collections.abc import Sequence
from importlib import resources
from pathlib import Path
from typing import NamedTuple

import jinja2
import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.settings import checked
from jaxatc.core.writing import write_whole
from jaxatc.reports import figures, tables
from jaxatc.reports.caveats import caveats
from jaxatc.reports.plan import read_plan
from jaxatc.reports.records import DATA, OUTPUT, Records, as_csv, read_records
from jaxatc.reports.sections import Section
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.tables import ReportTable
from jaxatc.reports.verdicts import Comparison, comparisons_of

PAGE = "report.html"
MANIFEST = ".written"
MAX_CONTENDERS = 60  # in a section


class Finding(NamedTuple):
    section: Section
    comparisons: list[Comparison]
    caveats: list[str]
    tables: list[ReportTable]
    pictures: dict[str, bytes]


@dataclasses.dataclass(frozen=True)
class Report:
    """What `report` and `compare` return. A notebook shows its page.

    Attributes:
        path: Of the page.
        warnings: What a reader should know before trusting it.
        comparisons: A row for each pair and measure, with its interval and verdict.
        scores: A row for each policy and measure.
        runs: A row for each run, with its settings.
        curves: Each run's test return along the way.
    """

    path: Path
    warnings: list[str]
    comparisons: pd.DataFrame = dataclasses.field(repr=False)
    scores: pd.DataFrame = dataclasses.field(repr=False)
    runs: pd.DataFrame = dataclasses.field(repr=False)
    curves: pd.DataFrame = dataclasses.field(repr=False)

    def _repr_html_(self) -> str:
        content, style = (
            html.escape(self.path.read_text("utf-8")),
            "width:100%;height:900px;border:0",
        )
        return f'<iframe sandbox style="{style}" srcdoc="{content}"></iframe>'


@checked
def report(directory: str | Path) -> Report:
    """Write `report.html` in a directory, with its figures, tables and data in `report/`.

    Args:
        directory: The `--out` of a sweep, or any folder of runs and of earlier reports' data.
            A `plan.toml` there fixes the questions.

    Returns:
        The report. It trains and plays nothing.

    Example:
        >>> import tempfile, jaxatc
        >>> few, out = {"evaluation.scenarios": 4}, tempfile.mkdtemp()
        >>> scores = jaxatc.evaluate("mvp", env="atc-stage2", settings=few).assign(steps=10_000)
        >>> _ = jaxatc.record_run(out, "atc-stage2", "mine", 0, scores, few)
        >>> found = jaxatc.report(out)
        >>> found.path.name, found.runs["arch"].tolist()
        ('report.html', ['mine'])
    """
    root = Path(directory)
    records = read_records(root)
    if not os.access(root, os.W_OK):
        raise InputError(
            f"{root} cannot be written, so it has no room for a report. Copy it first."
        )
    plan, sorter = read_plan(root, records.metrics()), Sorter(records)
    findings = [_find(section) for section in sorter.sections(plan)]
    claims = tables.claims_table([(f.section, f.comparisons) for f in findings])

    _write_files(root / OUTPUT, records, findings, claims)
    source = (resources.files(__package__) / "page.html").read_text("utf-8")
    page = jinja2.Environment(autoescape=True, trim_blocks=True).from_string(source)
    content = page.render(
        title=plan.title or f"Report on {root.resolve().name}",
        text=plan.text,
        runs=len(sorter.runs),
        notes=sorter.notes,
        claims=claims,
        findings=findings,
        machines=_machines(records),
        base64=lambda content: base64.b64encode(content).decode(),
    )
    write_whole(root / PAGE, content.lstrip().encode("utf-8", "replace"))

    settings = pd.DataFrame.from_dict(records.setups, orient="index").filter(like=".")
    runs = (
        sorter.runs.drop(columns=["test", "clock"])
        .dropna(axis="columns", how="all")
        .astype({"seed": int})
    )
    return Report(
        path=root / PAGE,
        warnings=sorter.notes + _each_caveat_once(findings),
        comparisons=_joined(findings, "comparisons"),
        scores=_joined(findings, "scores"),
        runs=runs.join(settings, on="setup"),
        curves=records.table("curves"),
    )


def _find(section: Section) -> Finding:
    if len(section.contenders) > MAX_CONTENDERS and not section.planned:
        raise InputError(
            f"A report sets at most {MAX_CONTENDERS} variants side by side, and these runs have "
            f"{len(section.contenders)}. Report on one architecture's folder at a time."
        )
    comparisons, found, pictures = comparisons_of(section), [], {}
    if section.finished:
        found.append(tables.scores_table(section))
        pictures = figures.draw(section, found[0].numbers)
    if comparisons:
        found.append(tables.comparisons_table(section, comparisons))
    return Finding(section, comparisons, list(caveats(section)), found, pictures)


def _each_caveat_once(findings: Sequence[Finding]) -> list[str]:
    titles = collections.defaultdict(list)
    for finding in findings:
        for caveat in finding.caveats:
            titles[caveat].append(finding.section.title)
    return [
        f"{first}{f' (and {len(rest)} more)' if rest else ''}: {caveat}"
        for caveat, (first, *rest) in titles.items()
    ]


def _joined(findings: Sequence[Finding], kind: str) -> pd.DataFrame:
    parts = [t.numbers for f in findings for t in f.tables if t.name.endswith(kind)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _machines(records: Records) -> list[str]:
    machines = (records.setups[row["setup"]]["machine"] for row in records.rows["runs"])
    return sorted({f"{m['device']['kind']} with JAX {m['packages']['jax']}" for m in machines})


def _write_files(
    folder: Path, records: Records, findings: Sequence[Finding], claims: ReportTable
) -> None:
    """A figure or table that an earlier report wrote, and this one does not, is removed."""
    files = {
        f"figures/{finding.section.name}.{suffix}": content
        for finding in findings
        for suffix, content in finding.pictures.items()
    }
    for table in (*(table for finding in findings for table in finding.tables), claims):
        if not table.text.empty:
            forms = {"csv": as_csv(table.numbers), "tex": table.latex(), "md": table.markdown()}
            files |= {f"tables/{table.name}.{k}": text.encode() for k, text in forms.items()}
    records.write(folder / DATA)
    manifest = folder / MANIFEST
    earlier = manifest.read_text("utf-8", "replace").splitlines() if manifest.exists() else []
    for kind in ("figures", "tables"):
        (folder / kind).mkdir(exist_ok=True)
        for path in (folder / kind).iterdir():
            if (name := f"{kind}/{path.name}") in earlier and name not in files:
                path.unlink()
    for name, content in (files | {MANIFEST: "\n".join(files).encode()}).items():
        write_whole(folder / name, content)

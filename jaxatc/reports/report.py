"""The whole report: worked out, then written."""

import collections
import dataclasses
import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from jaxatc.core.errors import InputError
from jaxatc.core.pages import in_a_frame
from jaxatc.core.settings import checked
from jaxatc.core.writing import write_whole
from jaxatc.reports import tables
from jaxatc.reports.confirmatory import Overview
from jaxatc.reports.drawing import colour_indices
from jaxatc.reports.page import Chapter, render
from jaxatc.reports.plan import read_plan
from jaxatc.reports.records import DATA, OUTPUT, Records, as_csv, read_records
from jaxatc.reports.sections import Section, first_of
from jaxatc.reports.sorting import Sorter
from jaxatc.reports.tables import ReportTable
from jaxatc.reports.verdicts import comparisons_by_name

PAGE = "report.html"
MANIFEST = ".written"
MAX_CONTENDERS = 60  # in a section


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
        # Without a base of its own, a link within the page would load the notebook into the frame.
        page = self.path.read_text("utf-8").replace("<head>", '<head><base href="about:srcdoc">', 1)
        return in_a_frame(page, scripts=False)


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
    sections = [_within_limits(section) for section in sorter.sections(plan)]
    comparisons = comparisons_by_name(sections, plan)
    colours = colour_indices([[c.label for c in section.finished] for section in sections])
    chapters = [Chapter.of(section, comparisons[section.name], colours) for section in sections]
    claims = tables.claims_table([(c.section, c.comparisons) for c in chapters])
    overview = Overview.of(
        [(s, c) for s in sections if s.name in plan.confirmatory for c in comparisons[s.name]]
    )

    _write_files(
        root / OUTPUT,
        records,
        {c.section.name: c.pictures for c in chapters} | {overview.table.name: overview.pictures},
        [*(table for chapter in chapters for table in chapter.tables), claims, overview.table],
    )
    content = render(
        plan.title or f"Report on {root.resolve().name}",
        plan,
        chapters,
        claims,
        overview,
        runs=len(sorter.runs),
        notes=sorter.notes,
        machines=_machines(records),
    )
    write_whole(root / PAGE, content.encode("utf-8", "replace"))

    settings = pd.DataFrame.from_dict(records.setups, orient="index").filter(like=".")
    runs = (
        sorter.runs.drop(columns=["test", "clock"])
        .dropna(axis="columns", how="all")
        .astype({"seed": int})
    )
    return Report(
        path=root / PAGE,
        warnings=sorter.notes + _each_caveat_once(chapters),
        comparisons=_joined(chapters, "comparisons"),
        scores=_joined(chapters, "scores"),
        runs=runs.join(settings, on="setup"),
        curves=records.table("curves"),
    )


def _within_limits(section: Section) -> Section:
    if len(section.contenders) > MAX_CONTENDERS and not section.planned:
        raise InputError(
            f"A report sets at most {MAX_CONTENDERS} variants side by side, and these runs have "
            f"{len(section.contenders)}. Report on one architecture's folder at a time."
        )
    return section


def _each_caveat_once(chapters: Sequence[Chapter]) -> list[str]:
    titles = collections.defaultdict(list)
    for chapter in chapters:
        for caveat in chapter.caveats:
            titles[caveat].append(chapter.section.title)
    return [f"{first_of(where)}: {caveat}" for caveat, where in titles.items()]


def _joined(chapters: Sequence[Chapter], kind: str) -> pd.DataFrame:
    parts = [t.numbers for c in chapters for t in c.tables if t.name.endswith(kind)]
    return pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()


def _machines(records: Records) -> list[str]:
    machines = (records.setups[row["setup"]]["machine"] for row in records.rows["runs"])
    return sorted({f"{_device(**m['device'])} with JAX {m['packages']['jax']}" for m in machines})


def _device(kind: str, generation: str = "", **_: str) -> str:
    return f"{kind} ({generation})" if generation else kind


def _write_files(
    folder: Path, records: Records, pictures: dict[str, dict[str, bytes]], found: list[ReportTable]
) -> None:
    """A figure or table that an earlier report wrote, and this one does not, is removed."""
    files = {
        f"figures/{name}.{suffix}": content
        for name, forms in pictures.items()
        for suffix, content in forms.items()
    }
    for table in found:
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

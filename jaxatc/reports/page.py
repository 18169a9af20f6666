"""The page: findings first, then the evidence for each."""

import base64
import collections
from collections.abc import Sequence
from importlib import resources
from typing import NamedTuple

import jinja2

from jaxatc.problem.metrics import counted
from jaxatc.reports import figures, glossary, tables
from jaxatc.reports.caveats import caveats
from jaxatc.reports.confirmatory import Overview
from jaxatc.reports.findings import Finding, findings, no_verdict
from jaxatc.reports.plan import Plan
from jaxatc.reports.sections import Section
from jaxatc.reports.tables import ReportTable
from jaxatc.reports.verdicts import ENOUGH_SEEDS, Comparison, judged_claims
from jaxatc.tables.cells import printable


class Chapter(NamedTuple):
    """All that is worked out for a section."""

    section: Section
    comparisons: list[Comparison]
    caveats: list[str]
    findings: list[Finding]
    tables: list[ReportTable]
    pictures: dict[str, bytes]

    @classmethod
    def of(
        cls, section: Section, comparisons: list[Comparison], colours: dict[str, int]
    ) -> "Chapter":
        scores = tables.scores_table(section)
        found, pictures = [], {}
        if section.finished:
            found.append(scores)
            pictures = figures.draw(section, scores.numbers, colours)
        if comparisons:
            found.append(tables.comparisons_table(section, comparisons))
        words = findings(section, comparisons, scores.numbers)
        warnings = list(caveats(section, comparisons))
        return cls(section, comparisons, warnings, words, found, pictures)

    @property
    def no_verdict(self) -> str:
        return no_verdict(self.section, self.comparisons)

    @property
    def coverage(self) -> str:
        """What the intervals of its differences resample, if it has any."""
        wide = {c.covers_scenarios for c in self.comparisons if not c.is_speedup}
        if True not in wide:
            return "The intervals resample seeds, and not the test scenarios." if wide else ""
        which = "The" if all(wide) else "Where both sides stored their groups of scenarios, the"
        return f"{which} intervals of final scores resample the test scenarios as well as seeds."

    @property
    def claims(self) -> list[tuple[str, str]]:
        judged = judged_claims(self.section, self.comparisons)
        return [(claim.text, comparison.judge(claim)) for claim, comparison in judged]

    @property
    def caveats_of_verdicts(self) -> list[str]:
        return list(caveats(self.section, self.comparisons, only_compared=bool(self.comparisons)))


def render(
    title: str,
    plan: Plan,
    chapters: Sequence[Chapter],
    claims: ReportTable,
    overview: Overview,
    *,
    runs: int,
    notes: Sequence[str],
    machines: Sequence[str],
) -> str:
    asked = [chapter for chapter in chapters if chapter.section.seeks_verdicts]
    templates = jinja2.Environment(autoescape=True, trim_blocks=True)
    templates.filters |= {"printable": printable, "counted": counted}
    page = templates.from_string((resources.files(__package__) / "page.html").read_text("utf-8"))
    return page.render(
        title=title,
        plan=plan,
        runs=runs,
        notes=notes,
        claims=claims,
        overview=overview,
        asked=asked,
        others=[chapter for chapter in chapters if not chapter.section.seeks_verdicts],
        outcomes=collections.Counter(c.outcome for each in asked for c in each.comparisons),
        glossary=glossary.glossary([each.section for each in asked or chapters], plan.glossary),
        environment=lambda section: glossary.environment(section, plan.glossary),
        enough_seeds=ENOUGH_SEEDS,
        machines=machines,
        base64=lambda content: base64.b64encode(content).decode(),
    ).lstrip()

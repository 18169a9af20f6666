"""A section's tables: as numbers for programs, and as text for people."""

import html
import re
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jaxatc.reports.estimates import estimate, interquartile_mean, with_scenarios
from jaxatc.reports.explanations import explanation
from jaxatc.reports.sections import Contender, Section
from jaxatc.reports.verdicts import Comparison, judged_claims, with_interval
from jaxatc.tables.cells import printable

LATE_GAIN = "last_third_gain"
# Heading and format of the measures that are not final metrics.
COSTS = {
    LATE_GAIN: ("Gain in the last third", 1.0, "z.2f"),
    "steps_to_threshold": ("Thousand decisions to threshold", 1e-3, ",.0f"),
    "train_s_to_threshold": ("Seconds to threshold", 1.0, ".1f"),
    "steps_per_s": ("Thousand decisions a second", 1e-3, ".0f"),
}
LATEX_ESCAPES = {c: f"\\{c}" for c in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break it would open an argument
    "*": "{*}",
    "\N{MULTIPLICATION SIGN}": r"$\times$",
}

Row = dict[str, Any]


class ReportTable(NamedTuple):
    name: str
    numbers: pd.DataFrame
    text: pd.DataFrame
    outcomes: Sequence[str] = ()  # of its rows, if they are comparisons

    def cells(self) -> list[list[str]]:
        """The headings, then each row."""
        rows = [self.text.columns, *self.text.fillna("").to_numpy()]
        return [[printable(str(cell)) for cell in row] for row in rows]

    def markdown(self) -> str:
        def escaped(cell: str) -> str:
            return re.sub(r"([\\|*`\[\]])", r"\\\1", html.escape(cell, quote=False))

        lines = [f"| {' | '.join(map(escaped, row))} |\n" for row in self.cells()]
        return "".join([lines[0], "|---" * self.text.shape[1] + "|\n", *lines[1:]])

    def latex(self) -> str:
        """Needs the booktabs package."""
        escapes = str.maketrans(LATEX_ESCAPES)
        head, *body = (" & ".join(c.translate(escapes) for c in r) + r" \\" for r in self.cells())
        start = rf"\begin{{tabular}}{{{'l' * self.text.shape[1]}}}"
        lines = [start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join(lines) + "\n"


def score_rows(section: Section) -> Iterator[Row]:
    """A row for each policy and measure."""
    where = {"section": section.name, "env": section.env}
    for _, baseline in section.baselines.iterrows():
        for metric in section.measured:
            if pd.notna(value := baseline[metric]):
                yield where | {"policy": baseline["policy"], "metric": metric, "estimate": value}
    for contender in section.finished:
        named = where | {"policy": contender.label, "seeds": contender.seeds}
        yield from (named | row for row in _measures(section, contender))


def _measures(section: Section, contender: Contender) -> Iterator[Row]:
    def row(metric: str, statistic: Any, values: pd.Series, *bounds: float) -> Row:
        found = estimate(statistic, values.to_numpy())
        groups = contender.by_group(metric, values.index) if metric in section.measured else None
        if groups is not None:
            found = with_scenarios(found, statistic, [(values.to_numpy(), groups)])
        low, high = np.clip(found.interval(), *(bounds or (0, np.inf)))
        return {"metric": metric, "estimate": found.value, "low": low, "high": high}

    for name in section.measured:
        if (scores := section.scores(contender, name)).size:
            yield row(name, interquartile_mean, scores, *section.metrics[name].bounds)
    if (gains := contender.late_gains()).size:
        yield row(LATE_GAIN, interquartile_mean, gains, -np.inf, np.inf)
    if section.threshold is not None:
        arrivals, mean = contender.arrivals(section.threshold), partial(np.mean, axis=-1)
        decisions = arrivals.clip(upper=contender.budget)
        reached = {"reached": int(np.isfinite(arrivals).sum()), "seeds": len(arrivals)}
        yield row("steps_to_threshold", mean, decisions, 0, contender.budget) | reached
        yield row("train_s_to_threshold", mean, contender.seconds(decisions))
    if (speeds := (contender.done["steps"] / contender.done["train_s"]).dropna()).size:
        yield row("steps_per_s", interquartile_mean, speeds)


def scores_table(section: Section) -> ReportTable:
    columns = ["section", "env", "policy", "seeds", "metric", "estimate", "low", "high", "reached"]
    numbers = pd.DataFrame(score_rows(section), columns=columns)
    lines: dict[tuple[str, bool], Row] = {}
    for row in numbers.to_dict("records"):
        trained = pd.notna(row["seeds"])
        start = {"Policy": row["policy"], "Seeds": f"{row['seeds']:.0f}" if trained else ""}
        line, metric = (
            lines.setdefault((row["policy"], trained), start),
            section.metrics.get(row["metric"]),
        )
        heading, scale, spec = (
            (metric.label, 1.0, f"z.{metric.decimals}f") if metric else COSTS[row["metric"]]
        )
        if pd.notna(row["reached"]):
            line["Reach the threshold"] = f"{row['reached']:.0f} of {row['seeds']:.0f}"
        value, low, high = (scale * row[name] for name in ("estimate", "low", "high"))
        # Intervals on every column would bury the ones that are compared.
        shown = row["metric"] in (*section.compared, "steps_to_threshold", LATE_GAIN)
        line[heading] = with_interval(value, low if shown else np.nan, high, spec)
    return ReportTable(f"{section.name}-scores", numbers, pd.DataFrame(lines.values()))


def comparison_row(section: Section, comparison: Comparison) -> Row:
    """As in the JSON of `jaxatc report`."""
    a, b = comparison.a, comparison.b
    shared = {k: v for k, v in (b.varied | a.varied).items() if b.varied.get(k, v) == v}
    return {
        "section": section.name,
        "env": section.env,
        "a": a.arch,
        "b": b.arch,
        "settings": section.varied | shared,
        "a_label": a.label,
        "b_label": b.label,
        "a_settings": a.varied,
        "b_settings": b.varied,
        "metric": comparison.metric,
        "metric_label": comparison.described.label,
        "seeds": min(comparison.seeds),
        **dict(zip(("estimate", "low", "high"), comparison.figures, strict=True)),
        "covers_scenarios": comparison.covers_scenarios,
        "margin": comparison.margin,
        "threshold": section.threshold if comparison.is_speedup else None,
        **dict(zip(("a_censored", "b_censored"), comparison.censored, strict=True)),
        **dict(
            zip(("single_seed_low", "single_seed_high"), comparison.single_seed_range, strict=True)
        ),
        "probability_of_improvement": comparison.probability_of_improvement,
        "p_differs": comparison.p_differs,
        "p_equal": comparison.p_equal,
        "estimate_text": comparison.estimate_text,
        "verdict": comparison.verdict,
        "sentence": comparison.sentence(),
        "explanation": explanation(comparison),
    }


def comparison_text(c: Comparison) -> Row:
    return {
        "A against B": f"{c.a.label} against {c.b.label}",
        "Measure": c.described.label,
        "Estimate": c.estimate_text,
        "P(A better)": with_interval(c.probability_of_improvement, np.nan, np.nan, ".2f"),
        "Holm p": "< 0.001" if c.p_differs < 0.001 else f"{c.p_differs:.3f}",
        "Verdict": c.verdict,
    }


def comparisons_table(section: Section, comparisons: Sequence[Comparison]) -> ReportTable:
    text = list(map(comparison_text, comparisons))
    numbers = pd.DataFrame(comparison_row(section, c) for c in comparisons)
    outcomes = [c.outcome for c in comparisons]
    return ReportTable(f"{section.name}-comparisons", numbers, pd.DataFrame(text), outcomes)


def claims_table(sections: Sequence[tuple[Section, Sequence[Comparison]]]) -> ReportTable:
    numbers, text, outcomes = [], [], []
    for section, comparisons in sections:
        for claim, c in judged_claims(section, comparisons):
            row = comparison_row(section, c)
            numbers.append({"claim": claim.text, **row, "judgement": c.judge(claim)})
            outcomes.append(c.outcome)
            text.append(
                {
                    "Claim": claim.text,
                    "A and B": f"{c.a.label} and {c.b.label}",
                    "Scores": levels_text(section, c),
                    "Estimate": c.estimate_text,
                    "Verdict": c.verdict,
                    "The claim is": c.judge(claim),
                }
            )
    return ReportTable("claims", pd.DataFrame(numbers), pd.DataFrame(text), outcomes)


def levels_text(section: Section, c: Comparison) -> str:
    if c.is_speedup:
        return "single seeds: {:.1f} to {:.1f}\N{MULTIPLICATION SIGN}".format(*c.single_seed_range)
    scores = (section.scores(contender, c.metric).to_numpy() for contender in (c.a, c.b))
    return " and ".join(
        f"{interquartile_mean(s):z.{section.metrics[c.metric].decimals}f}" for s in scores
    )

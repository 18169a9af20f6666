"""Whatever a reader should know before trusting a section."""

import collections
from collections.abc import Iterator, Sequence

import pandas as pd

from jaxatc.reports.sections import Contender, Section, differing
from jaxatc.reports.verdicts import DIFFERS, ENOUGH_SEEDS, Comparison
from jaxatc.runs.directory import OUTSIDE

PARAMETERS_AGREE_WITHIN = 1.1
FATES = {
    "failed": "failed, counted as the worst result and as never reaching the threshold",
    "unfinished": "unfinished, and left out",
    "damaged": "damaged, and left out",
}


def caveats(
    section: Section, comparisons: Sequence[Comparison], *, only_compared: bool = False
) -> Iterator[str]:
    yield from of_runs(section, only_compared=only_compared)
    if section.baselines.empty and any(contender.curves for contender in section.finished):
        yield "No baseline is stored for these scenarios. Repeat the sweep's command to add them."
    if not section.seeks_verdicts:
        return
    few = [f"{c.label} has {c.seeds}" for c in section.finished if c.seeds < ENOUGH_SEEDS]
    if few:
        yield f"Too few seeds: a verdict needs {ENOUGH_SEEDS}, and {', '.join(few)}."
    if absent := [name for name in section.criteria.metrics or () if name not in section.compared]:
        yield f"These runs cannot be compared on {', '.join(absent)}."
    if section.planned and len(section.contenders) > 1 and not section.pairs:
        yield "Nothing is compared: the question's `compare` names no pair that has runs."
    yield from _of_pairs(section)
    # A plan chooses its own controls, and would repeat this under each question.
    if not section.planned and any(map(_may_come_from_scale, comparisons)):
        yield (
            "Attention's lead over the plain mean can come from the scale of what is pooled "
            "alone, so compare them with network.pool_norm=layer too."
        )


def of_runs(section: Section, *, only_compared: bool = False) -> Iterator[str]:
    for label, contender in section.contenders.items():
        if only_compared and not any(label in pair for pair in section.pairs):
            continue
        yield from (f"{label}: {text}" for text in _of_contender(section, contender))
    if section.tested_on_training_scenarios:
        yield "The runs are tested on the scenarios that they trained on. Evaluate them on others."


def _of_contender(section: Section, contender: Contender) -> Iterator[str]:
    for status, runs in contender.runs[contender.runs["status"] != "done"].groupby("status"):
        fate = FATES.get(str(status), f"{status}, and left out")
        causes = [f" The first: {cause}" for cause in runs["cause"].dropna() if cause]
        yield f"{len(runs)} of {len(contender.runs)} runs {fate}.{''.join(causes[:1])}"
    gaps = contender.done[section.measured].isna().sum().to_dict()
    if section.threshold is not None:
        gaps["a curve"] = len(contender.done) - len(contender.curves)
    for name, count in gaps.items():
        if count:
            yield f"{name} is missing for {count} of {len(contender.done)} finished runs."
    for figure, fate in section.problem.doubtful_figures.items():
        if count := contender.done[figure].sum():
            played = contender.done[section.problem.stored_figures[0]].sum()
            yield f"{count:,.0f} of {played:,.0f} test episodes {fate}."
    if contender.arch in section.problem.caveats:
        yield section.problem.caveats[contender.arch]
    if contender.setup.get(OUTSIDE):
        yield "trained by another program, whose scores are taken as given."
    if contender.setup["extended_from"]:
        yield f"extended from a budget of {contender.setup['extended_from'][0]:,} decisions."


def _of_pairs(section: Section) -> Iterator[str]:
    paired = {label: section.contenders[label] for pair in section.pairs for label in pair}
    alone = [label for label, c in section.contenders.items() if label not in paired]
    if alone and len(section.contenders) > 1 and not section.planned:
        yield f"Nothing at equal settings can be set against {', '.join(alone)}."
    swept = {key for contender in paired.values() for key in contender.varied}
    for key in differing(contender.setup for contender in paired.values()):
        holders = collections.defaultdict(list)
        for label, contender in paired.items():
            if key in contender.setup:
                holders[str(contender.setup[key])].append(label)
        if key not in swept and len(holders) > 1 and not key.startswith(("arch.", "arch_")):
            values = (f"{value} for {' and '.join(labels)}" for value, labels in holders.items())
            yield f"Settings differ: {key} is {', '.join(values)}."
    sizes = pd.Series({label: c.done["parameters"].max() for label, c in paired.items()}).dropna()
    if len(sizes) and sizes.max() > PARAMETERS_AGREE_WITHIN * sizes.min():
        yield (
            f"Sizes differ by more than 10%: {sizes.idxmax()} has {sizes.max():,.0f} parameters, "
            f"and {sizes.idxmin()} has {sizes.min():,.0f}."
        )


def _may_come_from_scale(comparison: Comparison) -> bool:
    ahead, behind = comparison.ranked
    return (
        comparison.outcome == DIFFERS
        and ahead.arch in ("gat", "gatv2")
        and behind.arch == "deepsets"
        and behind.setup.get("network.pool_norm") != "layer"
    )

"""What a section shows, in a few sentences for each measure. They only restate its verdicts."""

import collections
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import pandas as pd

from jaxatc.reports.metrics import DECISIONS, LEARNING, SECONDS
from jaxatc.reports.sections import Section
from jaxatc.reports.verdicts import (
    DIFFERS,
    EQUAL,
    FEW_SEEDS,
    INCONCLUSIVE,
    TIMES,
    Comparison,
    with_interval,
)

MOST_PAIRS, MOST_SCORES = 10, 8  # told one by one; the tables hold the rest
# The score that each speed-up compares, and its unit.
DURATIONS = {
    DECISIONS: ("steps_to_threshold", "decisions"),
    SECONDS: ("train_s_to_threshold", "seconds"),
}


class Sentence(NamedTuple):
    outcome: str
    lead: str
    rest: str = ""


class Finding(NamedTuple):
    """On one measure. `levels` gives the scores themselves, and judges nothing."""

    measure: str
    sentences: list[Sentence]
    levels: str


def no_verdict(section: Section, comparisons: Sequence[Comparison]) -> str:
    """Why the whole section has none, which is then said once instead of for each measure."""
    if not comparisons:
        if not section.finished:
            return "No run has finished, so there is nothing to show."
        if len(section.finished) == 1:
            return f"Only {_name(section.finished[0].label)} has scores, so no verdict is given."
        return "No pair is compared, so there is no verdict."
    if all(c.obstacle == FEW_SEEDS for c in comparisons):
        return "There are too few seeds to say which is better. Any gap here may be luck."
    return ""


def findings(
    section: Section, comparisons: Sequence[Comparison], scores: pd.DataFrame
) -> list[Finding]:
    """`scores` holds the numbers of the section's table."""
    judged = [] if no_verdict(section, comparisons) else comparisons
    found = [
        Finding(
            LEARNING.get(metric, section.metrics[metric].label),
            list(_sentences([c for c in judged if c.metric == metric])),
            (_durations if metric in DURATIONS else _levels)(section, metric, scores),
        )
        for metric in section.compared or section.measured
    ]
    return [finding for finding in found if finding.sentences or finding.levels]


def _sentences(comparisons: Sequence[Comparison]) -> Iterator[Sentence]:
    """Differences come first, then equalities, then what is left open."""
    of = _grouped(comparisons, lambda c: c.outcome)
    if len(comparisons) > MOST_PAIRS:
        yield from _tally(of)
        return
    yield from map(_difference, _grouped(of[DIFFERS], lambda c: c.ranked[1].label).values())
    if equal := of[EQUAL]:
        pairs = _pairs(equal, "equals", "equal")
        yield Sentence(
            EQUAL, pairs, f",{' each' * bool(equal[1:])} to within {equal[0].margin_text}."
        )
    for obstacle, group in _grouped(of[INCONCLUSIVE], lambda c: c.obstacle).items():
        reason = f" ({obstacle})" if obstacle else ""
        is_all = len(group) == len(comparisons) > 2
        pairs = f"all {len(group)} pairs" if is_all else _pairs(group, "against", "against")
        yield Sentence(INCONCLUSIVE, "", f"Inconclusive{reason}: {pairs}.")


def _tally(of: Mapping[str, Sequence[Comparison]]) -> Iterator[Sentence]:
    """Too many pairs to name are counted, and the widest gap stands for them."""
    words = {DIFFERS: "a difference", EQUAL: "equality", INCONCLUSIVE: "no verdict"}
    counts = _listed(f"{len(of[key])} with {word}" for key, word in words.items() if of[key])
    margin = f" Equal means within {of[EQUAL][0].margin_text}." if of[EQUAL] else ""
    yield Sentence(DIFFERS, f"Of {sum(map(len, of.values()))} pairs: {counts}.", margin)
    if of[DIFFERS]:
        widest = _difference([max(of[DIFFERS], key=lambda c: abs(c.found.value))])
        yield Sentence(DIFFERS, "", f"At the widest, {widest.lead}{widest.rest}")


def _difference(group: Sequence[Comparison]) -> Sentence:
    """Of comparisons that one contender lost."""
    first, several = group[0], len(group) > 1
    winners, loser = _listed(_name(c.ranked[0].label) for c in group), _name(first.ranked[1].label)
    gaps = _listed(map(_gap, group))
    if first.is_speedup:
        lead = f"{winners} {'learn' if several else 'learns'} faster than {loser}"
        return Sentence(DIFFERS, lead, f": {gaps}.")
    lead = f"{winners} {'are' if several else 'is'} better than {loser}"
    direction = "higher" if first.described.higher_is_better else "lower"
    return Sentence(DIFFERS, lead, f": {direction} by {gaps}.")


def _gap(c: Comparison) -> str:
    """From the winner's side, so that it is positive, or a factor above 1."""
    value, low, high = c.figures
    spec, a_wins = f".{c.described.decimals}f", c.ranked[0] is c.a
    if not c.is_speedup:
        return with_interval(*((value, low, high) if value > 0 else (-value, -high, -low)), spec)
    figures = (value, low, high) if a_wins else (1 / value, 1 / high, 1 / low)
    text = with_interval(*figures, spec, f"{TIMES} as fast")
    winner_is_late, loser_is_late = c.late if a_wins else c.late[::-1]
    if winner_is_late and loser_is_late:
        return f"{text} within this budget, in which runs of both missed the threshold"
    return f"{'at least ' * loser_is_late}{'at most ' * winner_is_late}{text}"


def _pairs(comparisons: Sequence[Comparison], singular: str, plural: str) -> str:
    phrases = [
        f"{_listed(_name(c.a.label) for c in group)} {plural if group[1:] else singular} {_name(b)}"
        for b, group in _grouped(comparisons, lambda c: c.b.label).items()
    ]
    return "; ".join(phrases)


def _levels(section: Section, metric: str, scores: pd.DataFrame) -> str:
    described = section.metrics[metric]
    rows = scores[scores["metric"] == metric].sort_values(
        "estimate", ascending=not described.higher_is_better, kind="stable"
    )
    spec, trained = f"z.{described.decimals}f", rows["seeds"].notna()
    ours, theirs = (
        {row["policy"]: f"{row['estimate']:{spec}}" for row in part.to_dict("records")}
        for part in (rows[trained], rows[~trained])
    )
    if not ours:
        return ""
    baselines = f" Of the baselines, {_each('scores', theirs)}." if theirs else ""
    return f"{_each('scores', ours)}.{baselines}"


def _durations(section: Section, metric: str, scores: pd.DataFrame) -> str:
    """A run that never got there counts as the budget, so a mean with one is only a bound."""
    score, unit = DURATIONS[metric]
    counts = scores.dropna(subset="reached").set_index("policy")
    rows = scores[scores["metric"] == score].dropna(subset="estimate").sort_values("estimate")
    if rows.empty:
        return ""
    if not counts["reached"].any():
        return f"No run reaches {section.threshold_text}."
    if not rows["estimate"].any():
        return f"Every run has {section.threshold_text} or better before any training."
    times: dict[str, str] = {}
    for row in rows.to_dict("records"):
        reached, seeds = counts.loc[[row["policy"]], ["reached", "seeds"]].iloc[0]
        rounded = float(f"{row['estimate']:.3g}")
        time = f"{rounded:,.12g}" + ("" if times else f" {unit}")
        missed = f"over {time} ({reached:.0f} of {seeds:.0f} runs got there)"
        times[row["policy"]] = time if reached == seeds else missed
    return f"To reach {section.threshold_text}, {_each('takes', times)}."


def _each(verb: str, values: Mapping[str, str]) -> str:
    """Such as "gat scores 3, gcn 2 and mlp 1"."""
    told = [
        f"{_name(label)} {'' if index else f'{verb} '}{value}"
        for index, (label, value) in enumerate(values.items())
    ]
    if len(told) > MOST_SCORES:
        return f"{_listed(told[:3])}, the best three of {len(told)}"
    return _listed(told)


def _grouped(
    comparisons: Iterable[Comparison], key: Callable[[Comparison], str]
) -> dict[str, list[Comparison]]:
    groups = collections.defaultdict(list)
    for comparison in comparisons:
        groups[key(comparison)].append(comparison)
    return groups


def _name(label: str) -> str:
    """Quoted where its spaces or commas would blur a list."""
    return f"“{label}”" if " " in label or "," in label else label


def _listed(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last

"""What the names on the page mean: as the plan says, or else as the problem does."""

import collections
from collections.abc import Iterator, Mapping, Sequence

from jaxatc.problem.metrics import counted
from jaxatc.reports.sections import Section, first_of
from jaxatc.runs.directory import OUTSIDE

ARCHITECTURES = {
    "deepsets": "The mean over the neighbours.",
    "deepsets-sum": "The sum over the neighbours.",
    "deepsets-max": "The maximum over the neighbours.",
    "gat": "Learned attention over the neighbours.",
    "gatv2": "A more flexible attention than that of gat.",
    "gcn": "A graph convolution, which weighs all neighbours alike.",
    "transformer": "An actor and its neighbours all attend to each other.",
    "flatten": "The first five neighbours in order, without pooling.",
    "mlp": "A plain network on the whole observation.",
}
LEARNING = (
    "How soon a run's curve reaches the threshold and stays there: in decisions of its actors, "
    "and in seconds of training."
)

Entry = tuple[str, str]  # a name and its meaning


def environment(section: Section, own: Mapping[str, str]) -> str:
    """What the runs were scored on."""
    meaning = own.get(section.env) or section.problem.describe(section.env, section.setup)
    scenarios = f"{counted(section.scenarios, 'scenario')} of " if section.scenarios else ""
    return f"Scored on {scenarios}{section.env}. {meaning}"


def glossary(sections: Sequence[Section], own: Mapping[str, str]) -> dict[str, list[Entry]]:
    """By heading. A name that means several things says where it means each."""
    titles: dict[str, dict[Entry, list[str]]] = {}
    compared = {name for section in sections for name in section.compared}
    for section in (section for section in sections if section.finished):
        for heading, name, meaning in _entries(section, own, compared):
            titles.setdefault(heading, {}).setdefault((name, meaning), []).append(section.title)
    found = {}
    for heading, entries in titles.items():
        uses = collections.Counter(name for name, _ in entries)
        found[heading] = [
            (name, meaning if uses[name] == 1 else f"In {first_of(where)}: {meaning}")
            for (name, meaning), where in entries.items()
        ]
    return found


def _entries(
    section: Section, own: Mapping[str, str], compared: set[str]
) -> Iterator[tuple[str, str, str]]:
    meanings = {**section.problem.meanings(section.setup), **own}
    for name in section.measured:
        metric = section.metrics[name]
        if name in meanings or name in compared:
            meaning = meanings.get(name, "The mean of a total that the environment counts.")
            if name in compared:
                meaning += f" {'Higher' if metric.higher_is_better else 'Lower'} is better."
            yield "Measures", metric.label, meaning
    if section.threshold is not None:
        yield "Measures", "Learning", LEARNING
    for name in section.baselines["policy"]:
        if name in meanings:
            yield "Baselines", name, meanings[name]
    for contender in section.finished:
        built_in = not (contender.setup.get("arch_sha256") or contender.setup.get(OUTSIDE))
        known = (ARCHITECTURES if built_in else {}) | dict(own)
        for name in dict.fromkeys([contender.arch, *{contender.label} & own.keys()]):
            if name in known:
                yield "Networks", name, known[name]

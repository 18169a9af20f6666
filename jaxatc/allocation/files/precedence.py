"""Tasks and agents by name or index, and which tasks come after which."""

import collections
import difflib
import graphlib
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from jaxtyping import Bool

from jaxatc.allocation.files.entries import TASK, Entry, describe, shown
from jaxatc.core.errors import InputError

SEPARATORS = (r"[;\n]", r"\|", ",", r"[;|,]", r"[\s;|,]")  # the likeliest first
WRAPPING = " \t\r[](){}'\""
WHOLE_NUMBER = re.compile(r"([0-9]{1,9})(?:\.0+)?")
MOST_NAMED = 12


class Names:
    """Text is a name if one fits. An index counts from 0."""

    def __init__(self, kind: str, names: Sequence[str]) -> None:
        self.kind, self.count = kind, len(names)
        self.owners: dict[str, list[int]] = collections.defaultdict(list)
        for index, name in enumerate(names):
            self.owners[name or f"{kind} {index}"].append(index)
        # Among names such as 1, 2 and 3, any other number is a mistake and not an index.
        self.numbered = any(map(WHOLE_NUMBER.fullmatch, self.owners))

    def find(self, reference: Any) -> list[int]:
        """All that it could mean."""
        if isinstance(reference, str):
            bare = reference.strip(WRAPPING)
            digits = found[1] if (found := WHOLE_NUMBER.fullmatch(bare)) else ""
            for name in (reference, reference.strip(), bare, digits):
                if name in self.owners:
                    return self.owners[name]
            reference = int(digits) if digits and not self.numbered else None
        is_index = type(reference) in (int, float) and reference in range(self.count)
        return [int(reference)] if is_index else []

    def index(self, subject: str, reference: Any, numbers_are_names: bool = False) -> int:
        named = self.owners.get(str(reference)) if numbers_are_names else None
        if named and type(reference) is int and named != [reference]:
            raise InputError(
                f"{subject} {reference}, which is a name and may be an index. "
                f'Write the name as "{reference}".'
            )
        found, start = self.find(reference), f"{subject} {shown(reference)}"
        if len(found) > 1:
            raise InputError(f"{start}, the name of {len(found)} {self.kind}s. Rename one.")
        if not found:
            close = difflib.get_close_matches(str(reference)[:100], self.owners, 1)
            guess = f" Did you mean {shown(close[0])}?" if close else ""
            by_name = self.numbered and isinstance(reference, str)
            advice = "Give a name" + f", or an index from 0 to {self.count - 1}" * (not by_name)
            raise InputError(f"{start}, which is no {self.kind}.{guess} {advice}.")
        return found[0]

    def split(self, text: str) -> list[str]:
        """A name may hold a separator, so the split that leaves the fewest unknown parts wins."""
        if self.find(text):
            return [text]
        splits = [
            [part.strip() for part in re.split(separator, text) if part.strip(WRAPPING)]
            for separator in SEPARATORS
        ]

        def unknown_share(parts: list[str]) -> float:
            return sum(not self.find(part) for part in parts) / max(len(parts), 1)

        return min(splits, key=unknown_share)


def links(where: str, tasks: Sequence[Entry]) -> Bool[np.ndarray, "tasks tasks"]:
    """[task, one that it comes after]. An unknown name or a cycle is refused."""
    names, after = Names(TASK.kind, [task.name for task in tasks]), np.zeros([len(tasks)] * 2, bool)
    for index, task in enumerate(tasks):
        subject = f"{describe(where, TASK, index, task)} is after"
        given = task.constraints.get("after", [])
        given = names.split(given) if isinstance(given, str) else given
        for reference in given if isinstance(given, list) else [given]:
            after[index, names.index(subject, reference, task.numbers_are_names)] = True
    try:
        in_order(after)
    except graphlib.CycleError as error:
        cycle = [shown(tasks[i].name) if tasks[i].name else f"task {i}" for i in error.args[1]]
        if len(cycle) > MOST_NAMED:
            cycle[MOST_NAMED - 2 : -1] = [f"{len(cycle) - MOST_NAMED + 1} more"]
        raise InputError(
            f"{where}: `after` has a cycle: {' before '.join(cycle)}. Remove one of its links."
        ) from None
    return after


def in_order(after: Bool[np.ndarray, "tasks tasks"]) -> list[int]:
    """Each task after those that it must follow. Raises `graphlib.CycleError`."""
    earlier = {task: np.flatnonzero(row).tolist() for task, row in enumerate(after)}
    return list(graphlib.TopologicalSorter(earlier).static_order())

"""What figures and their panels share."""

import collections
import io
import itertools
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from jaxatc.tables.cells import printable

# Okabe and Ito's, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#333333", "#56B4E9", "#E69F00", "#882255")
STYLE: dict[Any, Any] = {"text.parse_math": False, "font.size": 9, "pdf.fonttype": 42}


def pictures_of(draw: Callable[[], Figure]) -> dict[str, bytes]:
    """The figure in each format, by its suffix."""
    with matplotlib.rc_context(STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # users' names come in any script
        figure, files = draw(), {}
        for suffix, metadata in {"png": {"Software": None}, "pdf": {"CreationDate": None}}.items():
            figure.savefig(content := io.BytesIO(), format=suffix, dpi=110, metadata=metadata)
            files[suffix] = content.getvalue()
            figure.set_layout_engine("none")  # the first format's layout serves the next
        return files


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def colour_indices(figures: Sequence[Sequence[str]]) -> dict[str, int]:
    """One for each label in all the figures. Labels that never meet may share it."""
    counts = collections.Counter(itertools.chain(*figures))
    chosen: dict[str, int] = {}
    for label, _ in counts.most_common():
        taken = {chosen.get(other) for labels in figures if label in labels for other in labels}
        chosen[label] = next(index for index in itertools.count() if index not in taken)
    return chosen


def shortened(text: str, most: int) -> str:
    """Cuts the middle: a label ends in a setting's value, which a cut would make another."""
    text, head = printable(text), most // 2
    if len(text) <= most:
        return text
    return text[:head] + "\N{HORIZONTAL ELLIPSIS}" + text[head + 1 - most :]

"""What the panels of a figure share."""

from jaxatc.tables.cells import printable

# Okabe and Ito's, which stay apart under colour blindness.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#333333", "#56B4E9", "#E69F00", "#882255")


def colour(index: int) -> str:
    return COLOURS[index % len(COLOURS)]


def shortened(text: str, most: int) -> str:
    """Cuts the middle: a label ends in a setting's value, which a cut would make another."""
    text, head = printable(text), most // 2
    if len(text) <= most:
        return text
    return text[:head] + "\N{HORIZONTAL ELLIPSIS}" + text[head + 1 - most :]

"""Columns of text to numbers. A cell that cannot be read becomes NaN."""

import pandas as pd

BLANKS = ("", "-", "--", "?", "na", "n/a", "#n/a", "<na>", "nan", "nat", "none", "null", "\\n")
DECIMAL_SAMPLE_ROWS = 1000


def is_blank(cells: pd.Series) -> pd.Series:
    """Whether a cell is one of the ways to write "no value". Not for names: NA is a name."""
    return cells.str.lower().isin(BLANKS)


def decimal_mark(cells: pd.DataFrame) -> str:
    """The mark of most numbers that leave no doubt: 47,25 counts, and 38,000 does not."""
    sample = pd.Series(cells.head(DECIMAL_SAMPLE_ROWS).to_numpy().ravel())
    marks = sample.str.extract(r"^-?\d+([.,])(?:\d{1,2}|\d{4,})$")[0]
    if marks.isna().all():
        marks = sample.str.extract(r"^-?\d+([.,])\d+$")[0]
    return "," if (marks == ",").sum() > (marks == ".").sum() else "."


def to_numbers(cells: pd.Series, decimal: str) -> pd.Series:
    numbers = pd.to_numeric(cells, errors="coerce").astype(float)
    # Most files are plain, and only their other cells need the slow path.
    unusual = (numbers.isna() & (cells != "")) | (decimal == ",")
    text = cells[unusual].str.normalize("NFKC").str.replace("\N{MINUS SIGN}", "-")
    grouping = "[.'\u2019\\s]" if decimal == "," else "[,'\u2019\\s]"
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:{grouping}\d{{3}})+(?:[{decimal}]\d*)?")
    text[grouped] = text[grouped].str.replace(grouping, "", regex=True)
    numbers[unusual] = pd.to_numeric(text.str.replace(decimal, "."), errors="coerce")
    return numbers


def as_text(cell: object) -> object:
    """A cell to write, which a spreadsheet will not run as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def printable(text: str) -> str:
    """A user's text to draw, with a question mark for each control character."""
    return "".join(character if character.isprintable() else "?" for character in text)

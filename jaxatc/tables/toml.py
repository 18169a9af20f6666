"""TOML files, in any encoding, and of bounded size."""

import re
import tomllib
from pathlib import Path
from typing import Any

from jaxatc.core.errors import InputError
from jaxatc.tables.text import read_lines

MAX_CHARACTERS = 100_000
DEEP_KEY = re.compile(r"(?:\.[^.,=#]++){100}")  # the parser's time grows as the square of its depth


def read_toml(path: Path, purpose: str) -> dict[str, Any]:
    text = ""
    for line in read_lines(path):
        text += line
        if len(text) > MAX_CHARACTERS or DEEP_KEY.search(line):
            raise InputError(f"{path} is too large or too deeply nested to be {purpose}.")
    try:
        return tomllib.loads(text.replace("\N{NO-BREAK SPACE}", " "))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid TOML: {error}.") from None

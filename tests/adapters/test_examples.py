import re
from pathlib import Path

import pytest

from jaxatc.adapters.conformance.rules import RULES

DOCS = Path(__file__).parents[2] / "docs"
PAGE = (DOCS / "own-loop.md").read_text()


@pytest.mark.parametrize("page", ["own-loop.md", "own-scenarios.md", "aircraft.md"])
@pytest.mark.slow
def test_the_manuals_examples_run(page):
    examples = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(), re.DOTALL)
    assert examples
    exec("\n".join(examples), {"__name__": "example"})


def test_the_manual_lists_every_rule():
    assert dict(re.findall(r"^\| `([a-z-]+)` \| (.*) \|$", PAGE, re.MULTILINE)) == RULES

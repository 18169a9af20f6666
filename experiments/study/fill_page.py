"""Copy the report's tables into the study's pages, each after its `<!-- table: NAME -->` line.

jaxatc report experiments/results && python experiments/study/fill_page.py
"""

import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
PAGES = ROOT / "docs/results.md", ROOT / "docs/study.md"
TABLES = ROOT / "experiments/results/report/tables"


def filled(page: str, tables: Path) -> str:
    def table(match: re.Match[str]) -> str:
        return match[1] + (tables / f"{match[2]}.md").read_text("utf-8")

    return re.sub(r"(<!-- table: (\S+) -->\n)(?:\|.*\n)*", table, page)


if __name__ == "__main__":
    for page in PAGES:
        page.write_text(filled(page.read_text("utf-8"), TABLES), "utf-8")

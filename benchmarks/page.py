"""Writing measured figures into a page of docs/, between its `<!-- name -->` and `<!-- end -->` marks."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
_MARKED = re.compile(r"(<!-- (\w+) -->\n)(.*?)\n?(<!-- end -->)", re.DOTALL)


def markdown(rows):
    header = list(rows[0])
    lines = [header, ["---"] * len(header), *(row.values() for row in rows)]
    return "\n".join("| " + " | ".join(line) + " |" for line in lines)


def publish(texts, name="performance.md"):
    page = ROOT / "docs" / name
    rewritten = _MARKED.sub(lambda at: f"{at[1]}{texts.get(at[2], at[3])}\n{at[4]}", page.read_text("utf-8"))
    page.write_text(rewritten, "utf-8")

"""An index's results as the rows that `run` prints, with the line of each name."""

import sys
from collections.abc import Iterator
from typing import Any

from neural_cortex.golden.encoders import Encoder, TableEncoder
from neural_cortex.golden.index.codes import NAMED_OPS, Op
from neural_cortex.golden.index.operations import Operations, Results, is_one_of

from ..output import write_rows
from .lines import Lines

_WIDEST_LINE = 100  # in a table on a terminal


def print_results(
    operations: Operations, results: Results, encoder: Encoder | None, lines: Lines | None, form: str
) -> None:
    """`lines` is as it was before the first operation. With None, no lines are shown."""
    config, reads, digits = results.config, Op.READ in results.op, len(str(len(results)))
    classes = dict(enumerate(encoder.classes)) if isinstance(encoder, TableEncoder) else {}
    by_name = is_one_of(operations.op, NAMED_OPS).tolist()
    ranked = [f"line_{rank + 1}" for rank in range(config.top_k)]
    widest = _WIDEST_LINE if sys.stdout.isatty() else sys.maxsize

    def rows() -> Iterator[dict[str, Any]]:
        for row, record in enumerate(results.records()):
            for key in ("label", "rival") if classes else ():
                if record.get(key) in classes:
                    record[key] = classes[record[key]]
            if form == "table":
                record["#"] = str(row + 1).rjust(digits)
            if lines is None:
                yield record
                continue
            name, matches = record["name"], [match["name"] for match in record["matches"]]
            matched = [*map(lines.of, matches)]  # before a store can replace one of them
            if record["status"] == "stored":
                lines.stored(name, row)
            elif record["status"] == "done" and by_name[row]:
                name = int(operations.argument[row])
            if form == "table":
                for each in dict.fromkeys(matches if name is None else [name, *matches]):
                    record["line"] = _clipped(f"{each}: {lines.of(each)}", widest)
                    yield record
                    record = {}  # Further lines have a row to themselves.
                if record:
                    yield record
                continue
            record["line"] = lines.of(name)
            if form == "csv":
                record.update(zip(ranked, matched, strict=False))
            else:
                record["lines"] = matched
            yield record

    shown = {
        "#": form == "table",
        "op": True,
        "status": True,
        "name": True,
        "label": config.label_bits,
        "context": config.context_bits and reads,
        **dict.fromkeys(config.evidence, True),
        "replaced": config.replaces,
        "cycles": form == "csv" or results.cycles is not None,
        "matches": True,
        "features": reads,
        "line": lines,
        **dict.fromkeys(ranked, lines and form == "csv"),
    }
    write_rows(rows(), form, [key for key, wanted in shown.items() if wanted])


def _clipped(text: str, width: int) -> str:
    return text if len(text) <= width else f"{text[: width - 3]}..."

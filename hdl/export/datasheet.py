"""What the datasheet says beyond the configuration: opcodes, latencies, and users' text as Markdown."""

import re
from typing import NamedTuple

from neural_cortex.golden.config import Config
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.pm.config import PMConfig


class Latency(NamedTuple):
    """The range of clocks measured from an operation's first beat to its result's last beat, inclusive."""

    op: str
    status: str
    fewest: int
    most: int


def accepted_opcodes(config: Config) -> dict[str, int]:
    """Each operation that the core can answer with something other than `invalid`, in numerical order."""
    settings = {setting.op for setting in config.settings}
    opcodes = {
        op.name.lower(): int(op) for op in config.ops if op in settings or not op.name.startswith("SET_")
    }
    top = config.parts[-1]
    if isinstance(top, PMConfig) and not top.respond:
        del opcodes["respond"]
    if isinstance(top, IndexConfig):
        if not top.label_bits:
            del opcodes["teach"]
        for op in top.absent_ops:
            del opcodes[op.name.lower()]
        if top.engine_kind.has_dump:
            opcodes["dump"] = Op.DUMP
    return dict(sorted(opcodes.items(), key=lambda item: item[1]))


def markdown_text(text: str) -> str:
    """Text for a table's cell, with a character reference for each mark that Markdown would act on."""
    return re.sub(r"[^\w ,.+%/()=-]|(?<![^\W_])_|_(?![^\W_])", lambda mark: f"&#{ord(mark[0])};", text)

"""Trained constants in a memory, which a build puts in block RAM if it is deep."""

from collections.abc import Mapping, Sequence
from typing import Any

from amaranth import Const, Module, Shape
from amaranth.lib import data

from ..lib.pipeline import delay
from ..lib.ram import READ_LATENCY, Rom

LOOKUP_LATENCY = READ_LATENCY + 1
"""The last clock lets a block RAM lie far from the logic that it feeds."""


def look_up(m: Module, name: str, columns: Mapping[str, Sequence[int]], address: Any) -> dict[str, Any]:
    """Each column's entry at `address`, `LOOKUP_LATENCY` clocks later. If all are equal, a constant."""
    varying = {key: entries for key, entries in columns.items() if min(entries) < max(entries)}
    found: dict[str, Any] = {key: Const(int(entries[0])) for key, entries in columns.items()}
    if not varying:
        return found
    layout = data.StructLayout(
        {key: Shape.cast(range(min(entries), max(entries) + 1)) for key, entries in varying.items()}
    )
    words = [
        sum(entry % (1 << field.width) << field.offset for (_, field), entry in zip(layout, row, strict=True))
        for row in zip(*varying.values(), strict=True)
    ]
    m.submodules[name] = table = Rom(layout.size, words)
    m.d.comb += table.read_address.eq(address)
    word = layout(delay(m, table.read_data, name=name))
    return found | {key: word[key] for key in varying}

"""Vectors that the solver chooses: sending them to a design, and their true overlap."""

from typing import Any

from amaranth import Cat, Mux

from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig

from .harness import Harness
from .streams import moves

Vector = list[tuple[Any, Any]]
"""For each place, whether it holds a feature, and which."""


def overlap_of(radius: Any, stored: Vector, query: Vector) -> Any:
    full = radius + 1
    return sum(
        Mux(present & asked & (abs(feature - wanted) < full), full - abs(feature - wanted), 0)
        for (present, feature), (asked, wanted) in zip(stored, query, strict=True)
    )


def any_vector(h: Harness, config: IndexConfig) -> Vector:
    """Any with at least one feature."""
    present = [h.any_constant(2) for _ in range(config.regions)]
    present[0] |= ~Cat(present).any()
    return [(bit, h.any_constant(config.columns)) for bit in present]


def send(h: Harness, operations: list[tuple[Op, Vector]]) -> None:
    command, width = h.design.ports.command, h.design.ports.config.features_per_beat
    beats = [
        (op, vector[start : start + width], start + width >= len(vector))
        for op, vector in operations
        for start in range(0, len(vector) or 1, width)
    ]
    sent = h.count(moves(command), 0, len(beats))
    h.m.d.comb += [command.valid.eq(sent != len(beats)), command.payload.eq(0)]
    for number, (op, places, last) in enumerate(beats):
        with h.m.If(sent == number):
            h.m.d.comb += [
                command.payload.op.eq(op),
                command.payload.last.eq(last),
                command.payload.empty.eq(not places),
            ]
            for place, (present, feature) in enumerate(places):
                h.m.d.comb += [
                    command.payload.present[place].eq(present),
                    command.payload.feature[place].eq(feature),
                ]

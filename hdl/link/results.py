"""Result beats into bytes, as `golden.link.results.ResultReader` reads them."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.link.results import CYCLE_BYTES, beat_bytes

SELECT_BITS = 3
"""Address bits that one pipeline stage of the byte multiplexer decodes."""


class ResultPacker(wiring.Component):
    """Serialises result beats into bytes, and appends the cycle count to each last beat.

    It stalls `beats` until the final byte is taken, so the beat is never copied. `cycles` must not change
    while a last beat is on offer.
    """

    def __init__(self, width: int) -> None:
        self._beat_bytes = beat_bytes(width)
        super().__init__(
            {
                "beats": In(stream.Signature(width)),
                "cycles": In(8 * CYCLE_BYTES),
                "bytes": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        total = self._beat_bytes + CYCLE_BYTES
        index = Signal(range(total))
        choices = Cat(Cat(self.beats.payload, Const(0, 8))[: 8 * self._beat_bytes], self.cycles)
        stages = range(0, len(index), SELECT_BITS)
        for low in stages:
            group = 8 << SELECT_BITS
            groups = [choices[start : start + group] for start in range(0, len(choices), group)]
            choices = Signal(8 * len(groups), name=f"choices{low // SELECT_BITS}", reset_less=True)
            select = index[low : low + SELECT_BITS]
            m.d.sync += choices.eq(Cat(group.word_select(select, 8) for group in groups))

        settled = Signal(len(stages))
        final = Signal(name="final_byte", reset_less=True)
        m.d.comb += [self.bytes.payload.eq(choices), self.bytes.valid.eq(settled[-1])]
        m.d.sync += [
            settled.eq(Cat(self.beats.valid & ~self.beats.ready, settled)),
            final.eq((index == total - 1) | (index == self._beat_bytes - 1) & ~self.beats.payload[0]),
            self.beats.ready.eq(0),
        ]
        with m.If(self.bytes.valid & self.bytes.ready):
            m.d.sync += [settled.eq(0), index.eq(index + 1), self.beats.ready.eq(final)]
        with m.If(self.beats.ready):
            m.d.sync += index.eq(0)
        return m

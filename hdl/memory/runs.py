"""From requests to runs, and from runs to words: the front that both controllers share.

Memory is divided into aligned *blocks*, such as an SDRAM's rows. A *run* is a request's part in one block.
"""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.pipeline import register
from .port import LONGEST_REQUEST


def run_layout(block_bits: int, offset_bits: int) -> data.StructLayout:
    """`first` and `last` are offsets in the block. The `final` run ends its request."""
    return data.StructLayout(
        {"write": 1, "final": 1, "block": block_bits, "first": offset_bits, "last": offset_bits}
    )


class Splitter(wiring.Component):
    """Cuts each request into runs, at the ends of blocks.

    A run is offered two clocks after its request is taken, and at most on every other clock.
    """

    def __init__(self, request: data.StructLayout, run: data.StructLayout) -> None:
        super().__init__(
            {"request": In(stream.Signature(request)), "run": Out(stream.Signature(run)), "busy": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        run, offset_bits = self.run.payload, len(self.run.payload.first)
        waiting = Signal()
        asked = register("asked", self.request.payload.shape())
        m.d.comb += self.request.ready.eq(~waiting)
        with m.If(~waiting):
            m.d.sync += [waiting.eq(self.request.valid), asked.eq(self.request.payload)]

        write = register("write")
        block = register("block", len(run.block))
        first = register("first", offset_bits)
        final_offset = register("final_offset", offset_bits)
        more_blocks = register("more_blocks", range((LONGEST_REQUEST >> offset_bits) + 2))
        continuing = Signal()
        m.d.comb += [
            run.write.eq(write),
            run.final.eq(more_blocks == 0),
            run.block.eq(block),
            run.first.eq(first),
            run.last.eq(Mux(run.final, final_offset, -1)),
            self.busy.eq(waiting | self.run.valid | continuing),
        ]
        with m.If(self.run.valid):
            with m.If(self.run.ready):
                m.d.sync += [self.run.valid.eq(0), continuing.eq(~run.final)]
        with m.Elif(continuing):
            m.d.sync += [self.run.valid.eq(1), continuing.eq(0)]
            m.d.sync += [block.eq(block + 1), first.eq(0), more_blocks.eq(more_blocks - 1)]
        with m.Elif(waiting):
            m.d.sync += [self.run.valid.eq(1), waiting.eq(0)]
            m.d.sync += [
                write.eq(asked.write),
                Cat(first, block).eq(asked.address),
                Cat(final_offset, more_blocks).eq(asked.address[:offset_bits] + asked.length - 1),
            ]
        return m


class Stepper(wiring.Component):
    """Offers a `step` for each word of each run, with no gap between runs. Its `last` ends a run."""

    def __init__(self, run: data.StructLayout) -> None:
        step = {"write": 1, "final": 1, "block": run["block"].width, "offset": run["first"].width, "last": 1}
        self._step_layout = data.StructLayout(step)
        super().__init__({"run": In(stream.Signature(run)), "step": Out(stream.Signature(self._step_layout))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        run, step = self.run.payload, register("current", self._step_layout)
        following = register("following", len(step.offset))
        last_offset = register("last_offset", len(step.offset))
        m.d.comb += [
            self.step.payload.eq(step),
            self.run.ready.eq(~self.step.valid | self.step.ready & step.last),
        ]
        with m.If(self.step.ready):
            m.d.sync += [
                step.offset.eq(following),
                step.last.eq(following == last_offset),
                following.eq(following + 1),
            ]
        with m.If(self.run.ready):
            m.d.sync += [
                self.step.valid.eq(self.run.valid),
                step.write.eq(run.write),
                step.final.eq(run.final),
                step.block.eq(run.block),
                step.offset.eq(run.first),
                step.last.eq(run.first == run.last),
                following.eq(run.first + 1),
                last_offset.eq(run.last),
            ]
        return m

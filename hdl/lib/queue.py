"""A small FIFO for pipelines that cannot stall."""

from typing import Any

from amaranth import Module, Signal, Value
from amaranth.lib import memory, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from .probes import Probed


class Queue(Probed, wiring.Component):
    """A FIFO of at least `capacity` items, with a registered output and no back-pressure on its input.

    An item is on `out` two clocks after its `push`. The sender must count what it has sent, and stay within
    `capacity`. A `wide` queue has a faster enable for its output, which is then undefined while it is empty.
    """

    def __init__(self, shape: Any, capacity: int, *, wide: bool = False) -> None:
        self._shape, self._wide = shape, wide
        self._index_bits = ceil_log2(max(capacity - 1, 2))
        super().__init__({"push": In(1), "item": In(shape), "out": Out(stream.Signature(shape))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = max(len(Value.cast(self.item)), 1)
        m.submodules.items = items = memory.Memory(shape=width, depth=1 << self._index_bits, init=())
        writer = items.write_port()
        reader = items.read_port(domain="comb")
        # One more bit than an index tells a full memory from an empty one.
        written = Signal(self._index_bits + 1)
        taken = Signal(self._index_bits + 1)
        oldest = Signal(width, reset_less=True)
        m.d.comb += [
            writer.addr.eq(written),
            writer.data.eq(self.item),
            writer.en.eq(self.push),
            reader.addr.eq(taken),
            self.out.payload.eq(oldest),
        ]
        with m.If(self.push):
            m.d.sync += written.eq(written + 1)
        with m.If(self.out.ready | ~self.out.valid):
            m.d.sync += self.out.valid.eq(written != taken)
            with m.If(written != taken):
                m.d.sync += [oldest.eq(reader.data), taken.eq(taken + 1)]
            if self._wide:
                m.d.sync += oldest.eq(reader.data)
        self.probe(written=written, taken=taken, depth=items.depth)
        return m

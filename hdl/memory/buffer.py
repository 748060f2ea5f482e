"""A queue that says how full it is, for senders whose items arrive some clocks after they are asked for."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.pipeline import delay_flag
from ..lib.queue import Queue

_CAPACITY = 16
_LAG = 2
"""The clocks from a `reserve` until `room` knows of it, beyond the next one."""


class Buffer(wiring.Component):
    """A queue in which a place is reserved while there is `room`, and is filled then or later by a `push`.

    `room` comes straight from a register. `empty` says that every reserved place has been read.
    """

    def __init__(self, shape: Any) -> None:
        self._shape = shape
        super().__init__(
            {
                "room": Out(1),
                "reserve": In(1),
                "push": In(1),
                "item": In(shape),
                "out": Out(stream.Signature(shape)),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = Queue(self._shape, _CAPACITY + 1)
        wiring.connect(m, queue.out, wiring.flipped(self.out))
        reserved = delay_flag(m, self.reserve)
        freed = delay_flag(m, self.out.valid & self.out.ready, name="freed")
        used = Signal(range(_CAPACITY + 2))
        m.d.sync += [used.eq(used + reserved - freed), self.room.eq(used <= _CAPACITY - _LAG)]
        m.d.comb += [
            queue.push.eq(self.push),
            queue.item.eq(self.item),
            self.empty.eq((used == 0) & ~reserved),
        ]
        return m

    def take_from(self, m: Module, source: Any) -> None:
        """Fill the queue from a stream."""
        m.d.comb += [
            source.ready.eq(self.room),
            self.reserve.eq(source.valid & self.room),
            self.push.eq(self.reserve),
            self.item.eq(source.payload),
        ]

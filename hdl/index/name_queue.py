"""The name queue: the names that may be replaced, in the order in which they were written."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig

from ..lib.pipeline import delay, delay_flag, high_after
from ..lib.ram import READ_LATENCY, Ram

_FETCH_CLOCKS = 1 + READ_LATENCY
_SETTLING_CLOCKS = _FETCH_CLOCKS + 2


class Change(IntEnum):
    NONE = 0  # only wait for a new `place`
    APPEND = 1  # `name` becomes the newest
    RENEW = 2  # the oldest, which is `name`, becomes the newest
    REMOVE = 3  # `name` leaves, if it is there
    EMPTY = 4


def ring_bits(config: IndexConfig) -> int:
    """The width of a name, and of an address in the ring."""
    return max(ceil_log2(config.names), 1)


def name_queue_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    return {
        "start": In(1),
        "change": In(Change),
        "name": In(range(config.names)),
        "place": In(config.command_layout["argument"].width),
        "idle": Out(1),
        "present": Out(1),
        "queued": Out(range(config.names)),
    }


class NameQueue(wiring.Component):
    """Keeps the names that may be replaced in a ring, oldest first.

    A pulse on `start`, while `idle`, makes `change`; the inputs must be stable until it ends. Then, if
    `present`, `queued` is the name that has `place` older ones before it. A change takes 6 clocks. Removing
    a name takes 2 more for each in the queue, because all the others go round the ring to close the gap.
    """

    def __init__(self, config: IndexConfig, preloaded: Sequence[int] | None = None) -> None:
        self._bits, self._preloaded = ring_bits(config), preloaded
        self.patience = 2 * config.names + 16
        super().__init__(name_queue_ports(config))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        bits, preloaded = self._bits, self._preloaded or None
        m.submodules.ring = ring = Ram(bits, 1 << bits, init=preloaded, single_port=True)
        # One more bit than an address tells a full ring from an empty one.
        head = Signal(bits + 1)
        tail = Signal(bits + 1, init=len(preloaded or ()))
        length = delay(m, (tail - head)[: bits + 1], name="length")

        def begins(*changes: Change) -> Any:
            return self.start & self.change.matches(*changes)

        # A removal takes a name on every second clock, so its writes fall between its reads.
        removing = Signal()
        may_take = Signal()
        old_tail = Signal.like(tail, reset_less=True)
        some_left = delay(m, head != old_tail, name="some_left")
        takes = may_take & some_left
        m.d.sync += [
            removing.eq(begins(Change.REMOVE) | (removing & (some_left | ~may_take))),
            may_take.eq(removing & ~may_take),
        ]
        with m.If(~removing):
            m.d.sync += old_tail.eq(tail)
        arrives = delay_flag(m, takes, _FETCH_CLOCKS, name="takes")
        stays = arrives & (ring.read_data != self.name)
        writes = delay_flag(m, begins(Change.APPEND, Change.RENEW) | stays, name="writes")

        m.d.sync += [head.eq(head + (begins(Change.RENEW) | takes)), tail.eq(tail + writes)]
        with m.If(begins(Change.EMPTY)):
            m.d.sync += [head.eq(0), tail.eq(0)]
        m.d.comb += [
            ring.read_address.eq(delay(m, (head + self.place)[:bits], name="address")),
            ring.write_address.eq(tail),
            ring.write_data.eq(delay(m, Mux(arrives, ring.read_data, self.name), name="newest")),
            ring.write_enable.eq(writes),
            self.queued.eq(ring.read_data),
            self.present.eq(delay(m, self.place < length, name="is_present")),
            self.idle.eq(~high_after(m, self.start | removing, _SETTLING_CLOCKS, "settling")),
        ]
        return m

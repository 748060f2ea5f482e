"""The queue of result beats, with the credits that keep it from overflowing."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.pipeline import delay_flag
from ..lib.ports import forward
from ..lib.probes import Probed
from ..lib.queue import Queue


class ResultQueue(Probed, wiring.Component):
    """Buffers result beats under credit-based flow control, so that the search pipeline never stalls.

    Space must be reserved before a `push`, and only while `has_space`: `reserve_search` takes `top_k` credits
    and `reserve_beat` takes one. A beat is on `out` two clocks after its `push`, and returns its credit when
    it is taken.
    """

    def __init__(self, config: IndexConfig, searches: int) -> None:
        self._top_k, self._capacity = config.top_k, searches * config.top_k
        beat = struct_of(config.result_layout)
        super().__init__(
            {
                "reserve_search": In(1),
                "reserve_beat": In(1),
                "has_space": Out(1),
                "push": In(1),
                "item": In(beat),
                "out": Out(stream.Signature(beat)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        top_k, capacity = self._top_k, self._capacity
        m.submodules.queue = queue = Queue(self.item.shape(), capacity)
        forward(m, self, queue, ("push", "item", "out"))

        # Credits are counted a clock late, which keeps the adder off the path that starts a query.
        # So `has_space` allows for up to two reservations that `credits_used` does not include yet.
        credits_used = Signal(range(capacity + 1))
        searched, reserved = delay_flag(m, self.reserve_search), delay_flag(m, self.reserve_beat)
        returned = delay_flag(m, self.out.valid & self.out.ready, name="credit_returned")
        m.d.sync += credits_used.eq(credits_used + Mux(searched, top_k, reserved) - returned)
        fits = [credits_used <= capacity - searches * top_k for searches in (1, 2, 3)]
        earlier, now = searched | reserved, self.reserve_search | self.reserve_beat
        m.d.sync += self.has_space.eq(
            Mux(now, Mux(earlier, fits[2], fits[1]), Mux(earlier, fits[1], fits[0]))
        )
        self.probe(capacity=capacity, credits_used=credits_used)
        self.probe(searched=searched, reserved=reserved, returned=returned)
        return m

"""The paper's features: the run lengths of a ring around each pixel of ink."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data

from neural_cortex.golden.images.rings import LONGEST_RUN, MAX_RUNS, POINTS, RING

from ..lib.pipeline import delay_flag
from ..lib.queue import Queue
from .extractor import Extractor
from .window import WINDOW_LATENCY, Window

_QUEUED = 16
_RING = data.StructLayout({"edges": POINTS, "empty": 1, "last": 1})


class RingCodes(Extractor):
    """Extracts the run lengths of a ring around each pixel of ink.

    It takes a pixel a clock and gives a run length a clock. `pixels` stalls while its queue of rings is
    almost full.
    """

    def __init__(self, side: int) -> None:
        super().__init__(side, LONGEST_RUN.bit_length())

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.window = window = Window(self.side, (*RING, (0, 0)))
        m.submodules.queue = queue = Queue(_RING, _QUEUED)
        queued = Signal(range(_QUEUED + 1))
        m.d.sync += [
            queued.eq(queued + queue.push - (queue.out.valid & queue.out.ready)),
            window.hold.eq(queued >= _QUEUED - WINDOW_LATENCY - 4),
        ]
        m.d.comb += [
            self.pixels.ready.eq(~window.hold),
            window.push.eq(self.pixels.valid & self.pixels.ready),
            window.pixel.eq(self.pixels.payload),
        ]

        # A ring is kept until the next one, or the frame's end, shows whether it is the last.
        ring, centre = window.taps[:POINTS], window.taps[POINTS]
        kept = window.valid & centre & ~ring.all()
        pending = Signal()
        m.d.comb += [
            queue.item.last.eq(delay_flag(m, window.last)),
            queue.item.empty.eq(~pending),
            queue.push.eq(kept & pending | queue.item.last),
        ]
        with m.If(kept):
            m.d.sync += [pending.eq(1), queue.item.edges.eq(ring ^ Cat(1, ring[:-1]))]
        with m.If(queue.item.last):
            m.d.sync += [pending.eq(0), queue.item.edges.eq(0)]
        self._add_runs(m, queue.out)
        return m

    def _add_runs(self, m: Module, rings: Any) -> None:
        """Two stages that stall together: isolate a ring's lowest edge, then measure the run that it ends."""
        ring = Signal(_RING)
        busy = Signal()
        runs = Signal(range(MAX_RUNS))
        lowest = Signal(_RING)
        found = Signal()
        ends = Signal()
        start = Signal(range(POINTS + 1))
        place = self.places.payload

        code_ends = ~ring.edges.any() | (runs == MAX_RUNS - 1)
        bits = range(LONGEST_RUN.bit_length())
        position = (
            Cat(lowest.edges[point] for point in range(POINTS) if point >> bit & 1).any() for bit in bits
        )
        stop = Cat(*position, ~lowest.edges.any())
        with m.If(self.places.ready | ~self.places.valid):
            others = ring.edges & (ring.edges - 1)
            m.d.sync += [ring.edges.eq(others), runs.eq(runs + 1)]
            m.d.sync += [
                found.eq(busy),
                ends.eq(code_ends),
                lowest.eq(ring),
                lowest.edges.eq(ring.edges ^ others),
            ]
            with m.If(~busy | code_ends):
                m.d.comb += rings.ready.eq(1)
                m.d.sync += [busy.eq(rings.valid), ring.eq(rings.payload), runs.eq(0)]

            m.d.sync += self.places.valid.eq(found)
            with m.If(found):
                run = (stop - start)[: len(start)]
                m.d.sync += [
                    start.eq(Mux(ends, 0, stop)),
                    place.feature.eq(Mux(run > LONGEST_RUN, LONGEST_RUN, run)),
                    place.present.eq(~lowest.empty),
                    place.empty.eq(lowest.empty),
                    place.ends.eq(ends),
                    place.last.eq(ends & lowest.last),
                ]

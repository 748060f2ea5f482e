"""Clearing old scores from the frequency counters, a few rows for each search."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.probes import Probed

from .shape import FREE_SCRUBS, scrubs_per_search


class Scrubber(Probed, wiring.Component):
    """Numbers each search with an `epoch`, and steps through the counters' rows to clear older scores.

    From the clock after `start`, `valid` is high for `scrubs_per_search` rows; it is also high while
    `wiping`. `started` must be `start` a clock later. `probing_starts` is `start`, delayed if the scrubs
    would otherwise meet the search's first postings.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._rows, self._scrubs = config.rows, scrubs_per_search(config)
        super().__init__(
            {
                "start": In(1),
                "started": In(1),
                "wiping": In(1),
                "epoch": Out(config.epoch_bits),
                "valid": Out(1),
                "row": Out(range(config.rows)),
                "probing_starts": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        scrubs_left = Signal(range(self._scrubs))
        scrubbing = Signal()
        with m.If(self.start):
            m.d.sync += scrubbing.eq(1)
        with m.Elif(scrubs_left == 0):
            m.d.sync += scrubbing.eq(0)
        m.d.sync += scrubs_left.eq(Mux(scrubbing, scrubs_left - 1, self._scrubs - 1))
        with m.If(self.started):
            m.d.sync += self.epoch.eq(self.epoch + 1)
        m.d.comb += self.valid.eq(scrubbing | self.wiping)
        with m.If(self.valid):
            m.d.sync += self.row.eq(Mux(self.row == self._rows - 1, 0, self.row + 1))

        wait = max(self._scrubs - FREE_SCRUBS, 0)
        countdown = Signal(range(wait + 1))
        if wait:
            m.d.sync += countdown.eq(Mux(self.started, wait, countdown - (countdown != 0)))
        m.d.comb += self.probing_starts.eq(countdown == 1 if wait else self.start)
        self.probe(wait=wait, countdown=countdown)
        return m

"""The frequency counters of one segment."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import WORD_BITS
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, register
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.lib.ram import Ram

from ...engine import score_shape
from ..lists.forwarding import UPDATE_LATENCY, Forwarding
from .backlog import Backlog


def counts_layout(config: IndexConfig) -> data.ArrayLayout:
    return data.ArrayLayout(score_shape(config), WORD_BITS)


class SegmentCounters(wiring.Component):
    """Counts a row of names on every clock, and lists the rows that it has touched.

    With `valid`, each of the `names` of `row` gains one. Once that is done, each `pop` while a row is
    `waiting` sweeps one touched row: `swept` comes with `swept_row` and its `counts`, which return to 0. So a
    sweep costs nothing for the rows that a query has missed. After reset it clears every row, and then
    becomes `ready`.
    """

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        row = range(config.memory_map.rows)
        counting = {"ready": Out(1), "valid": In(1), "row": In(row), "names": In(WORD_BITS)}
        sweeping = {"waiting": Out(1), "pop": In(1), "swept": Out(1), "swept_row": Out(row)}
        super().__init__({**counting, **sweeping, "counts": Out(counts_layout(config))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        rows = self._config.memory_map.rows
        layout = data.StructLayout({"counts": counts_layout(self._config), "touched": 1})
        m.submodules.counters = ram = Ram(layout.size, rows)
        m.submodules.touched = touched = Backlog(range(rows), rows)
        forward(m, self, touched, ("waiting", "pop"))

        wiped = Signal(len(self.row) + 1)
        m.d.comb += self.ready.eq(wiped[-1])
        with m.If(~self.ready):
            m.d.sync += wiped.eq(wiped + 1)
        row = Mux(self.ready, Mux(touched.popped, touched.oldest, self.row), wiped[:-1])
        visits = delay_flag(m, self.valid | touched.popped | ~self.ready, name="visits")
        forwarding = Forwarding(m, visits, delay(m, row, name="row"))

        raised = register("raised", layout)
        old = layout(forwarding.latest(ram.read_data, raised.as_value()))
        counts = delay_flag(m, self.valid, UPDATE_LATENCY, name="counts")
        names = delay(m, self.names, UPDATE_LATENCY, name="names")
        sums = Cat((count + name)[: len(count)] for count, name in zip(old.counts, names, strict=True))
        m.d.sync += raised.eq(Mux(counts, Cat(sums, 1), 0))
        m.d.comb += [
            ram.read_address.eq(forwarding.addresses[0]),
            ram.write_address.eq(forwarding.addresses[-1]),
            ram.write_data.eq(raised),
            ram.write_enable.eq(forwarding.valids[-1]),
            touched.push.eq(delay_flag(m, counts & ~old.touched, name="is_new")),
            touched.item.eq(forwarding.addresses[-1]),
            self.swept.eq(delay_flag(m, touched.popped, UPDATE_LATENCY + 1, name="swept")),
            self.swept_row.eq(forwarding.addresses[-1]),
            self.counts.eq(delay(m, old.counts.as_value(), name="old_counts")),
        ]
        return m

"""One lane's counters in an engine that sweeps them."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from ...engine import score_shape
from .counting import posting_layout
from .forwarding import UPDATE_LATENCY, Forwarding
from .shape import SweepShape


class CounterBanks(Probed, wiring.Component):
    """Counts a lane's postings in one bank of counters, while another may be read and cleared.

    Each valid `posting` is added in `bank`, which must be stable until that is done. A bank whose bit of
    `swept` is high shows its `word` on `counts` after `LATENCY` clocks, and sets it to 0. So the counters
    need no epoch. It never stalls. Unless `preloaded`, a word is undefined until it has been swept once.
    """

    LATENCY = 1 + READ_LATENCY + 1

    def __init__(self, config: IndexConfig, shape: SweepShape, *, preloaded: bool) -> None:
        self._shape = shape
        self._init = [0] * shape.words if preloaded else None
        super().__init__(
            {
                "posting": In(posting_layout(config)),
                "bank": In(range(shape.banks)),
                "swept": In(shape.banks),
                "word": In(range(shape.words)),
                "counts": Out(data.ArrayLayout(score_shape(config), shape.group)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, posting, layout = self._shape, self.posting, self.counts.shape()
        group_bits = exact_log2(shape.group)
        counted_word = posting.row[group_bits:]
        raised = Signal(layout, reset_less=True)

        # The lane's own flags steer its data. A flag that all lanes share would have to cross the chip.
        rams = [Ram(layout.size, shape.words, init=self._init) for _ in self.swept]
        for bank, (ram, swept) in enumerate(zip(rams, self.swept, strict=True)):
            m.submodules[f"bank{bank}"] = ram
            address = delay(m, Mux(swept, self.word, counted_word), name=f"address{bank}")
            counts = posting.valid & (self.bank == bank)
            counted = delay(m, counts, 1 + READ_LATENCY, name=f"counts{bank}")
            m.d.comb += [
                ram.read_address.eq(address),
                ram.write_address.eq(delay(m, address, UPDATE_LATENCY)),
                ram.write_data.eq(Mux(delay(m, counted, UPDATE_LATENCY - READ_LATENCY), raised, 0)),
                ram.write_enable.eq(delay_flag(m, swept | counts, 1 + UPDATE_LATENCY, name=f"used{bank}")),
            ]
        first, last = rams[0].read_data, rams[-1].read_data
        last_is_swept = delay(m, self.swept[-1], 1 + READ_LATENCY, name="last_is_swept")
        m.d.comb += self.counts.eq(delay(m, Mux(last_is_swept, last, first), name="counts"))

        forwarding = Forwarding(
            m, delay_flag(m, posting.valid, name="valid"), delay(m, counted_word, name="counted_word")
        )
        old = data.View(layout, forwarding.latest(Mux(counted, last, first), raised.as_value()))
        row = delay(m, posting.row[:group_bits], UPDATE_LATENCY - 1, name="row_in_word")
        weight = delay(m, posting.weight, UPDATE_LATENCY - 1, name="weight")
        for index in range(shape.group):
            increase = delay(m, Mux(row == index, weight + 1, 0), name=f"increase{index}")
            m.d.sync += raised[index].eq(old[index] + increase)
        self.probe(ahead=forwarding.ahead, valids=forwarding.valids, scratch_rams=rams)
        return m

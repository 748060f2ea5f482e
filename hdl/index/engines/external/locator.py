"""From a segment and a feature to where that column is in memory."""

from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import BLOCK_WORDS, POINTER_WORDS
from neural_cortex.hdl.lib.arithmetic import multiply
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ram import READ_LATENCY

from ..lists.dense import dense_number
from .fetcher import BLOCK_BITS


class Locator(wiring.Component):
    """Gives the addresses of a `segment`'s record, of its entries, and of the column of `feature` within it.

    That is the column's pointer if it `is_list`, and otherwise the word for `row` of its bitmap. The outputs
    follow `feature` and `row` by `LATENCY` clocks, and `segment` by at most `SEGMENT_LATENCY`.
    """

    LATENCY = READ_LATENCY + 2
    SEGMENT_LATENCY = 7

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        memory = config.memory_map
        place = {
            "segment": range(memory.segments),
            "feature": range(config.columns),
            "row": range(memory.rows),
        }
        addresses = dict.fromkeys(("record", "entries", "column"), Out(range(memory.words)))
        super().__init__(
            {**{name: In(shape) for name, shape in place.items()}, **addresses, "is_list": Out(1)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, memory = self._config, self._config.memory_map
        blocks = Const(0)
        if memory.segments > 1:
            product = multiply(m, memory.record // BLOCK_WORDS, self.segment, "blocks")
            assert product.latency + 2 <= self.SEGMENT_LATENCY
            blocks = delay(m, product.value[: len(self.record) - BLOCK_BITS], name="record")
        is_dense, number = dense_number(m, config, self.feature) if config.dense else (Const(0), Cat())
        pointer = delay(m, memory.pointers + POINTER_WORDS * self.feature, name="pointer")
        offset = delay(m, Mux(is_dense, Cat(self.row, number), pointer), name="offset")
        m.d.comb += [
            self.record.eq(blocks << BLOCK_BITS),
            self.entries.eq(delay(m, blocks + memory.entries // BLOCK_WORDS, name="entries") << BLOCK_BITS),
            self.column.eq(delay(m, Cat(offset[:BLOCK_BITS], blocks + offset[BLOCK_BITS:]), name="column")),
            self.is_list.eq(delay(m, ~is_dense, 2, name="is_list")),
        ]
        return m

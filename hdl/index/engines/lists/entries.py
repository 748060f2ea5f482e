"""The names' sizes and contexts, in an engine that sweeps its counters."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .counters import entry_layout
from .shape import SweepShape


class EntryMemory(wiring.Component):
    """Keeps the entries of all the names that a sweep reads together in one word.

    `entries` follows `word` by `LATENCY` clocks. `write` gives `new_entry` to the `chosen` names of that
    word, which must have been stable for `READ_LATENCY` clocks unless all are chosen. It never stalls.
    """

    LATENCY = 1 + READ_LATENCY

    def __init__(self, config: IndexConfig, shape: SweepShape, init: Sequence[int] | None) -> None:
        self._words, self._init = shape.words, init
        super().__init__(
            {
                "word": In(range(shape.words)),
                "entries": Out(data.ArrayLayout(entry_layout(config), shape.width)),
                "write": In(1),
                "chosen": In(shape.width),
                "new_entry": In(entry_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.ram = ram = Ram(self.entries.shape().size, self._words, init=self._init)
        address = delay(m, self.word)
        edited = Cat(
            Mux(chosen, self.new_entry, old) for chosen, old in zip(self.chosen, self.entries, strict=True)
        )
        m.d.comb += [
            ram.read_address.eq(address),
            self.entries.eq(ram.read_data),
            ram.write_address.eq(delay(m, address)),
            ram.write_data.eq(delay(m, edited, name="edited")),
            ram.write_enable.eq(delay_flag(m, self.write, 2)),
        ]
        return m

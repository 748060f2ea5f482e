"""The bitmap engine's frequency counters: from a row's counts to its names' standings."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from ...engine import score_shape, size_shape
from .leader import row_standing


class FrequencyCounters(wiring.Component):
    """Keeps each name's size and context, and sums a row's counts when a radius spreads them over clocks.

    `counts` follows `row`, `context`, `opens` and `widens` by `count_latency` clocks, and `standings` by
    `latency`. A row's counts come nearest first: `opens` marks the first, and `widens` the last at each
    distance. Adding the running sum at each of those gives every count its weight, with no multiplier.

    Lanes in `assigned` take `size` and `context` for `row`.
    """

    def __init__(
        self, config: IndexConfig, contents: Contents | None, count_latency: int, roomiest: int
    ) -> None:
        self._config = config
        self._contents = contents
        self._count_latency = count_latency
        self._roomiest = roomiest
        self._room = range(roomiest)
        self.latency = count_latency + (2 if config.radius else 0) + bool(config.context_bits)
        self.standing = row_standing(config, roomiest)
        super().__init__(
            {
                "row": In(range(config.rows)),
                "context": In(config.context_bits),
                "opens": In(1),
                "widens": In(1),
                "counts": In(data.ArrayLayout(range(config.regions + 1), config.lanes)),
                "standings": Out(data.ArrayLayout(self.standing, config.lanes)),
                "assigned": In(config.lanes),
                "size": In(size_shape(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        layout = data.StructLayout({"room": self._room, "context": config.context_bits})
        scored = self.latency - bool(config.context_bits)
        read_row = delay(m, self.row, scored - READ_LATENCY, name="read_row")
        context = delay(m, self.context, scored, name="context")
        opens = delay(m, self.opens, self._count_latency, name="opens")
        opened, widens = delay(m, opens), delay(m, self.widens, self._count_latency + 1, name="widens")
        new_entry = Cat((self._roomiest - self.size)[: layout["room"].width], self.context)
        new_entry, written_row = delay(m, new_entry, name="new_entry"), delay(m, self.row, name="written_row")

        standings = []
        for lane, (count, image) in enumerate(zip(self.counts, self._images(layout), strict=True)):
            m.submodules[f"entries{lane}"] = entries = Ram(max(layout.size, 1), config.rows, init=image)
            m.d.comb += [
                entries.read_address.eq(read_row),
                entries.write_address.eq(written_row),
                entries.write_data.eq(new_entry),
                entries.write_enable.eq(self.assigned[lane]),
            ]
            entry = data.View(layout, entries.read_data[: layout.size])
            room, score = entry.room, count
            if config.radius:
                within = Signal(size_shape(config), reset_less=True)
                score = Signal(score_shape(config), reset_less=True)
                m.d.sync += within.eq(Mux(opens, 0, within) + count)
                with m.If(widens):
                    m.d.sync += score.eq(Mux(opened, 0, score) + within)
            if config.context_bits:
                room, score = delay(m, room), delay(m, Mux(entry.context == context, score, 0), name="score")
            standings.append(Cat(room, score[: self.standing["score"].width]))
        m.d.comb += self.standings.eq(Cat(standings))
        return m

    def _images(self, layout: Any) -> list[Any]:
        config, contents = self._config, self._contents
        if contents is None:
            return [None] * config.lanes
        sizes = (contents["features"].reshape(-1, config.regions) >= 0).sum(axis=1)
        rows, lanes = np.divmod(contents["names"], config.lanes)
        entries = np.zeros((config.lanes, config.rows), np.int64)
        entries[lanes, rows] = (
            self._roomiest - sizes | contents["contexts"].astype(int) << layout["room"].width
        )
        return list(entries.tolist())

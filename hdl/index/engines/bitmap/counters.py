"""The bitmap engine's frequency counters: from a row's counts to its names' sort keys."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from ...engine import Scoring, score_shape, size_shape
from .selection import row_key_layout


class FrequencyCounters(wiring.Component):
    """Turns a row's counts into sort keys, with the size and context that it keeps for each name.

    `counts` follows `row`, `query_context`, `row_starts` and `distance_ends` by `count_latency` clocks, and
    `sort_keys` by `latency`. It never stalls. With a radius, a row's counts take several clocks and come
    nearest first: `row_starts` marks the first, and `distance_ends` the last at each distance. Adding the
    running sum at each `distance_ends` gives every count its weight, with no multiplier.

    Lanes in `allocated` store `size` and `query_context` for `row`.
    """

    def __init__(
        self,
        config: IndexConfig,
        contents: Contents | None,
        count_latency: int,
        largest_size: int,
        scoring: Scoring,
    ) -> None:
        self._config = config
        self._contents = contents
        self._count_latency = count_latency
        self._largest_size = largest_size
        self._scoring = scoring
        self.latency = count_latency + (2 if config.radius else 0) + bool(config.context_bits)
        self.sort_key = row_key_layout(config, largest_size)
        super().__init__(
            {
                "row": In(range(config.rows)),
                "query_context": In(config.context_bits),
                "row_starts": In(1),
                "distance_ends": In(1),
                "counts": In(data.ArrayLayout(range(config.regions + 1), config.lanes)),
                "sort_keys": Out(data.ArrayLayout(self.sort_key, config.lanes)),
                "allocated": In(config.lanes),
                "size": In(size_shape(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        layout = data.StructLayout(
            {"inverted_size": range(self._largest_size), "context": config.context_bits}
        )
        scored = self.latency - bool(config.context_bits)
        read_row = delay(m, self.row, scored - READ_LATENCY, name="read_row")
        context = delay(m, self.query_context, scored, name="context")
        row_starts = delay(m, self.row_starts, self._count_latency, name="row_starts")
        row_started, distance_ends = (
            delay(m, row_starts),
            delay(m, self.distance_ends, self._count_latency + 1, name="distance_ends"),
        )
        new_entry = Cat((self._largest_size - self.size)[: layout["inverted_size"].width], self.query_context)
        new_entry, written_row = delay(m, new_entry, name="new_entry"), delay(m, self.row, name="written_row")

        sort_keys, width = [], self.sort_key["score"].width
        for lane, (count, image) in enumerate(zip(self.counts, self._images(layout), strict=True)):
            m.submodules[f"entries{lane}"] = entries = Ram(max(layout.size, 1), config.rows, init=image)
            m.d.comb += [
                entries.read_address.eq(read_row),
                entries.write_address.eq(written_row),
                entries.write_data.eq(new_entry),
                entries.write_enable.eq(self.allocated[lane]),
            ]
            entry = data.View(layout, entries.read_data[: layout.size])
            inverted_size, score = entry.inverted_size, count
            if config.radius:
                running_sum = Signal(size_shape(config), name=f"running_sum{lane}", reset_less=True)
                score = Signal(score_shape(config), name=f"score{lane}", reset_less=True)
                m.d.sync += running_sum.eq(Mux(row_starts, 0, running_sum) + count)
                with m.If(distance_ends):
                    m.d.sync += score.eq(Mux(row_started, 0, score) + running_sum)
            score = self._scoring(score)
            if config.context_bits:
                inverted_size = delay(m, inverted_size, name=f"inverted_size{lane}")
                score = delay(m, Mux(entry.context == context, score, 0), name=f"score{lane}")
            sort_keys.append(Cat(inverted_size, Cat(score, Const(0, width))[:width]))
        m.d.comb += self.sort_keys.eq(Cat(sort_keys))
        return m

    def _images(self, layout: Any) -> list[Any]:
        config, contents = self._config, self._contents
        if contents is None:
            return [None] * config.lanes
        sizes = (contents["features"].reshape(-1, config.regions) >= 0).sum(axis=1)
        rows, lanes = np.divmod(contents["names"], config.lanes)
        entries = np.zeros((config.lanes, config.rows), np.int64)
        entries[lanes, rows] = (
            self._largest_size - sizes | contents["contexts"].astype(int) << layout["inverted_size"].width
        )
        return list(entries.tolist())

"""The packed engine's memory: a row of whole vectors in each word."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.hdl.lib.arithmetic import any_of, any_of_clocks
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from ..lane_select import CHOICE_CLOCKS, choose_lanes
from .boxes import levels_by_name, row_boxes
from .geometry import Geometry
from .layout import entry_layout


def access_ports(geometry: Geometry) -> dict[str, wiring.Member]:
    """The ports through which maintenance reads and writes one entry."""
    return {
        "lane": In(range(geometry.config.lanes)),
        "fetched": Out(entry_layout(geometry)),
        "write": In(1),
        "write_all": In(1),
        "write_address": In(range(geometry.depth)),
        "written_entry": In(entry_layout(geometry)),
    }


def fetch_latency(geometry: Geometry) -> int:
    return CHOICE_CLOCKS + 2 + any_of_clocks(geometry.config.lanes)


class RowMemory(wiring.Component):
    """Keeps a RAM for each lane, and reads the same address of them all on every clock.

    `entries` follows `read_address` by `LATENCY` clocks. While that address is steady, `fetched` is the entry
    of `lane`, `fetch_latency` clocks later. `write` stores `written_entry` in `lane`, and `write_all` in
    every lane. An address may be read again `WRITE_CLOCKS` after it is written. It never stalls.
    """

    LATENCY = 1 + READ_LATENCY
    WRITE_CLOCKS = CHOICE_CLOCKS

    def __init__(self, geometry: Geometry, contents: Contents | None) -> None:
        self._geometry = geometry
        self._contents = contents
        super().__init__(
            {
                "read_address": In(range(geometry.depth)),
                "entries": Out(data.ArrayLayout(entry_layout(geometry), geometry.config.lanes)),
                **access_ports(geometry),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, lanes = self._geometry, self._geometry.config.lanes
        read_address = delay(m, self.read_address)
        write_address = delay(m, self.write_address, CHOICE_CLOCKS)
        written_entry = delay(m, self.written_entry, CHOICE_CLOCKS)
        written = choose_lanes(m, self.lane, lanes, one=self.write, every=self.write_all)
        passed_over = delay(m, ~choose_lanes(m, self.lane, lanes), name="passed_over")
        words, gated = [], []
        for lane, image in enumerate(self._images()):
            m.submodules[f"lane{lane}"] = ram = Ram(geometry.entry_bits, geometry.depth, init=image)
            m.d.comb += [
                ram.read_address.eq(read_address),
                ram.write_address.eq(write_address),
                ram.write_data.eq(written_entry),
                ram.write_enable.eq(written[lane]),
            ]
            words.append(ram.read_data)
            # The multiplexer maps to the flip-flops' synchronous reset, which leaves only an OR to select.
            gated.append(delay(m, Mux(passed_over[lane], 0, ram.read_data), name=f"gated{lane}"))
        m.d.comb += [self.entries.eq(Cat(words)), self.fetched.eq(any_of(m, gated, "fetched").value)]
        return m

    def _images(self) -> list[Any]:
        geometry, config, contents = self._geometry, self._geometry.config, self._contents
        if contents is None:
            return [None] * config.lanes
        names, named = contents["names"], slice(config.rows * config.lanes)
        levels = np.full((geometry.depth * config.lanes, config.regions), geometry.gap)
        levels[named] = levels_by_name(geometry, names, contents["features"].reshape(-1, config.regions))
        fields = {name: np.zeros(len(levels), object) for name in ("context", "is_box")}
        fields["size"] = (levels != geometry.gap).sum(axis=1).astype(object)
        fields["context"][names] = contents["contexts"].tolist()
        if geometry.bounded:
            words, places = np.divmod(np.arange(config.rows), geometry.boxes_per_word)
            corners = (config.rows + words) * config.lanes + 2 * places + np.array([[0], [1]])
            levels[corners], fields["is_box"][corners] = row_boxes(geometry, levels[named]), 1
        entries = sum(field << entry_layout(geometry)[name].offset for name, field in fields.items())
        for region in range(config.regions):
            entries |= levels[:, region].astype(object) << region * geometry.level_bits
        return list(np.reshape(entries, (-1, config.lanes)).T.tolist())

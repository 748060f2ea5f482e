"""The columns as bit vectors, and the count of those that hold each name."""

from typing import Any

import numpy as np
from amaranth import Cat, Module, Mux
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.config import Contents
from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import count_ones, count_ones_clocks
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram


class ColumnMemory(wiring.Component):
    """Keeps the columns as bit vectors, in a RAM for each region, and counts those that hold each name.

    A RAM word holds one column's bits for one row of names. On every clock, each region in `counted` reads
    its column in `features` at `row`. After `latency` clocks, `counts` says how many of them hold each lane's
    name, and `bits` has the lowest bit of each count. It never stalls.

    With one region counted, `bits` is that region's word, so the adders also serve as the multiplexer of a
    read-modify-write. The regions in `written` all store the same `word`, at the address that they read.
    An address has `address_clocks` to reach its RAM.
    """

    def __init__(self, config: IndexConfig, contents: Contents | None, address_clocks: int = 1) -> None:
        self._address_clocks = address_clocks
        self._config = config
        self._contents = contents
        row_bits, feature_bits = ceil_log2(config.rows), ceil_log2(config.columns)
        self._row_is_low = config.columns << row_bits <= config.rows << feature_bits
        self._depth = min(config.columns << row_bits, config.rows << feature_bits)
        self._low_bits = row_bits if self._row_is_low else feature_bits
        self.latency = address_clocks + READ_LATENCY + 1 + count_ones_clocks(config.regions)
        super().__init__(
            {
                "row": In(range(config.rows)),
                "features": In(data.ArrayLayout(range(config.columns), config.regions)),
                "counted": In(config.regions),
                "counts": Out(data.ArrayLayout(range(config.regions + 1), config.lanes)),
                "bits": Out(config.lanes),
                "written": In(config.regions),
                "word": In(config.lanes),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, clocks = self._config, self._address_clocks
        counted = delay(m, self.counted, clocks + READ_LATENCY, name="counted")
        written, word = delay(m, self.written, clocks, name="written"), delay(m, self.word, clocks - 1)
        words = []
        for region, feature in enumerate(self.features):
            ram = Ram(config.lanes, self._depth, init=self._image(region), region=region)
            m.submodules[f"region{region}"] = ram
            address = delay(
                m,
                Cat(self.row, feature) if self._row_is_low else Cat(feature, self.row),
                clocks,
                name=f"address{region}",
            )
            m.d.comb += [
                ram.read_address.eq(address),
                ram.write_address.eq(address),
                ram.write_data.eq(word),
                ram.write_enable.eq(written[region]),
            ]
            # The multiplexer maps to the flip-flops' synchronous reset, so a gap costs no logic.
            words.append(delay(m, Mux(counted[region], ram.read_data, 0), name=f"word{region}"))
        planes = count_ones(m, words)
        m.d.comb += self.bits.eq(planes[0])
        m.d.comb += self.counts.eq(Cat(plane[lane] for lane in range(config.lanes) for plane in planes))
        return m

    def _image(self, region: int) -> list[int] | None:
        if self._contents is None:
            return None
        config = self._config
        features = self._contents["features"].reshape(-1, config.regions)[:, region].astype(np.int64)
        rows, lanes = np.divmod(self._contents["names"][features >= 0].astype(np.int64), config.lanes)
        features = features[features >= 0]
        high, low = (features, rows) if self._row_is_low else (rows, features)
        words = [0] * self._depth
        for address, lane in zip((high << self._low_bits | low).tolist(), lanes.tolist(), strict=True):
            words[address] |= 1 << lane
        return words

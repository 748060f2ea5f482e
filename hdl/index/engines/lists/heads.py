"""The head pointer of every column, for all lanes."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .geometry import Geometry


def head_latency(config: IndexConfig) -> int:
    """Dense columns spread a design over the chip, so the heads then get a clock to reach their lanes."""
    return 1 + READ_LATENCY + bool(config.dense)


class HeadMemory(Probed, wiring.Component):
    """Reads one column's head pointers, for all lanes in one word, and writes them back if asked.

    The column is `feature` of the region at `base`. After `latency` clocks its `heads` appear, with `access`
    on `lane_access`. With `access.write_head`, `new_heads` is written a clock after that. It never stalls.
    `is_dense`, `READ_LATENCY` clocks after a probe, cancels it.
    """

    def __init__(self, geometry: Geometry, init: Sequence[int] | None) -> None:
        self._blocks, self._init = geometry.heads, init
        self.latency = head_latency(geometry.config)
        heads = data.ArrayLayout(geometry.head, geometry.config.lanes)
        super().__init__(
            {
                "base": In(geometry.heads.base_shape),
                "feature": In(range(geometry.config.columns)),
                "access": In(geometry.access),
                "is_dense": In(1),
                "lane_access": Out(geometry.access),
                "heads": Out(heads),
                "new_heads": In(heads),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        # The strobes have a reset, so that no access in the pipeline outlives one.
        m.d.comb += self.lane_access.eq(delay(m, self.access, self.latency))
        for strobe in ("write_link", "write_head"):
            m.d.comb += self.lane_access[strobe].eq(
                delay_flag(m, self.access[strobe], self.latency, name=strobe)
            )
        probe = delay_flag(m, self.access.probe, READ_LATENCY, name="probe")
        m.d.comb += self.lane_access.probe.eq(
            delay_flag(m, probe & ~self.is_dense, self.latency - READ_LATENCY, name="sparse_probe")
        )

        m.submodules.ram = ram = Ram(self.heads.shape().size, self._blocks.words, init=self._init)
        column = delay(m, self._blocks.address(self.base, self.feature), name="column")
        m.d.comb += [
            ram.read_address.eq(column),
            self.heads.eq(delay(m, ram.read_data, self.latency - 1 - READ_LATENCY, name="heads")),
            ram.write_address.eq(delay(m, column, self.latency)),
            ram.write_data.eq(self.new_heads),
            ram.write_enable.eq(delay_flag(m, self.lane_access.write_head, name="write_enable")),
        ]
        self.probe(pointer_rams=[ram])
        return m

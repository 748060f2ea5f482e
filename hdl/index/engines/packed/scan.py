"""The schedule of a packed engine with no bounds."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from .geometry import Geometry
from .layout import schedule_ports


class RowScan(wiring.Component):
    """Asks for every row up to `top_row`, one a clock, with no pause between searches.

    `schedule_ports` describes its ports.
    """

    def __init__(self, geometry: Geometry) -> None:
        super().__init__(schedule_ports(geometry))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        offered = Signal()
        scanning = Signal()
        m.d.comb += [
            self.valid.eq(scanning & self.has_space),
            self.last.eq(self.row == self.top_row),
            self.free.eq(~scanning | (self.valid & self.last)),
            self.takes.eq(offered & self.free),
        ]
        m.d.sync += offered.eq(self.start | (offered & ~self.takes))
        with m.If(self.takes):
            m.d.sync += [scanning.eq(1), self.row.eq(0)]
        with m.Elif(self.valid & self.last):
            m.d.sync += scanning.eq(0)
        with m.Elif(self.valid):
            m.d.sync += self.row.eq(self.row + 1)
        return m

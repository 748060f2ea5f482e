"""One lane's arithmetic: how near a stored vector is to the query."""

from enum import Enum
from typing import Any

from amaranth import Cat, Const, Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import total
from neural_cortex.hdl.lib.pipeline import delay

from .geometry import Geometry
from .layout import levels_layout, reaches_layout


class Corner(Enum):
    """The corner of a box that a lane holds."""

    LOW = 0
    HIGH = 1


def count_shape(geometry: Geometry) -> range:
    return range(geometry.config.regions * (geometry.config.radius + 1) + 1)


class Scorer(wiring.Component):
    """Adds up max(0, reach - distance) over the regions, for one stored vector on each clock.

    `reaches` follows the other inputs by one clock, and `count` follows by `scorer_latency`.
    It never stalls. With `is_box`, the levels are a box's `corner`, and a query on the box's side of that
    corner is at a distance of 0.
    """

    def __init__(self, geometry: Geometry, corner: Corner | None) -> None:
        self._corner = corner
        super().__init__(
            {
                "levels": In(levels_layout(geometry)),
                "query": In(levels_layout(geometry)),
                "reaches": In(reaches_layout(geometry)),
                "is_box": In(1),
                "count": Out(count_shape(geometry)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        is_box = delay(m, self.is_box) if self._corner else None
        weights = [
            self._weight(m, level, asked, reach, is_box, region)
            for region, (level, asked, reach) in enumerate(
                zip(self.levels, self.query, self.reaches, strict=True)
            )
        ]
        m.d.comb += self.count.eq(total(m, weights).value)
        return m

    def _weight(self, m: Module, level: Any, asked: Any, reach: Any, is_box: Any, region: int) -> Any:
        difference = delay(m, level - asked, name=f"difference{region}")
        below = difference[-1]
        # The distance is `magnitude` + `below`. That 1 joins the subtraction from `reach` as its borrow.
        magnitude = difference[:-1] ^ below.replicate(len(level))
        if self._corner is not None:
            inside = is_box & (below if self._corner is Corner.LOW else ~below)
            magnitude, below = Mux(inside, 0, magnitude), below & ~inside
        bits = len(reach)
        remainder = Cat(Const(1), reach) + ~Cat(below, magnitude[:bits])
        within = remainder[-1] & ~magnitude[bits:].any()
        return delay(m, Mux(within, remainder[1:-1], 0), name=f"weight{region}")

"""A lane: the column memory and frequency counters of every `lanes`-th name."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from ...selection import standing_layout
from .column_memory import ColumnMemory
from .counters import FrequencyCounters
from .geometry import Geometry
from .preload import LaneImage


class Lane(wiring.Component):
    """Counts the postings that its column memory yields, at its own pace.

    On a clock with no posting, `visit` adds nothing to `visited_row`, which reads or scrubs it; with
    `assign`, a selected lane gives that row its new entry. `LATENCY` clocks after a posting or a visit,
    `standing` is the name's, with a score of 0 outside `context`; `counted` marks those from postings.
    """

    LATENCY = FrequencyCounters.LATENCY + 2

    def __init__(self, geometry: Geometry, image: LaneImage | None) -> None:
        self._config = config = geometry.config
        self.columns = ColumnMemory(geometry, image)
        self.counters = FrequencyCounters(config, image and image.entries)
        super().__init__(
            {
                "visit": In(1),
                "visited_row": In(range(config.rows)),
                "assign": In(1),
                "context": In(config.context_bits),
                "standing": Out(standing_layout(config, config.rows)),
                "counted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.columns = columns = self.columns
        m.submodules.counters = counters = self.counters
        standing = Signal.like(self.standing, reset_less=True)
        m.d.comb += [
            counters.valid.eq(delay_flag(m, columns.posting | self.visit, name="valid")),
            counters.row.eq(delay(m, Mux(columns.posting, columns.row, self.visited_row), name="row")),
            counters.weight.eq(delay(m, Mux(columns.posting, columns.weight + 1, 0), name="weight")),
            counters.assign.eq(delay(m, self.assign & columns.selected, name="assign")),
            self.standing.eq(standing),
            self.counted.eq(delay_flag(m, columns.posting, self.LATENCY, name="counted")),
        ]
        m.d.sync += [
            standing.not_row.eq(~counters.counted_row),
            standing.not_size.eq(~counters.entry.size),
            standing.score.eq(Mux(counters.entry.context == self.context, counters.score, 0)),
        ]
        return m

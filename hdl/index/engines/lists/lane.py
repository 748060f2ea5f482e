"""A lane: the column memory and frequency counters of every `lanes`-th name."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ports import forward

from ...engine import Scoring
from ...selection import sort_key_layout
from .column_memory import ColumnMemory
from .contents import LaneImage
from .counters import FrequencyCounters
from .geometry import Geometry


class Lane(wiring.Component):
    """Follows one lane's posting lists and counts their postings, independently of the other lanes.

    It exposes the ports of its `ColumnMemory`, and the `COUNTER_PORTS` of its `FrequencyCounters`. On a clock
    with no posting, `visit` adds 0 to `visited_row`, which reads or scrubs it. With `allocate`, a selected
    lane gives that row its `new_entry`. `LATENCY` clocks after a posting or a visit, `sort_key` is the
    name's, with a score of 0 outside the context of `new_entry`. `counted` marks the keys that come from
    postings.
    """

    LATENCY = 1 + FrequencyCounters.LATENCY + 1
    COUNTER_PORTS = ("epoch", "new_entry", "entry")

    def __init__(self, geometry: Geometry, image: LaneImage | None, scoring: Scoring) -> None:
        config, self._scoring = geometry.config, scoring
        self._columns = ColumnMemory(geometry, image)
        self._counters = FrequencyCounters(config, image and image.entries)
        self.row_latency = self._columns.row_latency
        ports = self._columns.signature.members
        self._column_ports = {name: ports[name] for name in ports if name not in ("posting", "weight")}
        super().__init__(
            {
                **self._column_ports,
                **{name: self._counters.signature.members[name] for name in self.COUNTER_PORTS},
                "visit": In(1),
                "visited_row": In(range(config.rows)),
                "allocate": In(1),
                "sort_key": Out(sort_key_layout(config, config.rows)),
                "counted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.columns = columns = self._columns
        m.submodules.counters = counters = self._counters
        forward(m, self, columns, self._column_ports)
        forward(m, self, counters, self.COUNTER_PORTS)
        sort_key = Signal.like(self.sort_key, name="sort_key_q", reset_less=True)
        m.d.comb += [
            counters.valid.eq(delay_flag(m, columns.posting | self.visit, name="valid")),
            counters.row.eq(delay(m, Mux(columns.posting, columns.row, self.visited_row), name="row")),
            counters.weight.eq(delay(m, Mux(columns.posting, columns.weight + 1, 0), name="weight")),
            counters.allocate.eq(delay(m, self.allocate & self.selected, name="allocate")),
            self.sort_key.eq(sort_key),
            self.counted.eq(delay_flag(m, columns.posting, self.LATENCY, name="counted")),
        ]
        m.d.sync += [
            sort_key.not_row.eq(~counters.counted_row),
            sort_key.not_size.eq(~counters.entry.size),
            sort_key.score.eq(
                Mux(counters.entry.context == self.new_entry.context, self._scoring(counters.score), 0)
            ),
        ]
        return m

"""The list engine's two ways to rank names. `needs_sweep` says which a configuration gets."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ports import forward

from ...engine import ranking_ports, size_shape
from ...selection import Selector, name_of, running_maximum, sort_key_layout, tournament
from .lane import Lane


def _common_ports(config: IndexConfig) -> dict[str, wiring.Member]:
    """`done` is high for one clock, when the lanes have followed their last link. `size` is the query's."""
    return {
        "sort_keys": In(data.ArrayLayout(sort_key_layout(config, config.rows), config.lanes)),
        "done": In(1),
        "size": In(size_shape(config)),
        **ranking_ports(config),
    }


class BestTracker(wiring.Component):
    """Keeps each lane's best name as postings are counted, and then finds the best of all lanes.

    `counted` marks the `sort_keys` that are valid. `ranked` follows `done` by a fixed latency, of two clocks
    for each level of the comparator tree and a few more. The next search may start meanwhile. It never
    stalls.
    """

    DRAIN_CLOCKS = 2
    """From `done` until each lane's maximum includes its last posting."""

    def __init__(self, config: IndexConfig) -> None:
        self._config = config
        super().__init__({"counted": In(config.lanes), **_common_ports(config)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        rounds = ceil_log2(config.lanes)
        drained = delay_flag(m, self.done, self.DRAIN_CLOCKS)
        clear = delay_flag(m, drained, rounds, name="clear")
        maxima = [
            running_maximum(m, key, self.counted[lane], clear, f"best{lane}").as_value()
            for lane, key in enumerate(self.sort_keys)
        ]
        winner, position = tournament(m, maxima)
        best = data.View(sort_key_layout(config, config.rows), winner.value)
        name = name_of(m, config, ~best.not_row, position.value[:rounds])
        latency = winner.latency + name.latency
        m.d.comb += [
            self.ranked.eq(delay_flag(m, drained, latency, name="ranked")),
            self.query_size.eq(delay(m, self.size, self.DRAIN_CLOCKS + latency)),
            self.match.name.eq(name.value),
            self.match.size.eq(delay(m, ~best.not_size, name.latency, name="best_size")),
            self.match.score.eq(delay(m, best.score, name.latency, name="best_score")),
        ]
        return m


class CounterSweep(wiring.Component):
    """Reads the counters after a search, up to the highest row ever written, and ranks them.

    `write` notes `written_row`, and `wipe` forgets those rows. After `done` it asks
    for a `row` on each clock with `read`, pausing while its selector is full. `sort_keys` must follow by
    `READ_CLOCKS`.
    """

    READ_CLOCKS = 1 + Lane.LATENCY

    def __init__(self, config: IndexConfig, top_row: int) -> None:
        self._config, self._top_row = config, top_row
        super().__init__(
            {
                "write": In(1),
                "wipe": In(1),
                "written_row": In(range(config.rows)),
                "radius": In(range(config.radius + 1)),
                "read": Out(1),
                "row": Out(range(config.rows)),
                **_common_ports(config),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.selector = selector = Selector(self._config, self.READ_CLOCKS)
        top_row = Signal.like(self.row, init=self._top_row)
        with m.If(self.wipe):
            m.d.sync += top_row.eq(0)
        with m.Elif(self.write & (self.written_row > top_row)):
            m.d.sync += top_row.eq(self.written_row)

        sweeping = Signal()
        last = self.row == top_row
        with m.If(self.done):
            m.d.sync += [sweeping.eq(1), self.row.eq(0)]
        with m.Elif(self.read):
            m.d.sync += [sweeping.eq(~last), self.row.eq(self.row + 1)]

        forward(m, self, selector, ("radius", "ranked", "match"))
        for given, key in zip(selector.sort_keys, self.sort_keys, strict=True):
            m.d.comb += [given.not_size.eq(key.not_size), given.score.eq(key.score)]
        m.d.comb += [
            self.read.eq(sweeping & selector.has_space),
            selector.query_size.eq(self.size),
            selector.valid.eq(delay_flag(m, self.read, self.READ_CLOCKS)),
            selector.last.eq(delay(m, last, self.READ_CLOCKS, name="last")),
            selector.row.eq(~self.sort_keys[0].not_row),
            self.query_size.eq(selector.ranked_size),
        ]
        return m

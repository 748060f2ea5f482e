"""The one best name of a search that scores a row of names a clock."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.arithmetic import exceeds, multiply
from neural_cortex.hdl.lib.pipeline import delay, delay_flag, hold

from ...engine import match_layout, score_shape
from ...selection import tournament, tournament_clocks

# What a latency of rows + 32 leaves. The last rounds cross the chip, so they get two clocks while it lasts.
TOURNAMENT_CLOCKS = 10


def row_standing(config: IndexConfig, roomiest: int) -> data.StructLayout:
    """`room` is `roomiest` less the size, so that the larger standing is the better match."""
    return data.StructLayout({"room": range(roomiest), "score": score_shape(config)})


class Leader(wiring.Component):
    """A tournament finds each row's best name, and the best of those is kept.

    Rows come in rising order from 0, each marked by `valid`, and its `standings` follow `lead_time` clocks
    later. `match` is the best name up to a row, `latency` clocks after that row's `valid`.
    """

    def __init__(self, config: IndexConfig, lead_time: int, clocks: int = TOURNAMENT_CLOCKS) -> None:
        self._config = config
        self._clocks = clocks
        self.latency = lead_time + tournament_clocks(config.lanes, clocks) + 2
        super().__init__(
            {
                "valid": In(1),
                "row": In(range(config.rows)),
                "standings": In(data.ArrayLayout(row_standing(config, config.longest), config.lanes)),
                "match": Out(match_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, clocks = self._config, self.latency - 2
        winner, position = tournament(m, [entry.as_value() for entry in self.standings], clocks=self._clocks)
        # Rows come in rising order, so an equal standing rightly stays behind.
        best = Signal.like(self.standings[0], name="best", reset_less=True)
        first_row = delay(m, self.row == 0, clocks, name="first_row")
        leads = delay_flag(m, self.valid, clocks, name="valid") & (first_row | exceeds(winner.value, best))
        with m.If(leads):
            m.d.sync += best.eq(winner.value)
        first_name = hold(m, multiply(m, config.lanes, self.row).at(m, clocks), leads, name="first_name")
        lane = hold(m, position.value, leads, name="lane")
        name = first_name | lane if config.lanes.bit_count() == 1 else first_name + lane
        m.d.comb += [
            self.match.name.eq(delay(m, name, name="name")),
            self.match.size.eq(delay(m, config.longest - best.room, name="size")),
            self.match.score.eq(delay(m, best.score, name="score")),
        ]
        return m

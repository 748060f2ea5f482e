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

# Clocks left for the comparator tree, within a latency of rows + 32. Any to spare go to its last rounds,
# whose wires cross the chip.
TOURNAMENT_CLOCKS = 10


def row_key_layout(config: IndexConfig, largest_size: int) -> data.StructLayout:
    """`inverted_size` is `largest_size` less the size, so that the larger key is the better match."""
    return data.StructLayout({"inverted_size": range(largest_size), "score": score_shape(config)})


class BestTracker(wiring.Component):
    """Finds each row's best name with a comparator tree, and keeps the best of all rows.

    Rows come in rising order from 0, each marked by `valid`, and a row's `sort_keys` follow `key_latency`
    clocks later. `match` is the best name up to a row, `latency` clocks after that row's `valid`. It never
    stalls.
    """

    def __init__(self, config: IndexConfig, key_latency: int, clocks: int = TOURNAMENT_CLOCKS) -> None:
        self._config = config
        self._clocks = clocks
        self.latency = key_latency + tournament_clocks(config.lanes, clocks) + 2
        super().__init__(
            {
                "valid": In(1),
                "row": In(range(config.rows)),
                "sort_keys": In(data.ArrayLayout(row_key_layout(config, config.longest), config.lanes)),
                "match": Out(match_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, clocks = self._config, self.latency - 2
        winner, position = tournament(m, [entry.as_value() for entry in self.sort_keys], clocks=self._clocks)
        # Rows come in rising order, so the lower name wins a tie.
        best = Signal.like(self.sort_keys[0], name="best", reset_less=True)
        first_row = delay(m, self.row == 0, clocks, name="first_row")
        is_better = delay_flag(m, self.valid, clocks, name="valid") & (
            first_row | exceeds(winner.value, best)
        )
        with m.If(is_better):
            m.d.sync += best.eq(winner.value)
        first_name = hold(
            m,
            multiply(m, config.lanes, self.row, "first_name").at(m, clocks, "first_name"),
            is_better,
            name="first_name",
        )
        lane = hold(m, position.value, is_better, name="lane")
        name = first_name | lane if config.lanes.bit_count() == 1 else first_name + lane
        m.d.comb += [
            self.match.name.eq(delay(m, name, name="name")),
            self.match.size.eq(delay(m, config.longest - best.inverted_size, name="size")),
            self.match.score.eq(delay(m, best.score, name="score")),
        ]
        return m

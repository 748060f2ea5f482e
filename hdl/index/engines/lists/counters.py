"""One lane's frequency counters, in an engine that tracks the best name."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.lib.pipeline import delay
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import Ram

from ...engine import score_shape, size_shape
from .forwarding import UPDATE_LATENCY, Forwarding


def entry_layout(config: IndexConfig) -> data.StructLayout:
    """What a search must know of a name besides its score."""
    return data.StructLayout({"size": size_shape(config), "context": config.context_bits})


class FrequencyCounters(Probed, wiring.Component):
    """Keeps a word for each name of a lane: its score, the epoch of that score, and its entry.

    Each clock with `valid` adds `weight` to `row`. After `LATENCY` clocks, `counted_row`, `score` and `entry`
    show the outcome. It never stalls. A score from another `epoch` counts as 0, so nothing is cleared between
    searches. Adding 0 reads a row, and scrubs it before its old epoch is used again. With `allocate` the
    row gets a score of 0 and `new_entry`, which must be stable meanwhile.
    """

    LATENCY = UPDATE_LATENCY

    def __init__(self, config: IndexConfig, entries: Sequence[int] | None) -> None:
        self._config = config
        self._entries = entries
        super().__init__(
            {
                "epoch": In(config.epoch_bits),
                "new_entry": In(entry_layout(config)),
                "valid": In(1),
                "row": In(range(config.rows)),
                "weight": In(range(config.radius + 2)),
                "allocate": In(1),
                "counted_row": Out(range(config.rows)),
                "score": Out(score_shape(config)),
                "entry": Out(entry_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config = self._config
        layout = data.StructLayout(
            {"entry": entry_layout(config), "score": score_shape(config), "epoch": config.epoch_bits}
        )
        m.submodules.counters = ram = Ram(layout.size, config.rows, init=self._entries)
        stored = data.View(layout, ram.read_data)

        forwarding = Forwarding(m, self.valid, self.row)
        rows, valids, ahead = forwarding.addresses, forwarding.valids, forwarding.ahead
        score = Signal.like(self.score, name="score_q", reset_less=True)
        entry = Signal.like(self.entry, name="entry_q", reset_less=True)

        allocating = delay(m, self.allocate, 2, name="allocating")
        current = Mux(stored.epoch == self.epoch, stored.score, 0)
        old_score = forwarding.latest(current, score, cleared=allocating)
        # An entry does not change during a search, so it is forwarded only when the RAM's word is invalid.
        older_entry = delay(m, entry.as_value(), 2, name="older_entry")
        collided = delay(m, ahead[4], name="collided")
        old_entry = delay(m, Mux(collided, older_entry, stored.entry.as_value()), name="old_entry")
        m.d.sync += [
            score.eq(old_score + delay(m, self.weight, 3, name="weight")),
            entry.eq(Mux(delay(m, allocating), self.new_entry.as_value(), old_entry)),
        ]

        m.d.comb += [
            ram.read_address.eq(self.row),
            ram.write_address.eq(rows[-1]),
            ram.write_data.eq(Cat(entry, score, self.epoch)),
            ram.write_enable.eq(valids[-1]),
            self.counted_row.eq(rows[-1]),
            self.score.eq(score),
            self.entry.eq(entry),
        ]
        self.probe(layout=layout, stored=stored, valids=valids, ahead=ahead)
        self.probe(allocating=allocating, old_score=old_score, scratch_rams=[ram])
        return m

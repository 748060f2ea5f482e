"""Drops a set's repeated features as they stream in."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram


class RepeatFilter(Probed, wiring.Component):
    """Detects a set's repeated features, with a bit for each column that marks those seen so far.

    It takes a `feature` on every clock with `valid`. After `LATENCY` clocks `distinct` is high, unless the
    set has had that feature before. Past `longest` distinct features the set is invalid anyway, and is no
    longer tracked. After `last`, a list of the marked features is replayed to clear their bits. Then, and
    after reset, the next set must wait for `ready`.
    """

    LATENCY = READ_LATENCY + 1

    def __init__(self, columns: int, longest: int) -> None:
        self._columns = columns
        self._longest = longest
        super().__init__(
            {
                "valid": In(1),
                "feature": In(range(columns)),
                "last": In(1),
                "distinct": Out(1),
                "ready": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.seen = seen = Ram(1, self._columns)
        m.submodules.marked = marked = Ram(max(len(self.feature), 1), self._longest)

        # A mark comes too late for the next four reads, so those compare with the features ahead of them.
        features, valids = [self.feature], [self.valid]
        for _ in range(self.LATENCY + 1):
            features.append(delay(m, features[-1]))
            valids.append(delay_flag(m, valids[-1]))
        same = Cat(
            valid & (feature == self.feature) for feature, valid in zip(features[1:], valids[1:], strict=True)
        )
        recent = delay(m, delay(m, same, name="same").any(), name="recent")
        m.d.comb += seen.read_address.eq(self.feature)
        m.d.sync += self.distinct.eq(valids[READ_LATENCY] & ~recent & ~seen.read_data)

        count = Signal(range(self._longest + 1))
        has_space = Signal(init=1)
        unmarking = Signal()
        unmark = delay_flag(m, unmarking, READ_LATENCY, name="unmark")
        marks = self.distinct & has_space
        m.d.comb += [
            marked.write_address.eq(count),
            marked.write_data.eq(features[self.LATENCY]),
            marked.write_enable.eq(marks),
        ]
        address = Signal.like(self.feature)
        enable = Signal(init=1)
        m.d.comb += [seen.write_address.eq(address), seen.write_enable.eq(enable)]
        m.d.sync += [
            address.eq(Mux(unmark, marked.read_data, features[self.LATENCY])),
            seen.write_data.eq(marks),
            enable.eq(marks | unmark),
            marked.read_address.eq(count - 1),
            unmarking.eq(0),
        ]

        ended = delay_flag(m, self.last, self.LATENCY, name="ended")
        unmarked = Signal()
        m.d.sync += self.ready.eq(unmarked)
        with m.FSM(name="filter"):
            with m.State("WIPE"):
                m.d.sync += [address.eq(address + 1), enable.eq(1)]
                with m.If(address == self._columns - 1):
                    m.d.sync += unmarked.eq(1)
                    m.next = "MARK"
            with m.State("MARK"):
                with m.If(self.last):
                    m.d.sync += unmarked.eq(0)
                with m.If(marks):
                    m.d.sync += [count.eq(count + 1), has_space.eq(count != self._longest - 1)]
                with m.If(ended):
                    m.next = "UNMARK"
            with m.State("UNMARK"):
                # The last bits are cleared while the next set's first beat makes its way here.
                with m.If(count != 0):
                    m.d.sync += [count.eq(count - 1), unmarking.eq(1)]
                with m.Else():
                    m.d.sync += [unmarked.eq(1), has_space.eq(1)]
                    m.next = "MARK"
        self.probe(same=same, valids=valids, recent=recent, has_space=has_space)
        self.probe(seen=seen.read_data, scratch_rams=[seen, marked])
        return m

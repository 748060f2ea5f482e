"""The packed engine's jobs on one name or on all: write, erase, read and wipe."""

from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import exceeds
from neural_cortex.hdl.lib.pipeline import delay, delay_flag

from ...engine import Job
from .geometry import Geometry
from .layout import entry_layout, levels_layout
from .row_memory import RowMemory, access_ports, fetch_latency


def longest_job(geometry: Geometry) -> int:
    """A bound on the clocks that maintenance takes to finish, or to offer its next beat."""
    return geometry.depth + geometry.config.lanes + 64


class Maintenance(wiring.Component):
    """Sequences the packed engine's writes, erases, reads and wipes, on a `RowMemory` that is reading `row`.

    `start` begins `job`, and `done` is high for one clock at its end. The inputs must be stable meanwhile.
    Only `found` has back-pressure.

    A write or an erase changes one entry, and then measures the row's box afresh, at a clock for each lane.
    So a box shrinks again when a name is forgotten, and depends only on what its row now holds.
    """

    def __init__(self, geometry: Geometry, found: Any) -> None:
        self._geometry = geometry
        config = geometry.config
        super().__init__(
            {
                "start": In(1),
                "job": In(Job),
                "done": Out(1),
                "name": In(range(config.names)),
                "lane": In(range(config.lanes)),
                "row": In(range(config.rows)),
                "entry": In(entry_layout(geometry)),
                "memory": In(wiring.Signature(access_ports(geometry))),
                "found": Out(stream.Signature(found)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        geometry, config, memory, found = self._geometry, self._geometry.config, self.memory, self.found
        lane = Signal.like(memory.lane, name="accessed_lane", reset_less=True)
        address = Signal.like(memory.write_address, name="address", reset_less=True)
        entry = Signal(entry_layout(geometry), name="written_entry", reset_less=True)
        m.d.comb += [memory.lane.eq(lane), memory.write_address.eq(address), memory.written_entry.eq(entry)]
        m.d.sync += Cat(memory.write, memory.write_all, self.done).eq(0)

        # A wait lets a write land, and then lets the row reach `fetched`.
        waits = Signal()
        m.d.sync += waits.eq(0)
        landed = delay_flag(m, waits, RowMemory.WRITE_CLOCKS, name="landed")
        arrived = delay_flag(m, landed, RowMemory.LATENCY + fetch_latency(geometry), name="arrived")

        def wait(state: str) -> None:
            m.d.sync += waits.eq(1)
            m.next = state

        def finish() -> None:
            m.d.sync += self.done.eq(1)
            m.next = "IDLE"

        measuring = Signal()
        low, high, measured = self._measure_box(m, measuring) if geometry.bounded else (None,) * 3

        region = Signal(range(config.regions), reset_less=True)
        level = delay(m, memory.fetched.levels[region], name="level")
        m.d.comb += [
            found.payload.present.eq(level != geometry.gap),
            found.payload.feature.eq(level),
            found.payload.name.eq(self.name),
            found.payload.last.eq(region == config.regions - 1),
        ]

        with m.FSM(name="job"):
            with m.State("IDLE"):
                m.d.sync += [lane.eq(self.lane), address.eq(self.row), region.eq(0), entry.eq(self.entry)]
                with m.If(self.job != Job.WRITE):
                    m.d.sync += [entry.eq(0), entry.levels.eq(-1)]
                with m.If(self.start):
                    with m.Switch(self.job):
                        with m.Case(Job.WRITE, Job.ERASE):
                            m.d.sync += memory.write.eq(1)
                            wait("AWAIT_ENTRY" if geometry.bounded else "AWAIT_END")
                        with m.Case(Job.WIPE):
                            m.d.sync += [memory.write_all.eq(1), address.eq(0)]
                            m.next = "WIPE"
                        with m.Default():
                            wait("AWAIT_ROW")
            with m.State("WIPE"):
                m.d.sync += address.eq(address + 1)
                with m.If(address == geometry.depth - 1):
                    wait("AWAIT_END")
                with m.Else():
                    m.d.sync += memory.write_all.eq(1)
            with m.State("AWAIT_END"):
                with m.If(landed):
                    finish()

            with m.State("AWAIT_ROW"):
                with m.If(arrived):
                    m.next = "SELECT_LEVEL"
            with m.State("SELECT_LEVEL"):
                m.next = "OFFER"
            with m.State("OFFER"):
                m.d.comb += found.valid.eq(1)
                with m.If(found.ready & found.payload.last):
                    finish()
                with m.Elif(found.ready):
                    m.d.sync += region.eq(region + 1)
                    m.next = "SELECT_LEVEL"

            if geometry.bounded:
                place, word = self.row[: geometry.place_bits], self.row[geometry.place_bits :]
                with m.State("AWAIT_ENTRY"):
                    m.d.sync += lane.eq(0)
                    with m.If(landed):
                        m.next = "MEASURE"
                with m.State("MEASURE"):
                    m.d.comb += measuring.eq(1)
                    m.d.sync += lane.eq(lane + 1)
                    with m.If(lane == config.lanes - 1):
                        m.next = "WRITE_LOW"
                with m.State("WRITE_LOW"):
                    m.d.sync += [lane.eq(2 * place), address.eq(config.rows + word), entry.levels.eq(low)]
                    m.d.sync += entry.is_box.eq(1)
                    with m.If(measured):
                        m.d.sync += memory.write.eq(1)
                        m.next = "WRITE_HIGH"
                with m.State("WRITE_HIGH"):
                    m.d.sync += [lane[0].eq(1), entry.levels.eq(high), memory.write.eq(1)]
                    wait("AWAIT_END")
        return m

    def _measure_box(self, m: Module, measuring: Any) -> tuple[Any, Any, Any]:
        """The corners over the lanes fetched with `measuring`, and a strobe for when they are complete."""
        geometry, fetched = self._geometry, self.memory.fetched
        arrives = delay_flag(m, measuring, fetch_latency(geometry), name="arrives")
        in_use = delay_flag(m, arrives & (fetched.size != 0), name="in_use")
        levels = delay(m, fetched.levels, name="measured_levels")
        low = Signal(levels_layout(geometry), reset_less=True)
        high = Signal(levels_layout(geometry), reset_less=True)
        with m.If(self.start):
            m.d.sync += [low.eq(-1), high.eq(0)]
        with m.Elif(in_use):
            for least, greatest, level in zip(low, high, levels, strict=True):
                with m.If(exceeds(least, level)):
                    m.d.sync += least.eq(level)
                with m.If(exceeds(level, greatest)):
                    m.d.sync += greatest.eq(level)
        return (
            low,
            high,
            delay_flag(m, delay_flag(m, arrives, name="was_arriving") & ~arrives, name="measured"),
        )

"""The packed engine's jobs on one name or on all: write, erase, read and wipe."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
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
        geometry, memory = self._geometry, self.memory
        # The entry's bits lie all over the chip, so each step is a register and no state is decoded.
        # Those that reach every bit have no reset, which lets the placer put them among the data registers.
        edits, wipes, reads = (
            delay_flag(m, self.start & self.job.matches(*jobs), name=f"{name}_begins")
            for name, jobs in (("edit", (Job.WRITE, Job.ERASE)), ("wipe", (Job.WIPE,)), ("read", (Job.READ,)))
        )
        lane = Signal.like(memory.lane, name="accessed_lane", reset_less=True)
        address = Signal.like(memory.write_address, name="address", reset_less=True)
        entry = Signal(entry_layout(geometry), name="written_entry", reset_less=True)
        m.d.comb += [memory.lane.eq(lane), memory.write_address.eq(address), memory.written_entry.eq(entry)]

        wiped = memory.write_all & (address == geometry.depth - 1)
        m.d.sync += [memory.write.eq(edits), memory.write_all.eq(wipes | (memory.write_all & ~wiped))]
        with m.If(self.start):
            m.d.sync += [lane.eq(self.lane), address.eq(self.row)]
        with m.Elif(wipes | memory.write_all):
            m.d.sync += address.eq(Mux(wipes, 0, address + 1))
        with m.If(delay(m, self.job == Job.WRITE, name="storing")):
            m.d.sync += entry.eq(self.entry)
        with m.Else():
            m.d.sync += [entry.eq(0), entry.levels.eq(-1)]

        last_write = self._rewrite_box(m, edits, lane, address, entry) if geometry.bounded else edits
        landed = delay_flag(m, last_write | wiped, 1 + RowMemory.WRITE_CLOCKS, name="landed")
        m.d.sync += self.done.eq(landed | self._list_levels(m, reads))
        return m

    def _list_levels(self, m: Module, begins: Any) -> Any:
        """Offer each level of the fetched entry, and return a strobe for when the last is taken."""
        geometry, found = self._geometry, self.found
        region = Signal(range(geometry.config.regions), reset_less=True)
        level = delay(m, self.memory.fetched.levels[region], name="level")
        m.d.comb += [
            found.payload.present.eq(level != geometry.gap),
            found.payload.feature.eq(level),
            found.payload.name.eq(self.name),
            found.payload.last.eq(delay(m, region == geometry.config.regions - 1, name="last_region")),
        ]
        taken = found.valid & found.ready
        advances = taken & ~found.payload.last
        fetched = delay_flag(m, begins, 1 + RowMemory.LATENCY + fetch_latency(geometry), name="fetched")
        selected = fetched | delay_flag(m, advances, name="advanced")
        m.d.sync += [
            found.valid.eq(selected | (found.valid & ~taken)),
            region.eq(Mux(begins, 0, region + advances)),
        ]
        return taken & found.payload.last

    def _rewrite_box(self, m: Module, edits: Any, lane: Any, address: Any, entry: Any) -> Any:
        """Once the edit has landed, fetch each lane and write both corners. Returns the second's strobe."""
        geometry, config = self._geometry, self._geometry.config
        begins = delay_flag(m, edits, 1 + RowMemory.WRITE_CLOCKS, name="measuring_begins")
        measuring = Signal()
        m.d.sync += measuring.eq(begins | (measuring & (lane != config.lanes - 1)))
        low, high, measured = self._measure_box(m, measuring)
        writes_low = delay_flag(m, measured, name="writes_low")
        writes_high = delay_flag(m, writes_low, name="writes_high")
        place, word = self.row[: geometry.place_bits], self.row[geometry.place_bits :]
        box_address = delay(m, config.rows + word, name="box_address")
        with m.If(begins):
            m.d.sync += lane.eq(0)
        with m.Elif(measuring):
            m.d.sync += lane.eq(lane + 1)
        with m.If(writes_low | writes_high):
            m.d.sync += [
                lane.eq(Cat(writes_high, place)),
                address.eq(box_address),
                self.memory.write.eq(1),
            ]
        takes_high = delay(m, writes_low, name="takes_high")
        with m.If(delay(m, measured | writes_low, name="takes_corner")):
            m.d.sync += [entry.levels.eq(Mux(takes_high, high, low)), entry.is_box.eq(1)]
        return writes_high

    def _measure_box(self, m: Module, measuring: Any) -> tuple[Any, Any, Any]:
        """The corners over the lanes fetched with `measuring`, and a strobe a clock before they are whole."""
        geometry, fetched = self._geometry, self.memory.fetched
        arrives = delay_flag(m, measuring, fetch_latency(geometry), name="arrives")
        in_use = delay(m, arrives & (fetched.size != 0), name="in_use")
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
        return low, high, delay_flag(m, arrives, name="was_arriving") & ~arrives

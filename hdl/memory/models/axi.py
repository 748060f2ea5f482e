"""A DRAM controller with an AXI4 port."""

from typing import Any

from amaranth import Array, Module, Mux, Signal
from amaranth.lib import data, fifo, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ...lib.pipeline import high_after
from ..axi import axi_signature
from ..port import ExternalMemory
from .storage import storage_signature

# In clocks. They are about those of DDR3 behind a soft controller, seen from 100 MHz.
LATENCY = 24
"""From a burst's address to its first beat, at the least."""
ROW_CHANGE = 3
REFRESH, REFRESH_INTERVAL = 26, 780
ROW_BYTES, BANKS = 2048, 8

_QUEUED_BURSTS = 8
_DECODE_ERROR = 0b11


class AxiMemory(wiring.Component):
    """A memory that serves one burst at a time, in the order of their addresses, at up to a beat a clock.

    A burst waits out the latency while earlier ones move. Changes of row and refreshes stop the data. An
    address outside the memory gets DECERR.
    """

    def __init__(self, memory: ExternalMemory) -> None:
        self._memory = memory
        members = {
            name: member for name, member in axi_signature(memory).members.items() if name != "aresetn"
        }
        super().__init__(
            {"axi": In(wiring.Signature(members)), "storage": Out(storage_signature(memory.axi_width))}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        axi, storage, memory = self.axi, self.storage, self._memory
        beat_bytes = memory.axi_width // 8
        now = Signal(32)
        m.d.sync += now.eq(now + 1)

        layout = data.StructLayout({"write": 1, "address": len(axi.araddr), "length": 8, "time": len(now)})
        m.submodules.bursts = bursts = fifo.SyncFIFO(width=layout.size, depth=_QUEUED_BURSTS)
        newest, burst = data.View(layout, bursts.w_data), data.View(layout, bursts.r_data)
        m.d.comb += [
            axi.awready.eq(bursts.w_rdy),
            axi.arready.eq(bursts.w_rdy & ~axi.awvalid),
            bursts.w_en.eq(axi.awvalid | axi.arvalid),
            newest.write.eq(axi.awvalid),
            newest.address.eq(Mux(axi.awvalid, axi.awaddr, axi.araddr) - memory.axi_base),
            newest.length.eq(Mux(axi.awvalid, axi.awlen, axi.arlen)),
            newest.time.eq(now),
        ]
        beat = Signal(8)
        address = Signal.like(axi.araddr, name="address")
        m.d.comb += address.eq(burst.address + beat * beat_bytes)
        due = bursts.r_rdy & ((now - burst.time)[: len(now)] >= LATENCY - 1)
        available = self._add_rows(m, address, due)

        moving = Signal()
        outside = address >= memory.size
        m.d.comb += [
            axi.wready.eq(available & burst.write & ~axi.bvalid),
            moving.eq(Mux(burst.write, axi.wready & axi.wvalid, available & (axi.rready | ~axi.rvalid))),
            bursts.r_en.eq(moving & (beat == burst.length)),
            storage.enable.eq(moving & ~outside),
            storage.address.eq(address >> exact_log2(beat_bytes)),
            storage.data.eq(axi.wdata),
            storage.mask.eq(Mux(burst.write, axi.wstrb, 0)),
            axi.rdata.eq(storage.word),
        ]
        with m.If(axi.rready):
            m.d.sync += axi.rvalid.eq(0)
        with m.If(axi.bready):
            m.d.sync += axi.bvalid.eq(0)
        with m.If(moving):
            response = Mux(outside, _DECODE_ERROR, 0)
            m.d.sync += beat.eq(Mux(bursts.r_en, 0, beat + 1))
            with m.If(burst.write):
                m.d.sync += [axi.bvalid.eq(bursts.r_en), axi.bresp.eq(response)]
            with m.Else():
                m.d.sync += [axi.rvalid.eq(1), axi.rlast.eq(bursts.r_en), axi.rresp.eq(response)]
        return m

    def _add_rows(self, m: Module, address: Any, due: Any) -> Any:
        """Whether a beat that is `due` can move, as its row is open and no refresh is under way."""
        phase = Signal(range(REFRESH_INTERVAL))
        m.d.sync += phase.eq(Mux(phase == REFRESH_INTERVAL - 1, 0, phase + 1))
        refreshing = phase >= REFRESH_INTERVAL - REFRESH

        page = address[exact_log2(ROW_BYTES) :]
        bank, row = page[: exact_log2(BANKS)], page[exact_log2(BANKS) :]
        rows = Array(Signal(len(row), name=f"row{number}") for number in range(BANKS))
        open_banks = Signal(BANKS)
        opens = Signal()
        opening = high_after(m, opens, ROW_CHANGE - 1, "opening")
        m.d.comb += opens.eq(due & ~refreshing & ~(open_banks.bit_select(bank, 1) & (rows[bank] == row)))
        with m.If(opens):
            m.d.sync += [rows[bank].eq(row), open_banks.bit_select(bank, 1).eq(1)]
        with m.If(refreshing):
            m.d.sync += open_banks.eq(0)
        return due & ~refreshing & ~opens & ~opening

"""An SDRAM chip, and the registers at the FPGA's pads."""

from typing import Any

from amaranth import Array, Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ...lib.pipeline import delay
from ..sdram import BANK_BITS, CAS_LATENCY, DATA_BITS, Command, Geometry, command_on, pins_signature
from .storage import storage_signature


class PadRegisters(wiring.Component):
    """A register for each pin, as a board has between the controller and the chip."""

    def __init__(self, geometry: Geometry) -> None:
        super().__init__({"inner": In(pins_signature(geometry)), "outer": Out(pins_signature(geometry))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for name, member in self.outer.signature.members.items():
            inner, outer = getattr(self.inner, name), getattr(self.outer, name)
            m.d.sync += outer.eq(inner) if member.flow == Out else inner.eq(outer)
        return m


class SdramChip(wiring.Component):
    """A chip in the one mode that the controller sets. It obeys each command, and checks no timing."""

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        super().__init__({"pins": In(pins_signature(geometry)), "storage": Out(storage_signature(DATA_BITS))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins, storage, command = self.pins, self.storage, command_on(self.pins)
        rows = Array(Signal.like(pins.a, name=f"row{bank}") for bank in range(1 << BANK_BITS))
        with m.If(command == Command.ACTIVATE):
            m.d.sync += rows[pins.ba].eq(pins.a)

        # A burst's second word is the other one of its pair.
        begins = command.matches(Command.READ, Command.WRITE)
        address = Signal(range(self._geometry.words))
        writing = Signal()
        m.d.comb += [
            address.eq(delay(m, address) ^ 1),
            writing.eq(delay(m, writing)),
            storage.enable.eq((begins | delay(m, begins, name="begins")) & ~pins.dqm.all()),
            storage.address.eq(address),
            storage.data.eq(pins.dq_o),
            storage.mask.eq(Mux(writing, ~pins.dqm, 0)),
            pins.dq_i.eq(delay(m, storage.word, CAS_LATENCY - 1)),
        ]
        with m.If(begins):
            m.d.comb += [
                address.eq(Cat(pins.a[: self._geometry.column_bits], pins.ba, rows[pins.ba])),
                writing.eq(command == Command.WRITE),
            ]
        return m

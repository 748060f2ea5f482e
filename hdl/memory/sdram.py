"""A controller for 16-bit SDR SDRAM with four banks."""

import math
from enum import IntEnum
from typing import Any, NamedTuple

from amaranth import Cat, Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from ..lib.pipeline import delay, high_after, register
from .buffer import Buffer
from .port import ExternalMemory, MemoryPort
from .runs import Splitter, Stepper, run_layout

DATA_BITS = 16
BANK_BITS = 2
CAS_LATENCY = 2
FASTEST_MHZ = 100
"""Common parts reach no more at this CAS latency."""
POWER_UP_NS = 200_000

# These suit the slowest grades of MT48LC16M16, IS42S16160 and M12L2561616.
_PRECHARGE_NS = _ACTIVATE_NS = 20
_ROW_OPEN_NS = 45
_REFRESH_NS = 70
_REFRESH_INTERVAL_NS = 7_800
_MODE_CLOCKS = 2

_REFRESH_LEAD = 20
"""More clocks than can pass between a refresh falling due and its command."""
_FIRST_REFRESHES = 8
_MODE = CAS_LATENCY << 4 | 0b001  # sequential bursts of two words
_ALL_BANKS = 1 << 10
_READ_CLOCKS = CAS_LATENCY + 3
"""From a step to its word: the controller's register, a pad, the chip, and a pad again."""


class Command(IntEnum):
    """The levels of `ras_n`, `cas_n` and `we_n`, from the highest bit down."""

    LOAD_MODE = 0b000
    REFRESH = 0b001
    PRECHARGE = 0b010
    ACTIVATE = 0b011
    WRITE = 0b100
    READ = 0b101
    NOP = 0b111


class Geometry(NamedTuple):
    """By default that of a 32 MB part. A word's address is its row, then its bank, then its column."""

    row_bits: int = 13
    column_bits: int = 9

    @property
    def words(self) -> int:
        return 1 << self.row_bits + BANK_BITS + self.column_bits


def pins_signature(geometry: Geometry) -> wiring.Signature:
    """As the controller sees them. `dq_o` drives the data pins while `dq_oe` is high."""
    return wiring.Signature(
        {
            **dict.fromkeys(("ras_n", "cas_n", "we_n"), Out(1, init=1)),
            "ba": Out(BANK_BITS),
            "a": Out(geometry.row_bits),
            "dqm": Out(DATA_BITS // 8, init=0b11),
            "dq_o": Out(DATA_BITS),
            "dq_oe": Out(1),
            "dq_i": In(DATA_BITS),
        }
    )


def command_on(pins: Any) -> Any:
    return Cat(pins.we_n, pins.cas_n, pins.ras_n)


class SdramController(wiring.Component):
    """Serves a memory port from SDRAM, at a word a clock. Each of `pins` needs one register at its pad.

    Rows stay open until their bank needs another, or until a refresh. The chip's bursts are two words long,
    so a run needs only every other command, and the next run's row is opened in the gaps.

    Reset starts the chip afresh, so it should come only at power-on. The port's `restart` leaves the chip
    running. `fault` never rises, as an SDRAM reports nothing.
    """

    def __init__(
        self, memory: ExternalMemory, geometry: Geometry, clock_mhz: float, *, power_up_ns: int = POWER_UP_NS
    ) -> None:
        assert memory.word_bits == DATA_BITS and memory.words <= geometry.words and clock_mhz <= FASTEST_MHZ
        self._geometry, self._clock_mhz, self._power_up_ns = geometry, clock_mhz, power_up_ns
        super().__init__({"port": In(MemoryPort(memory)), "pins": Out(pins_signature(geometry))})

    def _clocks(self, nanoseconds: float) -> int:
        return math.ceil(nanoseconds * self._clock_mhz / 1000)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        port = self.port
        runs = run_layout(BANK_BITS + self._geometry.row_bits, self._geometry.column_bits)
        restarted = ResetInserter(port.restart)
        m.submodules.splitter = restarted(splitter := Splitter(port.request.payload.shape(), runs))
        m.submodules.stepper = restarted(stepper := Stepper(runs))
        m.submodules.unwritten = restarted(unwritten := Buffer(port.write.payload.shape()))
        m.submodules.unread = restarted(unread := Buffer(port.read.payload.shape()))
        wiring.connect(m, wiring.flipped(port.request), splitter.request)
        wiring.connect(m, unread.out, wiring.flipped(port.read))
        unwritten.take_from(m, port.write)

        paused = Signal(init=1)
        bus_free, bus_turning = self._add_columns(m, stepper.step, unwritten, unread, paused)
        started = self._add_rows(m, splitter.run, stepper, paused, bus_free, bus_turning)
        idle = started & ~splitter.busy & ~stepper.step.valid & unread.empty
        m.d.sync += port.settled.eq(idle & ~port.request.valid)
        return m

    def _add_columns(
        self, m: Module, steps: Any, unwritten: Buffer, unread: Buffer, paused: Any
    ) -> tuple[Any, Any]:
        """Move a word for each step. Says if the command bus is free, and if it is too soon for a write."""
        pins, step, word = self.pins, steps.payload, unwritten.out.payload
        writing = Signal()
        reading = Signal()
        in_burst = Signal()
        bus_free = Signal()
        m.d.comb += [
            writing.eq(steps.valid & ~paused & step.write & unwritten.out.valid),
            reading.eq(steps.valid & ~paused & ~step.write & unread.room),
            steps.ready.eq(writing | reading),
            unwritten.out.ready.eq(writing),
            unread.reserve.eq(reading),
            bus_free.eq(~steps.ready | in_burst),
        ]
        # DQM hides each word of a burst that no step asked for. In a read it acts with the CAS latency.
        m.d.sync += [
            in_burst.eq(steps.ready & ~step.offset[0] & ~step.last),
            command_on(pins).eq(Mux(bus_free, Command.NOP, Mux(step.write, Command.WRITE, Command.READ))),
            pins.ba.eq(step.block[:BANK_BITS]),
            pins.a.eq(step.offset),
            pins.dqm.eq(Mux(writing, ~word.mask, Mux(reading, 0, -1))),
            pins.dq_o.eq(word.data),
            pins.dq_oe.eq(writing),
        ]
        reads = Signal(_READ_CLOCKS)
        m.d.sync += reads.eq(Mux(self.port.restart, 0, Cat(reading, reads)))
        m.d.comb += [
            unread.push.eq(reads[-1]),
            unread.item.data.eq(pins.dq_i),
            unread.item.last.eq(delay(m, step.last & step.final, _READ_CLOCKS, name="ends_request")),
        ]
        # The data pins rest for a clock between the chip's last word and the controller's first.
        read_begun = steps.valid & ~step.write
        return bus_free, read_begun | high_after(m, read_begun, CAS_LATENCY, "chip_may_drive")

    def _add_refresh_timer(self, m: Module) -> tuple[Any, Any]:
        """A pulse for each refresh that falls due, and a flag that the wait after power-on is over."""
        period = math.floor(_REFRESH_INTERVAL_NS * self._clock_mhz / 1000) - _REFRESH_LEAD
        clocks = Signal(range(period), name="refresh_clocks")
        tick = Signal(name="refresh_tick")
        m.d.sync += [clocks.eq(Mux(tick, 0, clocks + 1)), tick.eq(clocks == period - 2)]
        periods = -(-self._clocks(self._power_up_ns) // period)
        periods_left = Signal(range(periods + 2), init=periods)
        powered = Signal()
        m.d.sync += [periods_left.eq(periods_left - (tick & ~powered)), powered.eq(periods_left == 0)]
        return tick, powered

    def _add_rows(
        self, m: Module, runs: Any, stepper: Stepper, paused: Any, bus_free: Any, bus_turning: Any
    ) -> Any:
        """Start the chip, refresh it, and open each run's row for the stepper. Says if it has started."""
        pins, restart, steps = self.pins, self.port.restart, stepper.step
        bank, row = runs.payload.block[:BANK_BITS], runs.payload.block[BANK_BITS:]
        busy_bank, busy_row = steps.payload.block[:BANK_BITS], steps.payload.block[BANK_BITS:]
        m.d.comb += stepper.run.payload.eq(runs.payload)

        tick, powered = self._add_refresh_timer(m)
        refresh_due = Signal()
        first_refreshes = Signal(range(_FIRST_REFRESHES))
        started = Signal()
        open_banks = Signal(1 << BANK_BITS)
        open_rows = [register(f"open_row{number}", len(row)) for number in range(len(open_banks))]
        row_in_bank = Cat(open_rows).word_select(bank, len(row))
        same_row = delay(m, row_in_bank == row, name="same_row")
        bank_open = delay(m, open_banks.bit_select(bank, 1), name="bank_open")

        # A bank is closed only after its last word, and its shortest time open. After a write it gets two
        # more clocks, which cover the recovery time at any rate up to `FASTEST_MHZ`.
        activating = Signal()
        just_opened = high_after(m, activating, self._clocks(_ROW_OPEN_NS) - 1, "just_opened")
        just_written = pins.dq_oe | delay(m, pins.dq_oe)
        in_use = Signal()
        m.d.comb += in_use.eq(steps.valid & (busy_bank == bank))
        written_in_bank = delay(m, in_use & steps.payload.write, name="written_in_bank")
        bank_busy = delay(m, in_use | written_in_bank, name="bank_busy")

        # A bit for each clock that the last command still needs.
        recovering = Signal(max(self._clocks(_REFRESH_NS), _MODE_CLOCKS))
        m.d.sync += recovering.eq(recovering >> 1)
        recovered = ~recovering[0]

        def give(command: Command, clocks: int) -> None:
            m.d.sync += [command_on(pins).eq(command), recovering.eq((1 << clocks - 1) - 1)]

        def address(bank: Any, lines: Any) -> None:
            with m.If(bus_free):
                m.d.sync += [pins.ba.eq(bank), pins.a.eq(lines)]

        def activate(bank: Any) -> None:
            give(Command.ACTIVATE, self._clocks(_ACTIVATE_NS))
            m.d.comb += activating.eq(1)
            m.d.sync += open_banks.bit_select(bank, 1).eq(1)

        def unless_interrupted() -> None:
            with m.If(restart | refresh_due):
                m.next = "IDLE"

        with m.FSM(name="rows"):
            with m.State("POWER_UP"), m.If(powered):
                m.next = "CLOSE_ALL"
            with m.State("IDLE"):
                with m.If(refresh_due):
                    m.d.sync += paused.eq(1)
                    m.next = "CLOSE_ALL"
                with m.Elif(runs.valid & ~restart):
                    m.next = "LOOK_UP"
            with m.State("LOOK_UP"):
                with m.If(~bank_open):
                    m.next = "OPEN"
                with m.Elif(same_row):
                    m.next = "HAND_OVER"
                with m.Else():
                    m.next = "CLOSE"
                unless_interrupted()
            with m.State("CLOSE"):
                address(bank, 0)
                with m.If(bus_free & ~bank_busy & ~just_opened):
                    give(Command.PRECHARGE, self._clocks(_PRECHARGE_NS))
                    m.d.sync += open_banks.bit_select(bank, 1).eq(0)
                    m.next = "OPEN"
                unless_interrupted()
            with m.State("OPEN"):
                address(bank, row)
                for number, open_row in enumerate(open_rows):
                    with m.If(bank == number):
                        m.d.sync += open_row.eq(row)
                with m.If(bus_free & recovered):
                    activate(bank)
                    m.next = "HAND_OVER"
                unless_interrupted()
            with m.State("HAND_OVER"):
                # The stepper's first command comes a clock after it takes the run.
                with m.If(~recovering[1] & ~(runs.payload.write & bus_turning)):
                    m.d.comb += [stepper.run.valid.eq(1), runs.ready.eq(stepper.run.ready)]
                with m.If(runs.ready):
                    m.next = "IDLE"
                unless_interrupted()

            with m.State("CLOSE_ALL"):
                address(0, _ALL_BANKS)
                with m.If(recovered & ~just_opened & ~just_written):
                    give(Command.PRECHARGE, self._clocks(_PRECHARGE_NS))
                    m.d.sync += open_banks.eq(0)
                    m.next = "REFRESH"
            with m.State("REFRESH"), m.If(recovered):
                give(Command.REFRESH, self._clocks(_REFRESH_NS))
                m.d.sync += [refresh_due.eq(0), first_refreshes.eq(first_refreshes + 1)]
                with m.If(started):
                    m.next = "RESUME"
                with m.Elif(first_refreshes == _FIRST_REFRESHES - 1):
                    m.next = "LOAD_MODE"
            with m.State("LOAD_MODE"):
                address(0, _MODE)
                with m.If(recovered):
                    give(Command.LOAD_MODE, _MODE_CLOCKS)
                    m.d.sync += started.eq(1)
                    m.next = "RESUME"
            with m.State("RESUME"):
                address(busy_bank, busy_row)
                with m.If(recovered):
                    with m.If(steps.valid):
                        activate(busy_bank)
                    m.next = "UNPAUSE"
            with m.State("UNPAUSE"), m.If(~recovering[1]):
                m.d.sync += paused.eq(0)
                m.next = "IDLE"

        with m.If(tick):
            m.d.sync += refresh_due.eq(1)
        return started

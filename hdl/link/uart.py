"""A UART of eight data bits, no parity and one stop bit, at any ratio of clock to baud rate."""

from itertools import count
from typing import Any

from amaranth import Cat, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.link.frames import LINE_BITS_PER_BYTE

MIN_CLOCKS_PER_BIT = 4
RATE_TOLERANCE = 0.003


def _phase_step(clocks_per_bit: float) -> tuple[int, int]:
    """The narrowest accumulator that overflows once a bit, as (width, step)."""
    if clocks_per_bit < MIN_CLOCKS_PER_BIT:
        raise ValueError(f"a bit takes at least {MIN_CLOCKS_PER_BIT} clocks, not {clocks_per_bit}")
    steps = ((width, round((1 << width) / clocks_per_bit)) for width in count(1))
    return next(
        (width, step)
        for width, step in steps
        if abs(step * clocks_per_bit / (1 << width) - 1) < RATE_TOLERANCE
    )


class UartReceiver(wiring.Component):
    """A UART receiver, with no back-pressure.

    `byte` is valid for one clock, in the middle of the stop bit. A bad stop bit is left to the frame's
    checksum.
    """

    def __init__(self, clocks_per_bit: float) -> None:
        self._width, self._step = _phase_step(clocks_per_bit)
        super().__init__({"rx": In(1, init=1), "byte": Out(stream.Signature(8, always_ready=True))})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        synchroniser = Signal(2, init=0b11, reset_less=True)
        m.d.sync += synchroniser.eq(Cat(self.rx, synchroniser))
        line = synchroniser[-1]

        receiving = Signal()
        tick = Signal(reset_less=True)
        phase = Signal(self._width, reset_less=True)
        # Ones, until the start bit has been shifted through to the bottom.
        bits = Signal(9, reset_less=True)
        started = Signal(reset_less=True)
        m.d.sync += self.byte.valid.eq(0)
        m.d.comb += self.byte.payload.eq(bits)
        with m.If(~receiving):
            # Half a bit, less the two clocks that it takes to start and to act on a tick.
            first_phase = min((1 << self._width - 1) + 2 * self._step, (1 << self._width) - 1)
            m.d.sync += [receiving.eq(~line), phase.eq(first_phase), tick.eq(0), bits.eq(-1), started.eq(0)]
        with m.Else():
            m.d.sync += Cat(phase, tick).eq(phase + self._step)
            with m.If(tick):
                m.d.sync += [bits.eq(Cat(bits[1:], line)), started.eq(1), self.byte.valid.eq(~bits[0])]
                glitch = ~started & line
                with m.If(~bits[0] | glitch):
                    m.d.sync += receiving.eq(0)
        return m


class UartTransmitter(wiring.Component):
    """A UART transmitter that takes the next byte during a stop bit, so that bytes have no gap."""

    def __init__(self, clocks_per_bit: float) -> None:
        self._width, self._step = _phase_step(clocks_per_bit)
        super().__init__({"byte": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        tick = Signal(reset_less=True)
        phase = Signal(self._width, reset_less=True)
        m.d.sync += Cat(phase, tick).eq(phase + self._step)

        sending = Signal()
        bits = Signal(9, reset_less=True)
        sent = Signal(range(LINE_BITS_PER_BYTE), reset_less=True)
        m.d.comb += self.byte.ready.eq(~sending)
        with m.If(~sending):
            m.d.sync += [sending.eq(self.byte.valid), bits.eq(self.byte.payload << 1), sent.eq(0)]
        with m.Elif(tick):
            m.d.sync += [Cat(self.tx, bits).eq(Cat(bits, 1)), sent.eq(sent + 1)]
            m.d.sync += sending.eq(sent != LINE_BITS_PER_BYTE - 1)
        return m

"""Line buffers that turn a raster of pixels into the pixels around each one."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.images.window import Tap, reach

from ..lib.pipeline import delay, delay_flag
from ..lib.ram import READ_LATENCY, Ram

WINDOW_LATENCY = READ_LATENCY + 2


class Window(wiring.Component):
    """Line buffers that give the pixels around each pixel of a frame.

    It takes a `pixel` on each clock with `push`, and gives `taps` with `valid`. A pixel's taps follow the
    last pixel within its reach by `WINDOW_LATENCY` clocks. After a frame's last pixel the window pushes
    blanks for itself, except while `hold` is high. The next frame must wait for `last`.
    """

    def __init__(self, side: int, taps: Sequence[Tap]) -> None:
        self._side, self._taps = side, taps
        super().__init__(
            {
                "push": In(1),
                "pixel": In(1),
                "hold": In(1),
                "valid": Out(1),
                "last": Out(1),
                "taps": Out(len(taps)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        side, margin = self._side, reach(self._taps)

        # Where the incoming pixel is. The centre trails it by `margin` rows and `margin` columns.
        row = Signal(range(side + margin + 1))
        column = Signal(range(side))
        flushing = Signal()
        centred = Signal()
        step = Mux(flushing, ~self.hold, self.push)
        frame_ends = (row == side + margin) & (column == margin - 1)
        with m.If(step):
            m.d.sync += column.eq(column + 1)
            with m.If(column == side - 1):
                m.d.sync += [column.eq(0), row.eq(row + 1), flushing.eq(row >= side - 1)]
            with m.If((row == margin) & (column == margin - 1)):
                m.d.sync += centred.eq(1)
            with m.If(frame_ends):
                m.d.sync += [row.eq(0), column.eq(0), flushing.eq(0), centred.eq(0)]

        # One word per column holds that column's previous rows, newest first.
        m.submodules.lines = lines = Ram(2 * margin, side)
        stepped = delay_flag(m, step, READ_LATENCY, name="step")
        above = Mux(delay(m, row == 0, READ_LATENCY, name="first_row"), 0, lines.read_data)
        newest = Cat(delay(m, self.pixel & ~flushing, READ_LATENCY, name="pixel"), above)
        m.d.comb += [
            lines.read_address.eq(column),
            lines.write_address.eq(delay(m, column, READ_LATENCY)),
            lines.write_data.eq(newest),
            lines.write_enable.eq(stepped),
        ]

        # A shift register per row, and one that marks the columns at which a row began.
        recent = {down: Signal(2 * margin + 1, name=f"row{margin + down}") for down, _ in self._taps}
        starts = Signal(2 * margin + 1)
        with m.If(stepped):
            m.d.sync += starts.eq(Cat(lines.write_address == 0, starts))
            m.d.sync += [pixels.eq(Cat(newest[margin - down], pixels)) for down, pixels in recent.items()]
        for bit, (down, right) in enumerate(self._taps):
            nearer, further = sorted((margin, margin - right))
            m.d.sync += self.taps[bit].eq(recent[down][margin - right] & ~starts[nearer:further].any())
        m.d.comb += [
            self.valid.eq(delay_flag(m, step & centred, WINDOW_LATENCY, name="valid")),
            self.last.eq(delay_flag(m, step & frame_ends, WINDOW_LATENCY, name="last")),
        ]
        return m

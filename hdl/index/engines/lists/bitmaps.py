"""The bitmaps of a set index's dense columns, and the counters that add them up."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.hdl.lib.arithmetic import any_of, any_of_clocks
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.ram import READ_LATENCY, Ram

from .shape import SweepShape


def access_layout(shape: SweepShape) -> data.StructLayout:
    """One clock's use of the bitmaps."""
    return data.StructLayout(
        {
            "address": range(shape.bitmap_words),
            "add": 1,  # add the word's bits to the counters
            "first": 1,  # with `add`, the counters start from 0
            "value": 1,  # what an edit writes
            "chosen": shape.width,  # the bits that an edit writes
        }
    )


class BitmapSlice(wiring.Component):
    """A RAM of bitmaps, with a counter for each bit of its word.

    `planes` holds the counters bit by bit, lowest first, and includes an `access` after `LATENCY` clocks.
    With `edit`, the word is read, changed and written back instead. It never stalls.
    """

    LATENCY = READ_LATENCY + 1

    def __init__(self, shape: SweepShape, count_bits: int, init: Sequence[int] | None) -> None:
        self._shape, self._init = shape, init
        super().__init__(
            {
                "access": In(access_layout(shape)),
                "edit": In(1),
                "planes": Out(data.ArrayLayout(shape.width, count_bits)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape = self._shape
        m.submodules.ram = ram = Ram(shape.width, shape.bitmap_words, init=self._init)
        answered, bits = delay(m, self.access, READ_LATENCY), ram.read_data
        m.d.comb += [
            ram.read_address.eq(self.access.address),
            ram.write_address.eq(answered.address),
            ram.write_data.eq(Mux(answered.value, bits | answered.chosen, bits & ~answered.chosen)),
            ram.write_enable.eq(delay_flag(m, self.edit, READ_LATENCY)),
        ]
        carry = bits
        for weight, output in enumerate(self.planes):
            plane = Signal(shape.width, name=f"plane{weight}", reset_less=True)
            with m.If(answered.first):
                m.d.sync += plane.eq(0 if weight else bits)
            with m.Elif(answered.add):
                m.d.sync += plane.eq(plane ^ carry)
            m.d.comb += output.eq(plane)
            carry &= plane
        return m


class Bitmaps(wiring.Component):
    """A chain of slices, in which each does what the one before it did a clock earlier.

    Slice n holds the n-th word of every burst. So no signal has to reach all the slices at once, and their
    counters finish one a clock, in the order in which the sweep wants them. An `access` with `edit` changes
    the slices in `selected`, which must be stable until it has passed them all.

    `first_due` comes with the access that completes a burst, and `next_due` on each clock after, for as many
    words as are wanted. `counts` follows each by `latency` clocks, and is otherwise 0.
    """

    def __init__(self, shape: SweepShape, most: int, init: Sequence[Sequence[int]] | None) -> None:
        self._shape, self._init = shape, init
        self.latency = BitmapSlice.LATENCY + any_of_clocks(shape.slices)
        super().__init__(
            {
                "access": In(access_layout(shape)),
                "edit": In(1),
                "selected": In(shape.slices),
                "first_due": In(1),
                "next_due": In(1),
                "counts": Out(data.ArrayLayout(range(most + 1), shape.width)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        shape, count_bits = self._shape, len(self.counts[0])
        first_due, next_due = (
            delay(m, due, BitmapSlice.LATENCY - 1) for due in (self.first_due, self.next_due)
        )
        due = Signal(shape.slices, reset_less=True)
        m.d.sync += due.eq(Cat(first_due, Mux(next_due, due, 0)))

        access, edit, finished = self.access, self.edit, []
        for index in range(shape.slices):
            if index:
                access, edit = delay(m, access), delay_flag(m, edit)
            m.submodules[f"slice{index}"] = part = BitmapSlice(
                shape, count_bits, self._init[index] if self._init else None
            )
            m.d.comb += [part.access.eq(access), part.edit.eq(edit & self.selected[index])]
            finished.append(Mux(due[index], part.planes, 0))
        planes = any_of(m, finished, "finished").at(m, self.latency - BitmapSlice.LATENCY)
        m.d.comb += self.counts.eq(Cat(planes[name :: shape.width] for name in range(shape.width)))
        return m

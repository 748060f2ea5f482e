"""Bytes into command beats: the inverse of `golden.link.commands.pack_commands`."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from ..lib.pipeline import register


class CommandUnpacker(wiring.Component):
    """Unpacks bytes from the host into command beats, at one bit a clock.

    It rotates the previous beat and replaces its masked bits, so width costs no logic. A beat is offered only
    while `hold` is low. `restart` drops the current block, but not a beat on offer.
    """

    def __init__(self, width: int) -> None:
        self._width = width
        super().__init__(
            {
                "bytes": In(stream.Signature(8)),
                "beats": Out(stream.Signature(width)),
                "hold": In(1),
                "restart": In(1),
                "idle": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        masked, later_mask = register("masked"), register("later_mask", self._width - 1)
        beat = register("beat", self._width)
        reading_mask, first_beat = register("reading_mask"), register("first_beat")
        bits = register("bits", 8)
        used = register("used", 3)
        have_bits = Signal()
        shifting = Signal()
        wanted = first_beat | masked
        # Waiting for bits even where none is wanted would stall a block whose last bits are unmasked.
        step = shifting & (have_bits | ~wanted)

        m.d.comb += [self.bytes.ready.eq(~have_bits), self.beats.payload.eq(beat)]
        with m.If(~have_bits):
            m.d.sync += [bits.eq(self.bytes.payload), used.eq(0), have_bits.eq(self.bytes.valid)]
        with m.Elif(shifting & wanted):
            m.d.sync += [bits.eq(bits[1:]), used.eq(used + 1), have_bits.eq(~used.all())]

        # The wide registers follow a clock behind, so that their enable comes straight from a register.
        shift, replace, new_bit = register("shift"), register("replace"), register("new_bit")
        last_masked = register("last_masked")
        m.d.sync += [shift.eq(step), replace.eq(wanted), new_bit.eq(bits[0])]
        m.d.sync += last_masked.eq(Mux(reading_mask, bits[0], masked))
        shifted_mask = Cat(later_mask[1:], last_masked)
        with m.If(step):
            m.d.sync += masked.eq(Mux(shift, shifted_mask[0], later_mask[0]))
        with m.If(shift):
            m.d.sync += later_mask.eq(shifted_mask)
            m.d.sync += beat.eq(Cat(beat[1:], Mux(replace, new_bit, beat[0])))

        # Both counters end at -1, so that their sign is the whole test.
        bits_left = register("bits_left", signed(self._width.bit_length() + 1))
        beats_left = register("beats_left", signed(9))
        with m.If(~shifting):
            m.d.sync += bits_left.eq(self._width - 2)
        with m.Elif(step):
            m.d.sync += [bits_left.eq(bits_left - 1), shifting.eq(~bits_left[-1])]
        with m.If(self.beats.ready):
            m.d.sync += self.beats.valid.eq(0)

        with m.FSM(name="block") as fsm:
            with m.State("COUNT"):
                m.d.sync += [beats_left.eq(bits), reading_mask.eq(1), first_beat.eq(1)]
                with m.If(have_bits & ~self.beats.valid):
                    m.d.sync += [have_bits.eq(0), shifting.eq(1)]
                    m.next = "MASK"
            with m.State("MASK"):
                with m.If(~shifting):
                    m.d.sync += [reading_mask.eq(0), shifting.eq(1)]
                    m.next = "BEAT"
            with m.State("BEAT"):
                with m.If(~shifting & ~self.hold):
                    m.d.sync += [self.beats.valid.eq(1), first_beat.eq(0), beats_left.eq(beats_left - 1)]
                    m.next = "OFFER"
            with m.State("OFFER"):
                with m.If(~self.beats.valid & beats_left[-1]):
                    with m.If(have_bits & used.any()):  # the padding; an untouched byte starts the next block
                        m.d.sync += have_bits.eq(0)
                    m.next = "COUNT"
                with m.Elif(~self.beats.valid):
                    m.d.sync += shifting.eq(1)
                    m.next = "BEAT"

        with m.If(self.restart):
            m.d.sync += [fsm.state.eq(fsm.state.init), shifting.eq(0), have_bits.eq(0)]
        m.d.comb += self.idle.eq(fsm.ongoing("COUNT") & ~have_bits & ~self.beats.valid)
        return m

"""Between a memory port's words and the wider beats of AXI's data channels."""

from typing import Any

from amaranth import Module, Mux
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from ..lib.pipeline import delay, delay_flag, register
from .axi import axi_signature
from .buffer import Buffer
from .port import ExternalMemory, MemoryPort


def lane_bits(memory: ExternalMemory) -> int:
    """How many bits of a word's address choose its place in a beat."""
    return int(exact_log2(memory.axi_width // memory.word_bits))


class _Beats(wiring.Component):
    """Takes a `step` for each word. While `discarding` it finishes bursts, and on a `fault` needs none."""

    def __init__(self, memory: ExternalMemory, step: data.StructLayout, **members: wiring.Member) -> None:
        self._memory = memory
        super().__init__({"step": In(stream.Signature(step)), "discarding": In(1), "fault": In(1), **members})

    @property
    def _lane(self) -> Any:
        return self.step.payload.offset[: lane_bits(self._memory)]

    @property
    def _ends_beat(self) -> Any:
        return self.step.payload.last | self._lane.all()


def _axi_members(memory: ExternalMemory, *names: str) -> dict[str, wiring.Member]:
    return {name: axi_signature(memory).members[name] for name in names}


class BeatReader(_Beats):
    """Holds each beat that is read while its words go out, at one a clock."""

    CHANNEL = ("rdata", "rvalid", "rready")

    def __init__(self, memory: ExternalMemory, step: data.StructLayout) -> None:
        words = MemoryPort(memory).members["read"].flip()
        super().__init__(
            memory, step, **_axi_members(memory, *self.CHANNEL), words=words, holding=Out(1), empty=Out(1)
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unread = unread = Buffer(self.words.payload.shape())
        wiring.connect(m, unread.out, wiring.flipped(self.words))
        step, reading = self.step.payload, self.step.ready
        beat = register("beat", len(self.rdata))
        with m.If(self.rready):
            m.d.sync += [beat.eq(self.rdata), self.holding.eq(self.rvalid)]
        with m.If(self.discarding):
            m.d.sync += self.holding.eq(0)
        word = Mux(self.fault, 0, beat.word_select(self._lane, self._memory.word_bits))
        m.d.comb += [
            reading.eq(self.step.valid & unread.room & (self.holding | self.fault)),
            self.rready.eq(~self.holding | reading & self._ends_beat),
            self.empty.eq(unread.empty),
            unread.reserve.eq(reading),
            unread.push.eq(delay_flag(m, reading, name="reading")),
            unread.item.data.eq(delay(m, word, name="word")),
            unread.item.last.eq(delay(m, step.last & step.final, name="ends_request")),
        ]
        return m


class BeatWriter(_Beats):
    """Gathers words into the beats of one burst at a time. Each beat takes a clock more than its words.

    `start` begins a burst of `length` + 1 beats, and `sending` is high until the last has gone. All that the
    memory can see is reset only by `aresetn`.
    """

    CHANNEL = ("aresetn", "wdata", "wstrb", "wlast", "wvalid", "wready")

    def __init__(self, memory: ExternalMemory, step: data.StructLayout) -> None:
        members = {"words": MemoryPort(memory).members["write"].flip(), "start": In(1), "length": In(8)}
        super().__init__(memory, step, **_axi_members(memory, *self.CHANNEL), **members, sending=Out(1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.unwritten = unwritten = Buffer(self.words.payload.shape())
        unwritten.take_from(m, self.words)
        word, writing, memory = unwritten.out.payload, self.step.ready, self._memory
        beat = register("beat", len(self.wdata))
        strobes = register("strobes", len(self.wstrb))
        beats_left = register("beats_left", len(self.length))
        in_burst = register("in_burst")
        offered = register("offered")
        m.d.comb += [
            writing.eq(self.step.valid & unwritten.out.valid & (~offered | self.fault)),
            unwritten.out.ready.eq(writing),
            self.wdata.eq(beat),
            self.wstrb.eq(strobes),
            self.wlast.eq(beats_left == 0),
            self.wvalid.eq(offered),
            self.sending.eq(in_burst),
        ]
        with m.If(writing & ~self.discarding):
            m.d.sync += [
                beat.word_select(self._lane, memory.word_bits).eq(word.data),
                strobes.word_select(self._lane, memory.word_bytes).eq(word.mask),
            ]
        with m.If(~offered):
            m.d.sync += offered.eq(in_burst & (self.discarding | writing & self._ends_beat))
        with m.Elif(self.wready):
            m.d.sync += [
                offered.eq(0),
                strobes.eq(0),
                beats_left.eq(beats_left - 1),
                in_burst.eq(~self.wlast),
            ]
        with m.If(self.start):
            m.d.sync += [in_burst.eq(1), strobes.eq(0), beats_left.eq(self.length)]
        with m.If(~self.aresetn):
            m.d.sync += [in_burst.eq(0), offered.eq(0)]
        return m

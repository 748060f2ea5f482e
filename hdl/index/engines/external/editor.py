"""Changing the columns in external memory, one posting at a time."""

from enum import IntEnum
from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import exact_log2

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.golden.index.external import BLOCK_WORDS, POINTER_WORDS, WORD_BITS
from neural_cortex.hdl.lib.pipeline import delay, register

from .fetcher import BLOCK_BITS, LANE_BITS, burst_layout, one_hot, word_layout


class Edit(IntEnum):
    ADD = 0  # put the name in the column at `address`
    REMOVE = 1  # take it out again; in a list, its posting is at `posting`
    ENTER = 2  # write `entry` at `address`
    ZERO = 3  # clear the block at `address`


class Editor(wiring.Component):
    """Carries out an `edit` for the name at `place` of a segment, and keeps the pool of chunks.

    A pulse on `start` begins it, and the inputs must be stable until the pulse on `done`. A column's
    `address` is that of its pointer if it `is_list`, and otherwise that of the name's word in its bitmap.

    Only the newest chunk of a list is ever part-filled: a posting that is removed is replaced by the list's
    last. A chunk that this empties joins a list of free chunks, which are used before any fresh one. `wipe`
    makes all of them fresh. At first, `chunks_used` are not.
    """

    def __init__(self, config: IndexConfig, port: wiring.Signature, chunks_used: int) -> None:
        self._config, self._chunks_used = config, chunks_used
        address = range(config.memory_map.words)
        super().__init__(
            {
                "wipe": In(1),
                "start": In(1),
                "edit": In(Edit),
                "address": In(address),
                "is_list": In(1),
                "place": In(range(config.segment)),
                "posting": In(address),
                "entry": In(WORD_BITS),
                "done": Out(1),
                "burst": Out(stream.Signature(burst_layout(config))),
                "write": port.members["write"],
                "valid": In(1),
                "word": In(word_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        memory, burst = self._config.memory_map, self.burst
        chunk_bits, address_bits = exact_log2(memory.chunk), len(self.address)

        # Each step of an edit asks for one burst, and the next step waits until that is over.
        outgoing, incoming = (register(name, POINTER_WORDS * WORD_BITS) for name in ("outgoing", "incoming"))
        unwritten = register("unwritten", BLOCK_BITS)
        reading = Signal()
        steps = Signal()
        m.d.sync += [steps.eq(~(steps | burst.valid | self.write.valid | reading)), self.done.eq(0)]
        m.d.comb += [self.write.payload.data.eq(outgoing), self.write.payload.mask.eq(-1)]
        with m.If(burst.ready):
            m.d.sync += burst.valid.eq(0)
        with m.If(self.write.valid & self.write.ready):
            m.d.sync += [outgoing.eq(outgoing[WORD_BITS:]), unwritten.eq(unwritten - 1)]
            m.d.sync += self.write.valid.eq(unwritten != 0)
        with m.If(self.valid):
            m.d.sync += incoming.eq(Cat(incoming[WORD_BITS:], self.word.data))
            with m.If(self.word.last):
                m.d.sync += reading.eq(0)

        def ask(address: Any, words: int, then: str, *, writes: bool) -> None:
            m.d.sync += [burst.valid.eq(1), burst.payload.write.eq(writes)]
            m.d.sync += [burst.payload.address.eq(address), burst.payload.extra.eq(words - 1)]
            m.next = then

        def read(address: Any, words: int, then: str) -> None:
            m.d.sync += reading.eq(1)
            ask(address, words, then, writes=False)

        def write(address: Any, words: int, value: Any, then: str) -> None:
            m.d.sync += [self.write.valid.eq(1), outgoing.eq(value), unwritten.eq(words - 1)]
            ask(address, words, then, writes=True)

        def start_of(chunk: Any) -> Any:
            return Cat(Const(0, chunk_bits), chunk)

        word, pointer = incoming[WORD_BITS:], incoming[:address_bits]
        tail = register("tail", address_bits)  # the list's last posting
        slot, chunk = tail[:chunk_bits], tail[chunk_bits:]
        first_chunk = memory.pool // memory.chunk
        fresh = Signal.like(chunk, name="fresh", init=(first_chunk + self._chunks_used) % (1 << len(chunk)))
        free = Signal.like(chunk, name="free")
        taken = register("taken", len(chunk))
        needs_chunk = delay(m, (pointer == 0) | pointer[:chunk_bits].all(), name="needs_chunk")
        has_free = delay(m, free.any(), name="has_free")
        is_only = delay(m, slot == POINTER_WORDS, name="is_only")
        bit = delay(m, one_hot(self.place[:LANE_BITS]), name="bit")
        with m.If(self.wipe):
            m.d.sync += [fresh.eq(first_chunk), free.eq(0)]

        with m.FSM(name="edit"):
            with m.State("IDLE"), m.If(self.start):
                m.next = "BEGIN"
            with m.State("BEGIN"), m.If(steps):
                with m.If(self.edit == Edit.ZERO):
                    write(self.address, BLOCK_WORDS, 0, "END")
                with m.Elif(self.edit == Edit.ENTER):
                    write(self.address, 1, self.entry, "END")
                with m.Elif(~self.is_list):
                    read(self.address, 1, "FLIP")
                with m.Else():
                    read(self.address, POINTER_WORDS, "APPEND")
                    with m.If(self.edit == Edit.REMOVE):
                        m.next = "SHORTEN"
            with m.State("FLIP"), m.If(steps):
                write(self.address, 1, word ^ bit, "END")

            with m.State("APPEND"), m.If(steps):
                m.d.sync += [tail.eq(pointer), taken.eq(Mux(has_free, free, fresh))]
                with m.If(~needs_chunk):
                    m.d.sync += slot.eq(pointer + 1)
                    m.next = "POST"
                with m.Elif(has_free):
                    read(start_of(free), POINTER_WORDS, "REUSE")
                with m.Else():
                    m.d.sync += fresh.eq(fresh + 1)
                    m.next = "LINK"
            with m.State("REUSE"), m.If(steps):
                m.d.sync += free.eq(pointer[chunk_bits:])
                m.next = "LINK"
            with m.State("LINK"), m.If(steps):
                m.d.sync += [chunk.eq(taken), slot.eq(POINTER_WORDS)]
                write(start_of(taken), POINTER_WORDS, tail, "POST")
            with m.State("POST"), m.If(steps):
                write(tail, 1, self.place, "POINT")

            with m.State("SHORTEN"), m.If(steps):
                m.d.sync += tail.eq(pointer)
                read(pointer, 1, "MOVE")
            with m.State("MOVE"), m.If(steps):
                m.d.sync += slot.eq(slot - 1)
                write(self.posting, 1, word, "POINT")
                with m.If(is_only):
                    m.next = "UNLINK"
            with m.State("UNLINK"), m.If(steps):
                read(start_of(chunk), POINTER_WORDS, "RELEASE")
            with m.State("RELEASE"), m.If(steps):
                m.d.sync += [free.eq(chunk), tail.eq(pointer)]
                write(start_of(chunk), POINTER_WORDS, start_of(free), "POINT")

            with m.State("POINT"), m.If(steps):
                write(self.address, POINTER_WORDS, tail, "END")
            with m.State("END"), m.If(steps):
                m.d.sync += self.done.eq(1)
                m.next = "IDLE"
        return m

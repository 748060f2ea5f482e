"""A core whose beats drive a memory port directly, with random traffic and what that must give."""

import random
from dataclasses import dataclass
from enum import IntEnum

from amaranth import Module, Signal
from amaranth.lib.wiring import Out

from neural_cortex.golden.config import Config
from neural_cortex.golden.layout import Field, Layout
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.memory.port import LONGEST_REQUEST, MemoryPort


class Op(IntEnum):
    READ = 0
    WRITE = 1
    WORD = 2
    SETTLE = 3
    RESTART = 4


@dataclass(frozen=True)
class PortConfig(Config):
    word_bits: int = 16

    table = "port"
    ops = Op
    statuses = IntEnum("Status", ["DONE"])
    settings = ()

    @property
    def command_layout(self):
        return Layout(Field("op", 3, ""), Field("number", 32, ""), Field("count", 11, ""))

    @property
    def result_layout(self):
        return Layout(Field("fault", 1, ""), Field("ends", 1, ""), Field("word", self.word_bits, ""))


class PortCore(Core):
    """READ and WRITE request `count` words at address `number`. WORD gives `number` with the mask `count`.

    Each word read is a result beat. SETTLE ends an operation, once the port has settled.
    """

    def __init__(self, memory):
        config = PortConfig(memory.word_bits)
        super().__init__(config, patience=memory.patience + LONGEST_REQUEST, memory=Out(MemoryPort(memory)))

    def elaborate(self, platform):
        m = Module()
        port, command, result, beat = self.memory, self.command, self.result, self.command.payload
        restart = Signal(init=1)
        started = Signal()
        room = Signal()
        offered = Signal()
        m.d.sync += [
            restart.eq(offered & (beat.op == Op.RESTART)),
            started.eq(started | port.settled & ~restart),
        ]
        m.d.comb += [
            port.restart.eq(restart),
            room.eq(result.ready | ~result.valid),
            offered.eq(command.valid & started & ~restart),
            port.request.payload.write.eq(beat.op == Op.WRITE),
            port.request.payload.address.eq(beat.number),
            port.request.payload.length.eq(beat.count),
            port.write.payload.data.eq(beat.number),
            port.write.payload.mask.eq(beat.count),
            port.request.valid.eq(offered & beat.op.matches(Op.READ, Op.WRITE)),
            port.write.valid.eq(offered & (beat.op == Op.WORD)),
            port.read.ready.eq(room),
        ]
        with m.If(started & ~restart), m.Switch(beat.op):
            with m.Case(Op.READ, Op.WRITE):
                m.d.comb += command.ready.eq(port.request.ready)
            with m.Case(Op.WORD):
                m.d.comb += command.ready.eq(port.write.ready)
            with m.Case(Op.SETTLE):
                m.d.comb += command.ready.eq(port.settled & room)
            with m.Default():
                m.d.comb += command.ready.eq(1)
        with m.If(room):
            m.d.sync += [result.valid.eq(0), result.payload.eq(0)]
            with m.If(port.read.valid & ~restart):
                m.d.sync += [result.valid.eq(1), result.payload.fault.eq(port.fault)]
                m.d.sync += [result.payload.word.eq(port.read.payload.data)]
                m.d.sync += [result.payload.ends.eq(port.read.payload.last)]
            with m.Elif(command.valid & command.ready & beat.last):
                m.d.sync += [
                    result.valid.eq(1),
                    result.payload.fault.eq(port.fault),
                    result.payload.last.eq(1),
                ]
        return m


class Script:
    """Beats for a `PortCore`, and the results of a plain array of bytes that starts as `image`."""

    def __init__(self, memory, image=b"", seed=0):
        self.memory, self.config, self.random = memory, PortConfig(memory.word_bits), random.Random(seed)
        self.bytes, self.commands, self.results = dict(enumerate(image)), [], []

    def write(self, address, length, *, masked=False):
        size = self.memory.word_bytes
        self.commands.append((0, Op.WRITE, address, length))
        for place in range(address, address + length):
            word, mask = self.random.randbytes(size), self.random.getrandbits(size) if masked else 2**size - 1
            self.commands.append((0, Op.WORD, int.from_bytes(word, "little"), mask))
            self.bytes |= {place * size + byte: word[byte] for byte in range(size) if mask >> byte & 1}
        return self

    def read(self, address, length):
        size = self.memory.word_bytes
        self.commands.append((0, Op.READ, address, length))
        for place in range(address, address + length):
            word = bytes(self.bytes[place * size + byte] for byte in range(size))
            self.results.append((0, place == address + length - 1, int.from_bytes(word, "little")))
        return self

    def settle(self):
        self.commands.append((1, Op.SETTLE, 0, 0))
        self.results.append((1, 0, 0))
        return self

    def mix(self, requests, span=48):
        """Random requests in stretches that cross rows and pages, in several rows of each bank."""
        ends = [2048 * self.random.randrange(1, self.memory.words // 2048) + 512 * n for n in (0, 0, 1, 2, 3)]
        starts = [end - self.random.randrange(span) for end in ends if end + span < self.memory.words]
        for start in (starts := [*starts, 0, self.memory.words - span]):
            self.write(start, span)
        for _ in range(requests):
            length = self.random.choice([1, 1, 2, 3, self.random.randint(1, span)])
            address = self.random.choice(starts) + self.random.randint(0, span - length)
            if self.random.random() < 0.4:
                self.write(address, length, masked=self.random.random() < 0.5)
            else:
                self.read(address, length)
            if self.random.random() < 0.1:
                self.settle()
        return self.settle()

    def take(self):
        """The command words and the result words since the last call."""
        commands, results, self.commands, self.results = self.commands, self.results, [], []
        return (
            _packed(self.config.command_layout, ("last", "op", "number", "count"), commands),
            _packed(self.config.result_layout, ("last", "ends", "word"), results),
        )


def _packed(layout, names, beats):
    columns = ([int(value) for value in column] for column in zip(*beats, strict=True))
    return layout.pack(len(beats), dict(zip(names, columns, strict=True)))

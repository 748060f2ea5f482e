"""A tiny design with a memory, a setting and words of any width, for testing what serves every core."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from amaranth import Module, Signal

from neural_cortex.golden.config import Config, Setting
from neural_cortex.golden.layout import Field, Layout
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.lib.ram import Ram

SLOTS = 5


class Op(IntEnum):
    SWAP = 0
    SET_OFFSET = 1
    HANG = 2
    BABBLE = 3


class Status(IntEnum):
    DONE = 1


@dataclass(frozen=True)
class ToyConfig(Config):
    bytes: int = 9

    table = "toy"
    ops = Op
    statuses = Status
    settings = (Setting("offset", Op.SET_OFFSET, 0, 7, "added to the first byte"),)

    @property
    def command_layout(self):
        return Layout(Field("op", 2, ""), Field("argument", 3, ""), Field("data", 8, "", self.bytes))

    @property
    def result_layout(self):
        return Layout(Field("status", 1, ""), Field("data", 8, "", self.bytes))


class ToyCore(Core):
    """Each SWAP beat writes its data to a slot and answers with what was there. Reset zeroes the slots."""

    def __init__(self, config=None, *, wipes=True):
        super().__init__(config or ToyConfig(), patience=SLOTS + 4)
        self.wipes = wipes

    def elaborate(self, platform):
        m = Module()
        m.submodules.slots = slots = Ram(8 * self.config.bytes, SLOTS)
        beat, offset, wiped = Signal.like(self.command.payload), Signal(3), Signal(range(SLOTS))
        result = self.result.payload
        m.d.comb += slots.read_address.eq(beat.argument)
        with m.FSM():
            with m.State("wipe"):
                m.d.comb += [slots.write_address.eq(wiped), slots.write_enable.eq(self.wipes)]
                m.d.sync += wiped.eq(wiped + 1)
                with m.If(wiped == SLOTS - 1):
                    m.next = "take"
            with m.State("take"):
                m.d.comb += self.command.ready.eq(1)
                with m.If(self.command.valid):
                    m.d.sync += beat.eq(self.command.payload)
                    m.next = "address"
            with m.State("address"):
                m.next = "wait"
            with m.State("wait"), m.If(beat.op != Op.HANG):
                m.next = "swap"
            with m.State("swap"):
                m.d.sync += [
                    result.eq(0),
                    result.status.eq(1),
                    result.last.eq(beat.last & (beat.op != Op.BABBLE)),
                ]
                with m.If(beat.op == Op.SWAP):
                    m.d.sync += [result.data.eq(slots.read_data), result.data[0].eq(slots.read_data + offset)]
                    m.d.comb += [
                        slots.write_address.eq(beat.argument),
                        slots.write_data.eq(beat.data),
                        slots.write_enable.eq(1),
                    ]
                with m.If(beat.op == Op.SET_OFFSET):
                    m.d.sync += offset.eq(beat.argument)
                m.next = "answer"
            with m.State("answer"):
                m.d.comb += self.result.valid.eq(1)
                with m.If(self.result.ready & (beat.op != Op.BABBLE)):
                    m.next = "take"
        return m


def toy_vectors(config, beats, seed=0):
    """Random swaps, and the results that a core just out of reset gives."""
    random = np.random.default_rng(seed)
    last, slot = random.integers(2, size=beats), random.integers(SLOTS, size=beats)
    last[-1] = 1
    data = random.integers(256, size=(beats, config.bytes))
    slots, old = np.zeros((SLOTS, config.bytes), int), np.zeros_like(data)
    for beat in range(beats):
        old[beat], slots[slot[beat]] = slots[slot[beat]].copy(), data[beat]
    return (
        config.command_layout.pack(beats, {"last": last, "argument": slot, "data": data}),
        config.result_layout.pack(beats, {"last": last, "status": 1, "data": old}),
    )

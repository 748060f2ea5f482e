"""A board without hardware: the link's RTL and its core, driven at the pins by a simulated USB bridge."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any, cast

import numpy as np
from amaranth import Module, Signal

from neural_cortex.golden.config import Config, Contents
from neural_cortex.golden.layout import Field, Layout
from neural_cortex.golden.link.frames import BAUD, LINE_BITS_PER_BYTE
from neural_cortex.hdl.core import Core
from neural_cortex.hdl.lib.ports import forward
from neural_cortex.hdl.link import Link
from neural_cortex.hdl.link.uart import MIN_CLOCKS_PER_BIT, UartReceiver
from neural_cortex.hdl.memory.port import memory_ports

from ..simulators import open_simulator

BUFFER_BYTES = 512
STEP_BYTES = 32
"""Byte times in one call to the simulator. A working board is never silent for two steps after a request."""

_SENT = Layout(Field("levels", LINE_BITS_PER_BYTE, "the board's `rx` pin during one byte time"))
_RECEIVED = Layout(Field("present", 1, "1 if a byte came"), Field("byte", 8, "from the board's `tx` pin"))
_IDLE, _STOP_BIT = (1 << LINE_BITS_PER_BYTE) - 1, 1 << LINE_BITS_PER_BYTE - 1


class Bridge(Core):
    """`link` in the shape of a core, for the simulators: each operation is one byte time on both wires."""

    def __init__(self, link: Link) -> None:
        self._link = link
        self._clocks_per_bit = round(link.clocks_per_bit)
        layouts = SimpleNamespace(command_layout=_SENT, result_layout=_RECEIVED)
        patience = 2 * LINE_BITS_PER_BYTE * self._clocks_per_bit
        super().__init__(cast(Config, layouts), patience=patience, **memory_ports(link))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.link = link = self._link
        m.submodules.receiver = receiver = UartReceiver(self._clocks_per_bit)
        forward(m, self, link, self.extra_ports)
        command, result = self.command, self.result
        bit, clock = Signal(range(LINE_BITS_PER_BYTE)), Signal(range(self._clocks_per_bit))
        levels = Signal(LINE_BITS_PER_BYTE, init=_IDLE)
        m.d.comb += [
            link.rx.eq(levels[0]),
            receiver.rx.eq(link.tx),
            command.ready.eq((bit == 0) & (clock == 0)),
        ]
        with m.If(clock != 0):
            m.d.sync += clock.eq(clock - 1)
        with m.Elif(bit != 0):
            m.d.sync += [levels.eq(levels[1:]), bit.eq(bit - 1), clock.eq(self._clocks_per_bit - 1)]
        with m.Elif(command.valid):
            m.d.sync += [
                levels.eq(command.payload.levels),
                bit.eq(len(levels) - 1),
                clock.eq(self._clocks_per_bit - 1),
            ]

        # The board's bytes are not aligned with ours, so one byte time may hold none or two.
        m.d.comb += [
            result.payload.last.eq((bit == 0) & (clock == 1)),
            result.payload.present.eq(receiver.byte.valid),
            result.payload.byte.eq(receiver.byte.payload),
            result.valid.eq(result.payload.last | result.payload.present),
        ]
        return m


class SimulatedBoard:
    """A `Line` to a core behind its link. Its clock runs only while the host reads."""

    name = "serial:sim"

    def __init__(
        self, design: Core | Link, *, waves: Path | None = None, verilog: Path | None = None
    ) -> None:
        """`verilog` is a file of the design's `Bridge`, to run in place of its RTL."""
        link = design if isinstance(design, Link) else quick_link(design)
        self.pins = open_simulator("rtl", Bridge(link), waves=waves, verilog=verilog)
        self.storage = self.pins.storage
        self._unsent = bytearray()
        self._byte_times = 0

    def write(self, data: bytes) -> None:
        self._unsent += data

    def read(self) -> bytes:
        quiet_steps = 0
        while quiet_steps < 2:
            quiet_steps += not self._unsent
            sent = np.frombuffer(self._unsent[:STEP_BYTES], np.uint8)
            del self._unsent[:STEP_BYTES]
            levels = np.full(STEP_BYTES, _IDLE)
            levels[: len(sent)] = sent.astype(np.int64) << 1 | _STOP_BIT
            answer = self.pins.exchange(_SENT.pack(STEP_BYTES, {"last": 1, "levels": levels}))
            self._byte_times += STEP_BYTES
            received = _RECEIVED.unpack(answer.words)
            if received["present"].any():
                return bytes(received["byte"][received["present"] == 1].tolist())
        return b""

    def seconds(self) -> float:
        return self._byte_times * LINE_BITS_PER_BYTE / BAUD

    def close(self) -> None:
        self.pins.close()


def quick_link(core: Core, contents: Contents | None = None) -> Link:
    """`core` behind a link with the slowest clock that the line allows, which is quickest to simulate."""
    return Link(
        core,
        clock_mhz=MIN_CLOCKS_PER_BIT * BAUD / 1e6,
        baud=BAUD,
        buffer_bytes=BUFFER_BYTES,
        contents=contents,
    )

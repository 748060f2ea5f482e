"""Frames from the host, checked and buffered."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.link.frames import (
    CRC_BYTES,
    CRC_RESIDUE,
    END,
    ESCAPE,
    ESCAPE_FLIP,
    REQUEST_HEADER,
    Kind,
)

from ..lib.pipeline import register
from ..lib.ram import READ_LATENCY, Ram
from .crc import Crc

CONTROL = data.StructLayout({"tag": 4, "kind": 3, "short": 1})


def request_signature(buffer_bytes: int) -> wiring.Signature:
    """The latest undamaged request, and the state of the command buffer."""
    return wiring.Signature(
        {
            "arrived": Out(1),
            "restart": Out(1),
            "control": Out(CONTROL),
            "acknowledged": Out(range(buffer_bytes)),
            "expected_tag": Out(4),
            "in_session": Out(1),
            "consumed": Out(8),
        }
    )


class RequestReceiver(wiring.Component):
    """Checks request frames from the host, and buffers their commands.

    It writes each frame's payload behind the commands already buffered, and keeps it only if the frame is
    undamaged and has the expected tag. So a frame that is sent twice is executed once. `request.arrived`,
    `request.restart` and `reset_core` are high for one clock. `line` has no back-pressure, and its bytes must
    be 20 clocks apart.
    """

    def __init__(self, buffer_bytes: int) -> None:
        self._buffer_bytes = buffer_bytes
        super().__init__(
            {
                "line": In(stream.Signature(8, always_ready=True)),
                "commands": Out(stream.Signature(8)),
                "request": Out(request_signature(buffer_bytes)),
                "reset_core": Out(1),
                "empty": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request = self.request
        m.submodules.crc = crc = Crc()
        m.submodules.buffer = buffer = Ram(8, self._buffer_bytes)

        # Undo the escapes.
        byte, escaped = register("current_byte", 8), register("escaped")
        is_end, is_escape, received = register("is_end"), register("is_escape"), register("received")
        take, end = register("take"), register("frame_ends")
        m.d.sync += [
            received.eq(self.line.valid),
            is_end.eq(self.line.payload == END),
            is_escape.eq(self.line.payload == ESCAPE),
            take.eq(received & ~is_end & ~is_escape),
            end.eq(received & is_end),
        ]
        with m.If(self.line.valid):
            m.d.sync += byte.eq(self.line.payload ^ Mux(escaped, ESCAPE_FLIP, 0))
        with m.If(received):
            m.d.sync += escaped.eq(is_escape)

        # Sort the bytes into header and payload. A pointer's extra bit tells a full buffer from an empty one.
        pointer = range(2 * self._buffer_bytes)
        written = register("written", pointer)
        kept = Signal(pointer)
        consumed = Signal(pointer)
        seen = register("seen", REQUEST_HEADER.size + CRC_BYTES)
        control, acknowledged = register("control", CONTROL), register("acknowledged", 16)
        full, overflowed, write = register("full"), register("overflowed"), register("write")
        in_payload = take & seen[REQUEST_HEADER.size - 1]
        m.d.sync += [full.eq(written ^ consumed == self._buffer_bytes), write.eq(in_payload & ~full)]
        with m.If(take):
            m.d.sync += seen.eq(Cat(1, seen))
        for index, field in enumerate((control, acknowledged[:8], acknowledged[8:])):
            with m.If(~seen[index]):
                m.d.sync += field.eq(byte)
        with m.If(in_payload & full):
            m.d.sync += overflowed.eq(1)
        with m.If(write):
            m.d.sync += written.eq(written + 1)
        m.d.comb += [
            crc.feed.eq(take),
            crc.data.eq(byte),
            buffer.write_address.eq(written),
            buffer.write_data.eq(byte),
            buffer.write_enable.eq(write),
        ]

        # Check the frame at its end, then prepare for the next.
        intact, in_turn, good, keep = (register(name) for name in ("intact", "in_turn", "good", "keep"))
        after_end = Signal(4, init=0b1000)
        m.d.sync += [
            intact.eq(crc.register == CRC_RESIDUE),
            in_turn.eq((control.kind == Kind.DATA) & (control.tag == request.expected_tag)),
            good.eq(end & intact & seen[-1] & ~overflowed),
            keep.eq(good & in_turn & request.in_session),
            request.arrived.eq(good),
            request.restart.eq(good & ((control.kind == Kind.RESTART) | (control.kind == Kind.RESET))),
            self.reset_core.eq(good & (control.kind == Kind.RESET)),
            after_end.eq(Cat(end, after_end)),
        ]
        with m.If(good):
            m.d.sync += [request.control.eq(control), request.acknowledged.eq(acknowledged)]
        with m.If(keep):
            m.d.sync += [kept.eq(written - CRC_BYTES), request.expected_tag.eq(request.expected_tag + 1)]
        m.d.comb += crc.clear.eq(after_end[-1])
        with m.If(after_end[-1]):
            m.d.sync += [written.eq(kept), seen.eq(0), overflowed.eq(0)]

        # Offer the oldest byte, once its address has been stable for as long as a read takes.
        settled = Signal(READ_LATENCY + 1)
        taken = register("taken")
        m.d.sync += [
            self.empty.eq(kept == consumed),
            taken.eq(self.commands.valid & self.commands.ready),
            settled.eq(Cat(1, settled)),
            self.commands.valid.eq(settled[-1] & ~self.empty),
        ]
        m.d.comb += [
            buffer.read_address.eq(consumed),
            self.commands.payload.eq(buffer.read_data),
            request.consumed.eq(consumed[-8:]),
        ]
        with m.If(taken):
            m.d.sync += consumed.eq(consumed + 1)
        with m.If(self.commands.valid & self.commands.ready | request.restart):
            m.d.sync += [settled.eq(0), self.commands.valid.eq(0)]
        with m.If(request.restart):
            m.d.sync += [kept.eq(0), consumed.eq(0), taken.eq(0), request.expected_tag.eq(0)]
            m.d.sync += request.in_session.eq(1)
        return m

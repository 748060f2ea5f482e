"""Frames to the host, and the buffer that keeps results until the host has acknowledged them."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.link.frames import CRC_BYTES, END, ESCAPE, ESCAPE_FLIP, SHORT_REPLY_BYTES, Kind

from ..lib.pipeline import register
from ..lib.ram import Ram
from .crc import Crc
from .requests import request_signature


class ReplySender(wiring.Component):
    """Sends reply frames to the host, and keeps results until the host has acknowledged them.

    It answers the latest request with the results not yet sent, and any unanswered requests before it share
    the reply. `results` stalls while the buffer is full. One RAM holds the results in its lower half and
    `description` in its upper, which saves a block.
    """

    def __init__(self, buffer_bytes: int, description: bytes) -> None:
        self._result_bytes = buffer_bytes // 2
        self._description = description
        if len(description) > self._result_bytes:
            raise ValueError(f"a description of {len(description)} bytes needs a buffer of twice as many")
        super().__init__(
            {
                "request": In(request_signature(buffer_bytes)),
                "results": In(stream.Signature(8)),
                "idle": In(1),
                "mid_operation": In(1),
                "moving": In(1),
                "line": Out(stream.Signature(8)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, size = self.request, self._result_bytes
        m.submodules.crc = crc = Crc()
        m.submodules.buffer = buffer = Ram(8, 2 * size, init=bytes(size) + self._description)

        # Take a result byte at most every third clock, which leaves time to notice a full buffer.
        written, sent = register("written", range(2 * size)), register("sent", range(2 * size))
        full, wrote = register("full"), register("wrote")
        m.d.sync += [
            full.eq(written ^ request.acknowledged == size),
            self.results.ready.eq(self.results.valid & ~full & ~self.results.ready & ~wrote),
            wrote.eq(self.results.ready),
        ]
        m.d.comb += [
            buffer.write_address.eq(written[:-1]),
            buffer.write_data.eq(self.results.payload),
            buffer.write_enable.eq(self.results.ready),
        ]
        with m.If(self.results.ready):
            m.d.sync += written.eq(written + 1)
        with m.If(request.restart):
            m.d.sync += written.eq(0)

        # What is left to send. `more` lags by two clocks, as the data of a byte just written does.
        describing, short, cut = register("describing"), register("short"), register("cut")
        unsent, undescribed, more = register("unsent"), register("undescribed"), register("more")
        m.d.sync += [
            unsent.eq(sent != written),
            undescribed.eq(sent != len(self._description)),
            more.eq(Mux(describing, undescribed, unsent & ~cut)),
        ]
        m.d.comb += buffer.read_address.eq(Cat(sent[:-1], describing))

        # `place` is one-hot: a bit for each byte after the first, except that the whole payload has one.
        moved = register("moved")
        pending = Signal()
        offset = Cat(sent, Const(0, 16))
        header = (
            Cat(request.expected_tag, self.idle, self.mid_operation, moved, request.in_session),
            request.consumed,
            offset[:8],
            offset[8:16],
        )
        place = register("place", len(header) + 1 + CRC_BYTES + 1)
        at_payload, at_end = place[len(header)], place[-1]
        byte, special, in_crc = register("current_byte", 8), register("special"), register("in_crc")
        following = Mux(at_payload, buffer.read_data, 0) | Mux(in_crc, ~crc.register[:8], 0)
        for index, field in enumerate(header):
            following |= Mux(place[index], field, 0)
        was_crc, advance = register("was_crc"), register("advance")
        m.d.sync += [in_crc.eq(place[-1 - CRC_BYTES : -1].any()), advance.eq(0)]
        m.d.comb += crc.data.eq(byte ^ was_crc.replicate(8))
        with m.If(advance):
            at_boundary = sent[: SHORT_REPLY_BYTES.bit_length() - 1].all()
            m.d.sync += [sent.eq(sent + 1), cut.eq(short & at_boundary)]

        with m.FSM(name="frame"):
            with m.State("IDLE"):
                m.d.comb += crc.clear.eq(1)
                m.d.sync += [byte.eq(request.control), place.eq(1), was_crc.eq(0), cut.eq(0), pending.eq(0)]
                with m.If(pending):
                    m.next = "START"
            with m.State("START"):
                control = request.control.shape()(byte)
                m.d.sync += [describing.eq(control.kind == Kind.DESCRIBE), short.eq(control.short)]
                with m.If(control.kind != Kind.DATA):
                    m.d.sync += sent.eq(request.acknowledged)
                m.next = "FEED"
            with m.State("FEED"):
                m.d.comb += crc.feed.eq(1)
                m.d.sync += special.eq((byte == END) | (byte == ESCAPE))
                m.next = "SEND"
            with m.State("SEND"):
                m.d.comb += [self.line.valid.eq(1), self.line.payload.eq(Mux(special, ESCAPE, byte))]
                with m.If(self.line.ready & special):
                    m.d.sync += [byte.eq(byte ^ ESCAPE_FLIP), special.eq(0)]
                with m.Elif(self.line.ready):
                    m.next = "WAIT"
            with m.State("WAIT"):
                with m.If(~crc.busy):
                    m.next = "PICK"
            with m.State("PICK"):
                m.d.sync += [byte.eq(following), was_crc.eq(in_crc), advance.eq(at_payload & more)]
                with m.If(~(at_payload & more)):
                    m.d.sync += place.eq(place << 1)
                with m.If(place[0]):
                    m.d.sync += moved.eq(0)
                with m.If(at_end):
                    m.next = "END"
                with m.Elif(at_payload & ~more):
                    m.next = "WAIT"
                with m.Else():
                    m.next = "FEED"
            with m.State("END"):
                m.d.comb += [self.line.valid.eq(1), self.line.payload.eq(END)]
                with m.If(self.line.ready):
                    m.next = "IDLE"

        with m.If(request.arrived):
            m.d.sync += pending.eq(1)
        with m.If(self.moving):
            m.d.sync += moved.eq(1)
        return m

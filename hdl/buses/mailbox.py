"""The registers that carry a memory-mapped core's commands and results."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Config

from ..core import struct_of
from ..lib.ports import forward
from .access import ACCESS, Decoder
from .command_queue import CommandQueue, Kind
from .register_map import CONTROL, EVENTS, REGISTER_BITS, STATE, layout_of, queue_registers
from .registers import backlog_signature


class Mailbox(wiring.Component):
    """Puts a core's two streams behind registers, with an interrupt. No access ever waits.

    A word that the queue cannot take gets `error` and sets `refused`, as does `interrupted`. The queue then
    takes nothing until software has answered, so that no operation runs with a word missing.
    A result's words are read straight from the stream, and its beat is taken after the last of them.
    """

    def __init__(self, config: Config) -> None:
        self._classifier = config if isinstance(config, ClassifierConfig) else None
        self._encoded = config.index if isinstance(config, ClassifierConfig) else config
        self._queue = CommandQueue(config)
        self.backlog_bits = len(self._queue.operations)
        super().__init__(
            {
                "access": In(ACCESS),
                "irq": Out(1),
                "interrupted": In(1),
                "backlog": Out(backlog_signature(self.backlog_bits)),
                "command": self._queue.signature.members["command"],
                "result": In(stream.Signature(struct_of(config.result_layout))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.queue = queue = self._queue
        forward(m, self, queue, ("command",))
        decoder = Decoder(m, self.access, queue_registers(self._classifier))
        request, backlog = self.access.request, self.backlog
        state = Signal(layout_of(STATE))
        enabled = Signal(len(EVENTS))
        refused = Signal()
        aborting = Signal()
        m.d.comb += [
            queue.abort.eq(aborting),
            backlog.operations.eq(queue.operations),
            backlog.busy.eq(aborting | queue.operations.any()),
            state.idle.eq(~backlog.busy & ~backlog.core_busy),
            state.refused.eq(refused | self.interrupted),
            state.room.eq(queue.room),
        ]
        decoder.add_readable({"state": state, "interrupt_enable": enabled})
        with m.If(decoder.writes("interrupt_enable")):
            decoder.accept()
            m.d.sync += enabled.eq(Mux(request.strobes[0], request.data, enabled))
        m.d.sync += self.irq.eq((state.as_value() & enabled).any())

        with m.If(self.interrupted | backlog.setting_refused):
            m.d.sync += refused.eq(1)
        for kind in list(Kind) if self._classifier else [Kind.COMMAND]:
            with m.If(decoder.writes(kind.name.lower())):
                m.d.comb += queue.word.payload.kind.eq(kind)
                m.d.comb += queue.word.valid.eq(request.strobes.all() & ~state.refused)
                with m.If(queue.word.valid & queue.word.ready):
                    decoder.accept()
                with m.Else():
                    m.d.sync += refused.eq(1)
        m.d.comb += queue.word.payload.data.eq(request.data)

        with m.If(queue.empty & ~backlog.core_busy):
            m.d.sync += aborting.eq(0)
        with m.If(decoder.writes("control")):
            decoder.accept()
            control = layout_of(CONTROL)(request.data)
            with m.If(request.strobes[0] & (control.resume | control.abort)):
                m.d.sync += refused.eq(0)
            with m.If(request.strobes[0] & control.abort):
                m.d.sync += aborting.eq(1)
        self._add_results(m, decoder, state, aborting)
        return m

    def _add_results(self, m: Module, decoder: Decoder, state: Any, aborting: Any) -> None:
        result, layout = self.result, self._encoded.result_layout
        # Accesses are at least two clocks apart, so a beat can be taken on the clock after its read.
        was_read = Signal()
        m.d.sync += was_read.eq(0)
        m.d.comb += result.ready.eq(was_read | aborting)
        waiting = result.valid & ~result.ready
        if self._classifier:
            name = Signal.like(result.payload.name, name="answer_name")
            m.d.comb += state.answer.eq(waiting & result.payload.answer[0])
            decoder.add_readable({"answer": Mux(state.answer, result.payload.answer, 0), "answer_name": name})
            with m.If(decoder.reads("answer") & state.answer):
                m.d.sync += [was_read.eq(1), name.eq(result.payload.name)]

        limb = Signal(range(layout.limbs))
        m.d.comb += state.result.eq(waiting & ~(result.payload.answer[0] if self._classifier else 0))
        with m.If(decoder.reads("result") & state.result):
            beat = result.payload.as_value()[: layout.width]
            decoder.accept(beat.word_select(limb, REGISTER_BITS) if layout.limbs > 1 else beat)
            m.d.sync += limb.eq(limb + 1)
            with m.If(limb == layout.limbs - 1):
                m.d.sync += [limb.eq(0), was_read.eq(1)]
        with m.If(aborting):
            m.d.sync += limb.eq(0)

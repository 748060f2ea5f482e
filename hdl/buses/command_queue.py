"""From 32-bit writes to a core's command beats."""

from enum import Enum
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Config
from neural_cortex.golden.index.codes import UNUSED_OPCODES, Op
from neural_cortex.golden.layout import to_integers
from neural_cortex.golden.link.commands import abandoning_beat

from ..core import struct_of
from .register_map import FOUR_BYTES, REGISTER_BITS, layout_of, queue_words, sample_op_fields


class Kind(Enum):
    """The register that a word was written to."""

    COMMAND = 0
    SAMPLE = 1
    SAMPLE_OP = 2


WORD = data.StructLayout({"data": REGISTER_BITS, "kind": Kind})
_ENTRY = data.StructLayout({"word": WORD, "ends_beat": 1, "ends_operation": 1})
_ROW_OPS = (Op.QUERY, Op.STORE, Op.LEARN, Op.TEACH)


class CommandQueue(wiring.Component):
    """Queues the words that software writes, and joins them into command beats.

    `word.ready` is low if the queue is full, or if the word does not belong to the operation that is half
    written. `operations` counts those from their first word until the core has taken their last beat.
    While `abort` is high the queue empties, and an operation that the core has begun is ended as an invalid
    one. `empty` says that nothing is left to send.
    """

    def __init__(self, config: Config) -> None:
        self._classifier = config if isinstance(config, ClassifierConfig) else None
        self._encoded = config.index if isinstance(config, ClassifierConfig) else config
        self.depth = queue_words(self._classifier)
        super().__init__(
            {
                "word": In(stream.Signature(WORD)),
                "command": Out(stream.Signature(struct_of(config.command_layout))),
                "abort": In(1),
                "empty": Out(1),
                "room": Out(range(self.depth + 1)),
                "operations": Out(range(self.depth + 3)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.entries = entries = fifo.SyncFIFOBuffered(width=_ENTRY.size, depth=self.depth)
        m.d.comb += self.room.eq(self.depth - entries.level)
        begins = self._add_framing(m, entries)
        self._add_beats(m, entries)
        taken = self.command.valid & self.command.ready & self.command.payload.last
        m.d.sync += self.operations.eq(Mux(self.abort, 0, self.operations + begins - taken))
        return m

    def _add_framing(self, m: Module, entries: Any) -> Any:
        """Mark the words that end a beat or an operation. Returns whether this clock's word begins one."""
        word, limbs = self.word.payload, self._encoded.command_layout.limbs
        entry = Signal(_ENTRY)
        half_written = Signal()
        limb = Signal(range(max(limbs, self._classifier.sample_words if self._classifier else 0)))
        beat_is_last = Signal()
        belongs = Signal(init=1)
        m.d.comb += [
            entry.word.eq(word),
            entry.ends_beat.eq(limb == limbs - 1),
            entry.ends_operation.eq(entry.ends_beat & Mux(limb == 0, word.data[0], beat_is_last)),
            self.word.ready.eq(entries.w_rdy & belongs & ~self.abort),
            entries.w_data.eq(entry),
            entries.w_en.eq(self.word.valid & self.word.ready),
        ]
        with m.If(entries.w_en):
            m.d.sync += half_written.eq(~entry.ends_operation)
            with m.If(word.kind != Kind.SAMPLE_OP):
                m.d.sync += limb.eq(Mux(entry.ends_beat, 0, limb + 1))
            with m.If(limb == 0):
                m.d.sync += beat_is_last.eq(word.data[0])

        if self._classifier:
            inputs = len(self._classifier.encoder.inputs)
            column = Signal(range(inputs))
            in_row = Signal()
            last_column: Any = inputs - 1
            if self._classifier.packs:
                packed = Signal()
                last_column = Mux(packed, self._classifier.row_beats(packed=True) - 1, inputs - 1)
                with m.If(entries.w_en & ~half_written):
                    m.d.sync += packed.eq((word.kind == Kind.SAMPLE_OP) & word.data[FOUR_BYTES.shift])
            with m.If(word.kind != Kind.COMMAND):
                m.d.comb += [
                    entry.ends_beat.eq(
                        (word.kind == Kind.SAMPLE) & (limb == self._classifier.sample_words - 1)
                    ),
                    entry.ends_operation.eq(entry.ends_beat & (column == last_column)),
                ]
                with m.If(entries.w_en & entry.ends_beat):
                    m.d.sync += column.eq(Mux(entry.ends_operation, 0, column + 1))
            with m.If(entries.w_en):
                m.d.sync += in_row.eq(word.kind != Kind.COMMAND)
            with m.If(half_written):
                m.d.comb += belongs.eq(Mux(in_row, word.kind == Kind.SAMPLE, word.kind == Kind.COMMAND))
            with m.If(self.abort):
                m.d.sync += column.eq(0)
        with m.If(self.abort):
            m.d.sync += [half_written.eq(0), limb.eq(0)]
        return entries.w_en & ~half_written

    def _add_beats(self, m: Module, entries: Any) -> None:
        """Shift each word in from the top, so that a beat of any length ends up in the highest bits."""
        command, entry = self.command, _ENTRY(entries.r_data)
        beat_bits = REGISTER_BITS * self._encoded.command_layout.limbs
        sample_bits = self._classifier.encoder.sample_bits if self._classifier else 0
        words = Signal(max(beat_bits, sample_bits))
        last = Signal()
        half_sent = Signal()
        loading = entries.r_rdy & ~command.valid & ~self.abort
        abandoning = self.abort & half_sent & ~command.valid
        m.d.comb += [
            entries.r_en.eq(~command.valid | self.abort),
            command.payload.eq(words[-beat_bits:]),
            command.payload.last.eq(last),
            self.empty.eq((entries.level == 0) & ~command.valid & ~half_sent),
        ]
        with m.If(command.valid & command.ready):
            m.d.sync += [command.valid.eq(0), half_sent.eq(~last)]
        with m.If(loading):
            m.d.sync += [
                words.eq(Cat(words[REGISTER_BITS:], entry.word.data)),
                last.eq(entry.ends_operation),
                command.valid.eq(entry.ends_beat),
            ]
        with m.If(abandoning):
            (abandon,) = to_integers(abandoning_beat(self._encoded))
            m.d.sync += [words[-beat_bits:].eq(abandon), last.eq(1), command.valid.eq(1)]
        if self._classifier:
            m.d.comb += command.payload.value.eq(words[-sample_bits:])
            self._add_row_op(m, self._classifier, entry.word, loading, abandoning)

    def _add_row_op(
        self, m: Module, classifier: ClassifierConfig, word: Any, loading: Any, abandoning: Any
    ) -> None:
        command, beat = self.command, self.command.payload
        is_sample = Signal()
        row_op = Signal.like(beat.op, name="row_op", init=Op.QUERY)
        row_label = Signal.like(beat.label, name="row_label")
        row_packed = [Signal(name="row_packed")] * classifier.packs
        m.d.comb += [beat.is_sample.eq(is_sample), *(beat.four_bytes.eq(flag) for flag in row_packed)]
        with m.If(is_sample):
            m.d.comb += [beat.op.eq(row_op), beat.label.eq(row_label)]

        with m.If(command.valid & command.ready & beat.last | self.abort & ~command.valid):
            m.d.sync += [row_op.eq(Op.QUERY), row_label.eq(0), *(flag.eq(0) for flag in row_packed)]
        with m.If(loading):
            m.d.sync += is_sample.eq(word.kind != Kind.COMMAND)
            with m.If(word.kind == Kind.SAMPLE_OP):
                given = layout_of(sample_op_fields(classifier))(word.data)
                m.d.sync += [
                    row_op.eq(Mux(given.op.matches(*_ROW_OPS), given.op, UNUSED_OPCODES[-1])),
                    row_label.eq(Mux(given.label[len(row_label) :].any(), -1, given.label)),
                    *(flag.eq(given.four_bytes) for flag in row_packed),
                ]
        with m.If(abandoning):
            m.d.sync += row_op.eq(UNUSED_OPCODES[-1])

"""The classifier block: raw samples in, and one word out for each row."""

from typing import Any

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.index.codes import PATTERN_OPS, UNUSED_OPCODES
from neural_cortex.golden.state import State

from ..core import Core
from ..designs import make_core
from ..encoders.table import PROJECTED_BEAT_CLOCKS, SampleEncoder, encoder_latency
from ..lib.pipeline import delay, delay_flag
from ..lib.ports import forward
from ..lib.retention import RetainingCore
from .answers import AnswerMaker


def make_classifier(state: State) -> "ClassifierCore":
    """The block for a state that `classify` saved."""
    config = ClassifierConfig.of(state.config, state.encoder)
    if config is None:
        raise InputError("the saved state has no table encoder; `classify --save` writes one")
    return ClassifierCore(config, make_core(state.config, state.contents))


def row_latency(config: ClassifierConfig) -> int:
    """The most clocks that the block adds to the index's own, for a row that is sent alone and is not far."""
    encoder = config.encoder
    # The index takes a beat a clock at best, and the encoder gives it a field a clock.
    beats = -(-encoder.features // config.index.features_per_beat)
    if encoder.projection:
        waits = (beats - 1) * (PROJECTED_BEAT_CLOCKS - 1)
        return len(encoder.inputs) + encoder_latency(encoder) + encoder.features - beats + waits
    return len(encoder.inputs) + encoder_latency(encoder) + len(encoder.fields) - beats


def _registered_notes(m: Module, sink: Any) -> Any:
    """`sink`, a clock later each way. Its `ready` is still true for notes that are three clocks apart."""
    note = stream.Signature(sink.payload.shape()).create(path=("early_note",))
    m.d.comb += [
        sink.valid.eq(delay_flag(m, note.valid, name="note_valid")),
        sink.payload.eq(delay(m, note.payload.as_value(), name="note")),
        note.ready.eq(delay_flag(m, sink.ready, name="note_ready")),
    ]
    return note


class ClassifierCore(Core):
    """A trained classifier: the encoder, the core `index`, and the logic that makes a result one word.

    A row is a beat for each of the encoder's inputs, and may end after its last field; any other length is
    `invalid`. An operation with no pattern is one beat. Rows overlap, at up to a beat a clock. A row that
    is sent alone is answered `row_latency` clocks later than the index alone would answer its command.
    Reset drops the rows that have not reached the index.
    """

    config: ClassifierConfig

    def __init__(self, config: ClassifierConfig, index: Core) -> None:
        self._index = index
        self.contents = index.contents if isinstance(index, RetainingCore) else None
        self._encoder = SampleEncoder(config.encoder, config.index, repeats_far=True)
        # A far row is searched twice before its answer moves.
        super().__init__(config, patience=2 * (index.patience + row_latency(config)), **index.extra_ports)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.encoder = encoder = self._encoder
        m.submodules.index = index = self._index
        m.submodules.answers = answers = AnswerMaker(self.config)
        forward(m, self, index, self.extra_ports)
        forward(m, self, answers, ("result",))
        wiring.connect(m, index.result, answers.index_result)

        initialised = Signal()
        with m.If(index.command.ready):
            m.d.sync += initialised.eq(1)
        self._add_samples(m)
        m.d.comb += [
            encoder.sample.valid.eq(self.command.valid & initialised),
            self.command.ready.eq(encoder.sample.ready & initialised),
        ]

        # Each command leaves a note that says what to do with its result.
        spaced = self.config.encoder.projection and not self.config.takes_encoded
        note = _registered_notes(m, answers.note) if spaced else answers.note
        m.d.comb += [
            index.command.payload.eq(encoder.command.payload),
            index.command.valid.eq(encoder.command.valid & note.ready),
            encoder.command.ready.eq(index.command.ready & note.ready),
            note.valid.eq(index.command.valid & index.command.ready & index.command.payload.last),
            note.payload.far_query.eq(encoder.far_query),
            note.payload.half_score.eq(encoder.full_score >> 1),
        ]
        if self.config.takes_encoded:
            self._add_bypass(m, note)
        return m

    def _add_samples(self, m: Module) -> None:
        beat, sample = self.command.payload, self._encoder.sample
        takes_row, op = beat.op.matches(*PATTERN_OPS), beat.op
        if not self.config.encoder.projection:  # which finds a short row invalid by itself
            fields = len(self.config.encoder.fields)
            fields_taken = Signal(range(fields))
            complete = fields_taken == fields - 1
            with m.If(sample.valid & sample.ready):
                m.d.sync += fields_taken.eq(Mux(beat.last, 0, fields_taken + ~complete))
            op = Mux(takes_row & ~complete, UNUSED_OPCODES[-1], beat.op)
        if self.config.packs:
            m.d.comb += sample.payload.four_bytes.eq(beat.four_bytes)
        m.d.comb += [
            *(sample.payload[name].eq(beat[name]) for name in ("last", "argument", "label")),
            sample.payload.op.eq(op),
            sample.payload.empty.eq(beat.last & ~takes_row),
            sample.payload.value.eq(beat.value),
            sample.payload.present.eq(beat.value.as_value().as_signed() != self.config.missing),
        ]

    def _add_bypass(self, m: Module, note: Any) -> None:
        """An encoded command goes straight to the index, once the rows before it have left the encoder."""
        encoder, index, beat = self._encoder, self._index, self.command.payload
        rows_inside = Signal(range(2 * encoder.latency + len(self.config.encoder.fields)))
        entered = encoder.sample.valid & encoder.sample.ready & beat.last
        left = encoder.command.valid & encoder.command.ready & encoder.command.payload.last
        m.d.sync += rows_inside.eq(rows_inside + entered - (left & ~encoder.far_query))

        bypassing = Signal()
        m.d.sync += bypassing.eq((rows_inside == 0) & ~entered)
        with m.If(bypassing):
            m.d.comb += [
                index.command.payload.eq(beat),
                index.command.valid.eq(self.command.valid & ~beat.is_sample & note.ready),
                note.payload.encoded.eq(1),
            ]
        with m.If(~beat.is_sample):
            m.d.comb += [
                encoder.sample.valid.eq(0),
                self.command.ready.eq(bypassing & index.command.ready & note.ready),
            ]

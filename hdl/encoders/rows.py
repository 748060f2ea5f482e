"""From a row's samples to its fields' levels, with whether the row is far."""

from typing import Any

from amaranth import Module, Mux, Signal, signed
from amaranth.hdl import EnableInserter
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import NumericColumn, TableEncoder
from neural_cortex.golden.encoders.outside import KEY_BITS
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig

from ..lib.pipeline import delay, delay_flag
from .levels import LevelSearch, search_latency
from .outside import FarCheck

PASSED_ON = ("last", "op", "empty", "argument", "label", "context")
_QUEUE_LATENCY = 3


def _passed_on(config: IndexConfig) -> data.StructLayout:
    return data.StructLayout({name: config.command_layout[name].width for name in PASSED_ON})


def sample_layout(encoder: TableEncoder, config: IndexConfig) -> data.StructLayout:
    packed = {"four_bytes": 1} if encoder.samples_per_beat > 1 else {}
    return data.StructLayout(
        {**_passed_on(config).members, "present": 1, "value": signed(encoder.sample_bits), **packed}
    )


def field_layout(encoder: TableEncoder, config: IndexConfig) -> data.StructLayout:
    """What is `known` of one field, and the `verdict` on its row. A `far_query` is a far row to look up."""
    flags = dict.fromkeys(("present", "final_field", "past_fields", "surplus"), 1)
    known = data.StructLayout({"passed_on": _passed_on(config), "level": range(encoder.levels), **flags})
    verdict = data.StructLayout({"far": 1, "far_query": 1, "key": KEY_BITS})
    return data.StructLayout({"known": known, "verdict": verdict})


def _level_latency(encoder: TableEncoder) -> int:
    return max(search_latency(encoder.edges), FarCheck.latency)


def reader_latency(encoder: TableEncoder) -> int:
    return _level_latency(encoder) + _QUEUE_LATENCY - 1


class RowReader(wiring.Component):
    """Finds each field's level, and holds a row until its last sample shows whether it is far.

    Its first field leaves `reader_latency` clocks after that. Back-pressure stops the whole pipeline.
    """

    def __init__(self, encoder: TableEncoder, config: IndexConfig) -> None:
        self.encoder = encoder
        self._search = LevelSearch(encoder.edges, encoder.sample_bits)
        super().__init__(
            {
                "sample": In(stream.Signature(sample_layout(encoder, config))),
                "field": Out(stream.Signature(field_layout(encoder, config))),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.d.comb += self.sample.ready.eq(self.field.ready)
        self._await_row(m, *self._find_level(m))
        return EnableInserter(self.field.ready)(m)

    def _find_level(self, m: Module) -> tuple[Any, Any, Any]:
        """Whether there is a beat, what is known of it, and its verdict, all after the search's latency."""
        fields, inputs, beat = self.encoder.fields, len(self.encoder.inputs), self.sample.payload
        field = Signal(range(inputs + 1))
        with m.If(self.sample.valid & ~(beat.empty & ~beat.last)):
            m.d.sync += field.eq(Mux(beat.last, 0, field + (field < inputs)))

        m.submodules.search = search = self._search
        m.submodules.check = check = FarCheck(self.encoder.fences, self.encoder.sample_bits)
        m.d.comb += [search.field.eq(Mux(field < len(fields), field, 0)), search.sample.eq(beat.value)]
        m.d.comb += [check.place.eq(Mux(field < inputs, field, 0)), check.sample.eq(beat.value)]

        texts = {
            place: column for place, column in enumerate(fields) if not isinstance(column, NumericColumn)
        }
        known = Signal.like(self.field.payload.known, name="known")
        m.d.comb += [
            *(known.passed_on[name].eq(beat[name]) for name in PASSED_ON),
            known.present.eq(beat.present),
            known.final_field.eq(field == len(fields) - 1),
            known.past_fields.eq(field >= len(fields)),
            known.surplus.eq((field == inputs) & ~beat.empty),
        ]
        for place, column in texts.items():
            with m.If(field == place):
                m.d.comb += [
                    known.level.eq(beat.value),
                    known.present.eq(beat.present & (beat.value >= 0) & (beat.value < column.levels)),
                ]

        latency = _level_latency(self.encoder)
        late = Signal.like(known)
        verdict = Signal.like(self.field.payload.verdict, name="verdict")
        early = known.shape()(delay(m, known.as_value(), latency, name="known"))
        far, key = (delay(m, value, latency - check.latency) for value in (check.far, check.key))
        m.d.comb += [
            late.eq(early),
            late.level.eq(early.level | delay(m, search.level, latency - search.latency)),
            verdict.far.eq(far & late.present & ~late.passed_on.empty),
            verdict.key.eq(key),
        ]
        return delay_flag(m, self.sample.valid, latency), late, verdict

    def _await_row(self, m: Module, valid: Any, known: Any, verdict: Any) -> None:
        """Queue a row's fields until its last beat, and pass them on with whether and how it is far."""
        last, empty = known.passed_on.last, known.passed_on.empty
        # Fields leave as fast as they can come once their row is whole, so these never fill.
        depth = len(self.encoder.fields) + _QUEUE_LATENCY
        m.submodules.fields = fields = fifo.SyncFIFOBuffered(width=len(known.as_value()), depth=depth)
        m.submodules.verdicts = verdicts = fifo.SyncFIFOBuffered(width=len(verdict.as_value()), depth=depth)

        # The final field waits out the watched samples, and then ends the command in their place.
        final_field = Signal.like(known)
        entry = Signal.like(known)
        m.d.comb += entry.eq(known)
        with m.If(known.past_fields):
            m.d.comb += [
                entry.eq(final_field),
                entry.passed_on.eq(known.passed_on),
                entry.passed_on.empty.eq(0),
                entry.surplus.eq(final_field.surplus | known.surplus),
            ]

        earlier = Signal.like(verdict, name="earlier_verdict")
        so_far = Signal.like(verdict)
        m.d.comb += so_far.eq(Mux(earlier.far, earlier, verdict))
        m.d.comb += so_far.far_query.eq((earlier.far | verdict.far) & (known.passed_on.op == Op.QUERY))
        if not self.encoder.far_columns:  # a far query becomes gaps, which a row to store must not
            with m.If(last & (known.passed_on.op != Op.QUERY)):
                m.d.comb += so_far.far.eq(0)
        with m.If(valid):
            m.d.sync += [final_field.eq(entry), earlier.eq(so_far), earlier.far.eq(so_far.far & ~last)]
        m.d.comb += [
            fields.w_data.eq(entry),
            fields.w_en.eq(valid & (last | ~(empty | known.final_field | known.past_fields))),
            verdicts.w_data.eq(so_far),
            verdicts.w_en.eq(valid & last),
            fields.r_en.eq(verdicts.r_rdy),
            verdicts.r_en.eq(known.shape()(fields.r_data).passed_on.last & fields.r_rdy),
        ]
        m.d.comb += [
            self.field.valid.eq(fields.r_rdy & verdicts.r_rdy),
            self.field.payload.known.eq(fields.r_data),
            self.field.payload.verdict.eq(verdicts.r_data),
        ]

"""A trained table encoder in hardware, so that an index takes raw samples."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.hdl import EnableInserter
from amaranth.lib import data, fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import NumericColumn, TableEncoder
from neural_cortex.golden.encoders.outside import KEY_BITS, KEY_STEP
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.pipeline import delay, delay_flag
from ..lib.ram import rom
from .outside import FarCheck

PASSED_ON = ("last", "op", "empty", "argument", "label", "context")
_QUEUE_LATENCY = 3


def _passed_on(config: IndexConfig) -> data.StructLayout:
    return data.StructLayout({name: config.command_layout[name].width for name in PASSED_ON})


def sample_layout(encoder: TableEncoder, config: IndexConfig) -> data.StructLayout:
    return data.StructLayout(
        {**_passed_on(config).members, "present": 1, "value": signed(encoder.sample_bits)}
    )


class LevelSearch(wiring.Component):
    """Counts one field's edges at or below a sample, by a pipelined binary search: a level every clock.

    Each bit of the level has a ROM of the edges that can decide it. `level` is `latency` clocks late.
    """

    def __init__(self, edges: list[tuple[int, ...]], sample_bits: int) -> None:
        self.edges = edges
        self.bits = max(map(len, edges)).bit_length()
        self.latency = 2 * self.bits + 2
        super().__init__(
            {"field": In(range(len(edges))), "sample": In(signed(sample_bits)), "level": Out(self.bits)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        # Clamping keeps the comparators as narrow as the edges, and below the ROMs' padding.
        every_edge = [edge for edges in self.edges for edge in edges] or [0]
        low, high = min(every_edge) - 1, max(every_edge)
        shape = range(low, high + 2)
        clamped = Mux(self.sample < low, low, Mux(self.sample > high, high, self.sample))
        sample = Signal(shape, reset_less=True, name="clamped")
        m.d.sync += sample.eq(clamped)
        path = delay(m, self.field, 1)  # the field, then the level's bits so far

        for known in range(self.bits):
            step = 1 << (self.bits - 1 - known)
            deciders = [
                edges[place] if place < len(edges) else high + 1
                for edges in self.edges
                for place in range(step - 1, 1 << self.bits, 2 * step)
            ]
            edge = rom(m, f"edges_{known}", shape, deciders, path)
            sample = delay(m, sample, 2)
            path = Cat(sample >= delay(m, edge, 1), delay(m, path, 2, name=f"path{known}"))

        m.d.sync += self.level.eq(path)
        return m


class SampleEncoder(wiring.Component):
    """Turns a stream of samples into an index's `command` stream. It takes a beat every clock.

    A `sample` beat is a command beat with `value` in place of `feature`: one beat per input, in the encoder's
    order, whichever the engine. A text field's value is its category's level, and any other is a gap. A
    pattern with too many beats comes out as one that the index calls invalid. A row waits until its last
    sample shows whether it is far, and its first field leaves `latency` clocks after that. Back-pressure
    stops the whole pipeline, so `sample.ready` follows `command.ready` within the clock.
    """

    def __init__(self, encoder: TableEncoder, config: IndexConfig) -> None:
        encoder.check_fits(config)
        self.encoder = encoder
        self.config = config
        self._search = LevelSearch(encoder.edges, encoder.sample_bits)
        self._level_latency = max(self._search.latency, FarCheck.latency)
        self.latency = self._level_latency + _QUEUE_LATENCY + 1
        super().__init__(
            {
                "sample": In(stream.Signature(sample_layout(encoder, config))),
                "command": Out(stream.Signature(struct_of(config.command_layout))),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        m.d.comb += self.sample.ready.eq(~self.command.valid | self.command.ready)
        self._assemble(m, *self._await_row(m, *self._find_level(m)))
        return EnableInserter(self.sample.ready)(m)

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
        flags = dict.fromkeys(("present", "final_field", "past_fields", "surplus"), 1)
        known = Signal(
            data.StructLayout(
                {"passed_on": _passed_on(self.config), "level": range(self.encoder.levels), **flags}
            )
        )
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

        latency = self._level_latency
        late = Signal.like(known)
        verdict = Signal(data.StructLayout({"far": 1, "key": KEY_BITS}))
        early = known.shape()(delay(m, known.as_value(), latency, name="known"))
        far, key = (delay(m, value, latency - check.latency) for value in (check.far, check.key))
        m.d.comb += [
            late.eq(early),
            late.level.eq(early.level | delay(m, search.level, latency - search.latency)),
            verdict.far.eq(far & late.present & ~late.passed_on.empty),
            verdict.key.eq(key),
        ]
        return delay_flag(m, self.sample.valid, latency), late, verdict

    def _await_row(self, m: Module, valid: Any, known: Any, verdict: Any) -> tuple[Any, ...]:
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
        leaving = fields.r_rdy & verdicts.r_rdy
        queued, judged = known.shape()(fields.r_data), verdict.shape()(verdicts.r_data)
        rotation = self._rotation(m, leaving, queued, judged.key)
        far = delay(m, judged.far, name="row_is_far")
        return delay_flag(m, leaving, name="leaving"), known.shape()(delay(m, fields.r_data)), far, rotation

    def _rotation(self, m: Module, leaving: Any, known: Any, key: Any) -> Any:
        """A clock later, how far a far row's region is rotated. The key steps with each region."""
        begun = Signal()
        stepped = Signal(KEY_BITS)
        digit = Signal(range(self.encoder.group), name="rotation_digit")
        key = Mux(begun, stepped, key)
        with m.If(leaving):
            m.d.sync += digit.eq(digit + 1)
            with m.If((digit == self.encoder.group - 1) | known.passed_on.last):
                m.d.sync += [digit.eq(0), begun.eq(~known.passed_on.last), stepped.eq(key * KEY_STEP)]
        return delay(m, (key * self.encoder.far_columns)[KEY_BITS:], name="rotation")

    def _assemble(self, m: Module, valid: Any, known: Any, far: Any, rotation: Any) -> None:
        """Join a group's levels into a feature, and for the bitmap engine the features into a vector."""
        group, places, out = self.encoder.group, self.config.features_per_beat, self.command.payload
        last, empty = known.passed_on.last, known.passed_on.empty

        digit = Signal(range(group))
        earlier = Signal(range(self.encoder.levels ** (group - 1)))
        broken = Signal()
        whole = (digit == group - 1) | known.final_field
        ends_feature = whole | last | known.surplus
        present = (known.present & ~broken & whole) | known.surplus
        digits = feature = earlier * self.encoder.levels + known.level
        if count := self.encoder.far_columns:
            rotated = digits + rotation
            moved = self.encoder.first_far_column + Mux(rotated < count, rotated, rotated - count)
            feature = Mux(far, moved, digits)
        else:
            present &= ~far | known.surplus
        out_of_range = Const(-1, len(out.feature[0]))
        feature = Mux(known.surplus, out_of_range, Mux(present, feature, 0))

        place = Signal(range(places))
        m.d.sync += self.command.valid.eq(valid & (last | (ends_feature & ~empty & (places == 1))))
        with m.If(self.command.valid):
            m.d.sync += out.eq(0)
        with m.If(valid):
            m.d.sync += [out[name].eq(known.passed_on[name]) for name in PASSED_ON]
            with m.If(~empty):
                m.d.sync += [digit.eq(digit + 1), earlier.eq(digits), broken.eq(broken | ~known.present)]
            with m.If(ends_feature & ~empty):
                m.d.sync += [digit.eq(0), earlier.eq(0), broken.eq(0), place.eq(place + (place < places - 1))]
                for index in range(places):
                    with m.If(place == index):
                        m.d.sync += [out.present[index].eq(present), out.feature[index].eq(feature)]
            with m.If(last):
                m.d.sync += [digit.eq(0), earlier.eq(0), broken.eq(0), place.eq(0)]

"""From a row's samples to its projected features, with whether the row is far."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.outside import KEY_BITS, KEY_FACTOR, ZONES
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import at_least, multiply
from ..lib.pipeline import delay, delay_flag, high_after, register
from ..lib.queue import Queue
from ..lib.stream_register import stream_register
from .lanes import Lane, lane_latency
from .projection import Projector, projector_latency
from .rows import PASSED_ON, field_layout, sample_layout

_ROWS_INSIDE = 2
"""Rows that have ended, and whose features have not all left."""
_ENTRY_LATENCY, _QUEUE_LATENCY = 3, 2
_FLAGS = ("has_samples", "complete", "overlong", "known", "far")


def projected_latency(encoder: TableEncoder) -> int:
    return _ENTRY_LATENCY + lane_latency(encoder) + projector_latency(encoder) + _QUEUE_LATENCY


class ProjectedRows(wiring.Component):
    """Takes the place of `RowReader` for an encoder with a projection, and gives its outputs as the fields.

    The first leaves `projected_latency` clocks after the row's last beat. The pipeline never stalls, so that
    beat waits until there is room for the features. A row that ends before its last field is invalid.
    """

    def __init__(self, encoder: TableEncoder, config: IndexConfig) -> None:
        self._encoder = encoder
        count, inputs = encoder.samples_per_beat, len(encoder.inputs)
        self._lanes = [
            Lane(encoder, [min(first + lane, inputs - 1) for first in range(0, inputs, count)])
            for lane in range(count)
        ]
        super().__init__(
            {
                "sample": In(stream.Signature(sample_layout(encoder, config))),
                "field": Out(stream.Signature(field_layout(encoder, config))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        for number, lane in enumerate(self._lanes):
            m.submodules[f"lane_{number}"] = lane
        m.submodules.projector = projector = Projector(self._encoder)
        m.submodules.features = features = Queue(
            projector.feature.shape(), _ROWS_INSIDE * self._encoder.features
        )
        m.submodules.requests = requests = Queue(self.field.payload.known.passed_on.shape(), _ROWS_INSIDE)

        left = Signal()
        beat, moves = self._admit(m, left)
        m.d.comb += [requests.item[name].eq(beat[name]) for name in PASSED_ON]
        m.d.comb += requests.push.eq(moves & beat.last)

        latency = self._lanes[0].latency
        turn, flags = self._deal(m, beat, moves)
        turn = delay(m, turn, latency, name="turn")
        flags = {name: delay_flag(m, flag, latency, name=name) for name, flag in flags.items()}
        under_way = Signal()
        m.d.sync += under_way.eq((under_way | flags["has_samples"]) & ~flags["ends"])
        m.d.comb += [
            projector.factors.eq(Cat(lane.factor for lane in self._lanes)),
            projector.row.eq(self._lanes[0].row if self._encoder.has_text else turn),
            projector.begins.eq(~under_way),
            projector.ends.eq(flags["ends"]),
            features.item.eq(projector.feature),
            features.push.eq(projector.valid),
        ]
        self._send(m, features.out, requests.out, self._judge(m, turn, flags), left)
        return m

    def _admit(self, m: Module, left: Any) -> tuple[Any, Any]:
        """The registered beat, and whether it enters the pipeline on this clock."""
        entry = stream_register(m, self.sample, 1)
        moves = entry.valid & entry.ready
        ends = moves & entry.payload.last
        inside = Signal(range(_ROWS_INSIDE + 1), name="rows_inside")
        m.d.sync += inside.eq(inside + ends - left)
        draining = high_after(m, ends, self._encoder.features - 2, "draining")
        may_end = delay_flag(m, ~ends & ~draining & (inside != _ROWS_INSIDE), name="may_end")
        m.d.comb += entry.ready.eq(~entry.payload.last | may_end)
        return entry.payload, moves

    def _deal(self, m: Module, beat: Any, moves: Any) -> tuple[Any, dict[str, Any]]:
        """Give the beat's samples to their lanes. Returns the lanes' turn, and flags for the same clock."""
        encoder, count = self._encoder, len(self._lanes)
        inputs, lane_bits, limit = len(encoder.inputs), (count - 1).bit_length(), encoder.sample_limit
        valid, beat = delay_flag(m, moves, name="valid"), beat.shape()(delay(m, beat.as_value(), name="beat"))
        packed = beat.four_bytes if count > 1 else 0

        place = Signal(range(inputs + count))
        past_end, has_samples = at_least(place, inputs), valid & ~beat.empty
        with m.If(valid & beat.last):
            m.d.sync += place.eq(0)
        with m.Elif(has_samples & ~past_end):
            m.d.sync += place.eq(place + Mux(packed, count, 1))
        turn = delay(m, Mux(past_end, 0, place[lane_bits:]), name="turn")

        lowest, highest = (
            at_least(beat.value.as_unsigned(), (1 << len(beat.value)) - limit),
            at_least(beat.value[:-1], limit),
        )
        saturated = Mux(beat.value[-1], Mux(lowest, beat.value, -limit), Mux(highest, limit, beat.value))
        for number, lane in enumerate(self._lanes):
            in_row = ~at_least(place[lane_bits:], len(range(number, inputs, count)))
            taken = has_samples & in_row & (packed | (place[:lane_bits] == number))
            sample = register(f"sample_{number}", signed(encoder.sample_bits))
            m.d.sync += sample.eq(Mux(packed, beat.value.word_select(number, 8), saturated))
            m.d.comb += [
                lane.turn.eq(turn),
                lane.sample.eq(sample),
                lane.taken.eq(delay(m, taken, name="taken")),
                lane.present.eq(delay(m, beat.present | packed, name="present")),
            ]
        last_turn, last_lane = divmod(len(encoder.fields) - 1, count)
        flags = {
            "ends": valid & beat.last,
            "has_samples": has_samples,
            "overlong": has_samples & (past_end | (packed & place[:lane_bits].any())),
        }
        flags = {name: delay_flag(m, flag, name=name) for name, flag in flags.items()}
        complete = flags["has_samples"] & self._lanes[last_lane].taken & (turn == last_turn)
        return turn, flags | {"complete": complete}

    def _judge(self, m: Module, turn: Any, flags: dict[str, Any]) -> Any:
        """A stream with each row's flags, which any beat may raise, and its first far sample's key."""
        lanes = self._lanes
        # A lane has no reset, so its outputs count only with `has_samples`.
        found = {
            name: flags["has_samples"] & Cat(getattr(lane, name) for lane in lanes).any()
            for name in ("known", "far")
        }
        raised = Cat(delay_flag(m, (flags | found)[name], name=f"raised_{name}") for name in _FLAGS)
        first_far = register("first_far", range(len(lanes) * ZONES << len(turn)))
        for number, lane in reversed(list(enumerate(lanes))):
            with m.If(lane.far):
                m.d.sync += first_far.eq(Cat(lane.zone, Const(number, range(len(lanes))), turn))

        ends = delay_flag(m, flags["ends"], name="judged")
        ended = delay_flag(m, ends)
        so_far = Signal(data.StructLayout(dict.fromkeys(_FLAGS, 1)))
        far_sample = register("far_sample", KEY_BITS)
        m.d.sync += so_far.eq(Mux(ended, 0, so_far) | raised)
        with m.If(ended | ~so_far.far):
            m.d.sync += far_sample.eq(first_far)

        key = multiply(m, KEY_FACTOR, far_sample, "key")
        layout = data.StructLayout({**so_far.shape().members, "key": KEY_BITS})
        m.submodules.verdicts = verdicts = Queue(layout, _ROWS_INSIDE)
        m.d.comb += [
            verdicts.item.eq(Cat(delay(m, so_far.as_value(), key.latency, name="row_flags"), key.value)),
            verdicts.push.eq(delay_flag(m, ended, key.latency)),
        ]
        return verdicts.out

    def _send(self, m: Module, features: Any, requests: Any, verdicts: Any, left: Any) -> None:
        """A row's request and verdict are there before its first feature, and go with each.

        They are dropped on the clock after its last, which `left` marks.
        """
        known, verdict, row = self.field.payload.known, self.field.payload.verdict, verdicts.payload
        to_come = Signal(range(self._encoder.features), init=self._encoder.features - 1)
        last, is_query = to_come == 0, requests.payload.op == Op.QUERY
        m.d.sync += left.eq(features.valid & features.ready & last)
        with m.If(features.valid & features.ready):
            m.d.sync += to_come.eq(Mux(last, to_come.init, to_come - 1))
        m.d.comb += [
            self.field.valid.eq(features.valid & ~left),
            features.ready.eq(self.field.ready & ~left),
            *(each.ready.eq(left) for each in (requests, verdicts)),
            known.passed_on.eq(requests.payload),
            known.passed_on.last.eq(last),
            known.passed_on.empty.eq(~row.has_samples),
            known.level.eq(features.payload),
            known.present.eq(row.known),
            known.surplus.eq(row.overlong | (row.has_samples & ~row.complete)),
            # With no far columns a far query becomes gaps, which a row to store must not.
            verdict.far.eq(row.far & (is_query | bool(self._encoder.far_columns))),
            verdict.far_query.eq(row.far & is_query),
            verdict.key.eq(row.key),
        ]

"""From a row's levels to an index's command."""

from collections.abc import Callable
from typing import Any

from amaranth import Const, Module, Mux, Signal
from amaranth.hdl import EnableInserter
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.encoders.outside import KEY_BITS, KEY_STEP
from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of
from ..lib.arithmetic import multiply
from ..lib.pipeline import delay, delay_flag
from .rows import PASSED_ON, field_layout

_MOVING_LATENCY = 3


def assembler_latency(encoder: TableEncoder) -> int:
    if not (encoder.projection and encoder.far_columns):
        return 2
    return 2 + (encoder.far_columns.bit_count() - 1).bit_length() + _MOVING_LATENCY


class Assembler(wiring.Component):
    """Joins a row's levels into the features of a command, and moves a far row to the far columns.

    It takes a field every clock, and back-pressure stops it within the clock. With `describes`, two more
    outputs go with each command's last beat: whether it is a `far_query`, and its `full_score`.
    After a projection, which makes the design large, it takes more clocks and does less in each.
    """

    def __init__(self, encoder: TableEncoder, config: IndexConfig, *, describes: bool = False) -> None:
        self.encoder, self.config, self._describes = encoder, config, describes
        described = {"far_query": Out(1), "full_score": Out(range(config.max_score + 1))}
        super().__init__(
            {
                "field": In(stream.Signature(field_layout(encoder, config))),
                "command": Out(stream.Signature(struct_of(config.command_layout))),
                **(described if describes else {}),
            }
        )

    def elaborate(self, platform: Any) -> Any:
        m = Module()
        offered, verdict = self.field.payload.known, self.field.payload.verdict
        m.d.comb += self.field.ready.eq(~self.command.valid | self.command.ready)
        lag = assembler_latency(self.encoder) - 1
        valid = delay_flag(m, self.field.valid, lag, name="valid")
        known = offered.shape()(delay(m, offered.as_value(), lag, name="known"))
        moved = self._mover(m, self._region_key(m, self.field.valid, offered, verdict.key), offered.level)
        adds_feature = self._assemble(m, valid, known, delay(m, verdict.far, lag, name="row_is_far"), moved)
        if self._describes:
            so_far = Mux(self.command.valid & self.command.payload.last, 0, self.full_score)
            m.d.sync += [
                self.far_query.eq(delay(m, verdict.far_query, lag, name="far_query")),
                self.full_score.eq(so_far + Mux(adds_feature, self.config.radius + 1, 0)),
            ]
        return EnableInserter(self.field.ready)(m)

    def _region_key(self, m: Module, leaving: Any, known: Any, key: Any) -> Any:
        """The row's key, which steps with each region."""
        begun = Signal()
        stepped = Signal(KEY_BITS)
        digit = Signal(range(self.encoder.group), name="rotation_digit")
        key = Mux(begun, stepped, key)
        shifted = (key << bit for bit in range(KEY_STEP.bit_length()) if KEY_STEP >> bit & 1)
        following = sum(shifted) if self.encoder.projection else key * KEY_STEP
        with m.If(leaving):
            m.d.sync += digit.eq(digit + 1)
            with m.If((digit == self.encoder.group - 1) | known.passed_on.last):
                m.d.sync += [digit.eq(0), begun.eq(~known.passed_on.last), stepped.eq(following)]
        return key

    def _mover(self, m: Module, key: Any, level: Any) -> Callable[[Any], Any]:
        """A function from a region's ordinary feature to its far one, for the clock that assembles it."""
        first, count = self.encoder.first_far_column, self.encoder.far_columns

        def wrapped(rotated: Any) -> Any:
            return Mux(rotated < count, rotated, rotated - count)

        if not (self.encoder.projection and count):
            rotation = delay(m, (key * count)[KEY_BITS:], name="rotation")
            return lambda digits: first + wrapped(digits + rotation)
        product = multiply(m, count, delay(m, key, name="key"), "rotation")
        rotation = product.value[KEY_BITS : KEY_BITS + count.bit_length()]
        rotated = delay(m, delay(m, level, product.latency + 1, name="level") + rotation, name="rotated")
        moved = delay(m, first + delay(m, wrapped(rotated), name="wrapped"), name="moved")
        return lambda _: moved

    def _assemble(self, m: Module, valid: Any, known: Any, far: Any, moved: Callable[[Any], Any]) -> Any:
        """Join a group's levels into a feature, and the features into beats. Returns whether one is added."""
        group, places, out = self.encoder.group, self.config.features_per_beat, self.command.payload
        last, empty = known.passed_on.last, known.passed_on.empty

        digit = Signal(range(group))
        earlier = Signal(range(self.encoder.levels ** (group - 1)))
        broken = Signal()
        whole = (digit == group - 1) | known.final_field
        ends_feature = whole | last | known.surplus
        present = (known.present & ~broken & whole) | known.surplus
        digits = feature = earlier * self.encoder.levels + known.level
        if self.encoder.far_columns:
            feature = Mux(far, moved(digits), digits)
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
        return valid & ends_feature & ~empty & present

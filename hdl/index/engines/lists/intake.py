"""Gathers command beats into requests, and keeps their patterns for replay."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.utils import ceil_log2

from neural_cortex.hdl.core import struct_of
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import delay, delay_flag
from neural_cortex.hdl.lib.probes import Probed
from neural_cortex.hdl.lib.ram import Ram

from ...engine import request_layout, size_shape
from ...validation import CommandValidator
from .geometry import Geometry
from .repeats import RepeatFilter
from .shape import repeat_filters


class Intake(Probed, wiring.Component):
    """Validates commands at one place a clock, removes a set's repeats, and buffers the pattern.

    There are two pattern buffers, so the next operation arrives while this one runs. `command.ready` is low
    from an operation's last beat until it becomes the `request`. The request's pattern ends at `last_place`,
    and `present` and `feature` follow `place` by two clocks. All three stay valid after the request is taken,
    for as long as `reading` is high.
    """

    def __init__(self, geometry: Geometry) -> None:
        self._geometry = geometry
        config = geometry.config
        super().__init__(
            {
                "enable": In(1),
                "command": In(stream.Signature(struct_of(config.command_layout))),
                "request": Out(stream.Signature(request_layout(config))),
                "reading": In(1),
                "last_place": Out(range(geometry.places)),
                "place": In(range(geometry.places)),
                "present": Out(1),
                "feature": Out(range(config.columns)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, command, request = self._geometry.config, self.command, self.request

        # `beat` keeps the last beat, with its op and argument, until the request is made.
        beat = Signal.like(command.payload, reset_less=True)
        with m.If(command.ready):
            m.d.sync += beat.eq(command.payload)
        arrived = delay_flag(m, command.valid & command.ready, name="arrived")
        validator = CommandValidator(m, config, beat)
        is_place, present, ends = arrived & ~beat.empty, beat.present[0], arrived & beat.last
        feature = beat.feature[0][: len(self.feature)]
        bad = present & at_least(beat.feature[0], config.columns)

        if config.ordered:
            clocks, filter_ready = 1, Const(1)
            entry, appends = (
                delay(m, Cat(feature, present), name="entry"),
                delay_flag(m, is_place, name="appends"),
            )
            counts = appends & entry[-1]
        else:
            bad |= ~present
            clocks = RepeatFilter.LATENCY
            distinct, filter_ready = self._filter_repeats(m, is_place & ~bad, feature, ends)
            entry = delay(m, feature, clocks, name="entry")
            appends = counts = distinct

        place_bits = ceil_log2(self._geometry.places)
        m.submodules.patterns = patterns = Ram(max(len(entry), 1), 2 << place_bits)
        filling = Signal()  # the buffer that is not the request's
        place = Signal(place_bits, name="write_place")
        last_place = Signal(place_bits, name="last_written_place")
        size = Signal(size_shape(config))
        buffer_full = Signal()
        malformed = Signal()
        m.d.comb += [
            patterns.write_address.eq(Cat(place, filling)),
            patterns.write_data.eq(entry),
            patterns.write_enable.eq(appends),
            patterns.read_address.eq(Cat(self.place, ~filling)),
            self.feature.eq(patterns.read_data),
            self.present.eq(patterns.read_data[-1] if config.ordered else 1),
        ]
        with m.If(appends):
            m.d.sync += [
                place.eq(place + 1),
                last_place.eq(place),
                buffer_full.eq(place == self._geometry.places - 1),
            ]
        with m.If(counts):
            m.d.sync += size.eq(size + 1)
        too_long = appends & buffer_full
        if config.longest < self._geometry.places:
            too_long |= counts & (size == config.longest)
        with m.If(delay_flag(m, is_place & bad, name="bad_place") | too_long):
            m.d.sync += malformed.eq(1)

        complete = Signal()
        load_request = Signal()
        closed = Signal()
        ended = delay_flag(m, ends, clocks, name="ended")
        m.d.sync += load_request.eq((ended | complete) & ~load_request & ~request.valid & ~self.reading)
        with m.If(ended):
            m.d.sync += complete.eq(1)
        with m.If(request.ready):
            m.d.sync += request.valid.eq(0)
        with m.If(load_request):
            m.d.sync += validator.fill(request.payload, beat, size, size == 0, malformed)
            m.d.sync += [request.valid.eq(1), self.last_place.eq(last_place), filling.eq(~filling)]
            m.d.sync += [
                signal.eq(0) for signal in (complete, closed, place, last_place, size, buffer_full, malformed)
            ]

        with m.If(command.valid & command.ready & command.payload.last):
            m.d.sync += [command.ready.eq(0), closed.eq(1)]
        with m.Else():
            m.d.sync += command.ready.eq(self.enable & ~closed & filter_ready)
        self.probe(scratch_rams=[patterns])
        return m

    def _filter_repeats(self, m: Module, valid: Any, feature: Any, ends: Any) -> tuple[Any, Any]:
        """Returns `distinct`, and whether a set may begin. If there are two filters, they take turns."""
        config = self._geometry.config
        filters = [RepeatFilter(config.columns, config.longest) for _ in range(repeat_filters(config))]
        turn = Signal(range(len(filters)))
        with m.If(ends):
            m.d.sync += turn.eq(turn + 1)
        for index, repeats in enumerate(filters):
            m.submodules[f"repeats{index}"] = repeats
            m.d.comb += [
                repeats.valid.eq(valid & (turn == index)),
                repeats.feature.eq(feature),
                repeats.last.eq(ends & (turn == index)),
            ]
        ready = Cat(repeats.ready for repeats in filters).bit_select(turn, 1)
        return Cat(repeats.distinct for repeats in filters).any(), ready

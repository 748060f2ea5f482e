"""Turns beats that each hold a whole vector into requests."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.core import struct_of
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import hold

from ..engine import request_layout
from ..validation import CommandValidator


def pattern_layout(config: IndexConfig) -> data.StructLayout:
    return data.StructLayout(
        {"present": config.regions, "features": data.ArrayLayout(range(config.columns), config.regions)}
    )


class Intake(wiring.Component):
    """Validates commands that hold a whole vector in one beat, and turns them into requests.

    The latency is three clocks, and `pattern` belongs to `request`. With `full_rate` it passes an operation
    on every clock. Without, a stage fills only once it is empty: that takes two clocks an operation, and
    keeps `request.ready` away from the wide registers.
    """

    def __init__(self, config: IndexConfig, *, full_rate: bool) -> None:
        self._config = config
        self._full_rate = full_rate
        super().__init__(
            {
                "enable": In(1),
                "command": In(stream.Signature(struct_of(config.command_layout))),
                "request": Out(stream.Signature(request_layout(config))),
                "pattern": Out(pattern_layout(config)),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, command, request = self._config, self.command, self.request

        def stage(valid: Any, offered: Any, taken: Any) -> Any:
            """Update a stage's `valid`, and return the enable of its registers."""
            loads = ~valid | taken if self._full_rate else ~valid
            m.d.sync += valid.eq(Mux(loads, offered, ~taken))
            return loads

        arrived = Signal()
        checked = Signal()
        load_request = stage(request.valid, checked, request.ready)
        load_checked = stage(checked, arrived, load_request)
        load_beat = stage(arrived, self.enable & command.valid & command.payload.last, load_checked)
        m.d.comb += command.ready.eq(self.enable & load_beat)

        # A vector is one beat, so an earlier beat means more places than regions.
        extra_beat = Signal()
        with m.If(command.valid & command.ready):
            m.d.sync += extra_beat.eq(~command.payload.last)
        beat, too_many_places = (
            hold(m, command.payload, load_beat, name="beat"),
            hold(m, extra_beat, load_beat),
        )

        present = Mux(beat.empty, 0, beat.present.as_value())
        validator = CommandValidator(m, config, beat, load_checked)
        malformed = hold(m, too_many_places, load_checked, name="malformed")
        if config.columns < 1 << len(beat.feature[0]):
            bad = Cat(at_least(feature, config.columns) for feature in beat.feature) & present
            bad_fours = Cat(bad[i : i + 4].any() for i in range(0, len(bad), 4))
            malformed |= hold(m, bad_fours, load_checked, name="bad_fours").any()
        fours = [present[i : i + 4] for i in range(0, len(present), 4)]
        counts = [hold(m, sum(four[1:], four[0])[:3], load_checked, name="count") for four in fours]
        featureless = hold(m, present == 0, load_checked, name="featureless")
        present, beat = (
            hold(m, present, load_checked, name="present"),
            hold(m, beat, load_checked, name="checked_beat"),
        )

        while len(counts) > 1:
            counts = [sum(counts[i + 1 : i + 2], counts[i]) for i in range(0, len(counts), 2)]
        if config.longest < config.regions:
            malformed |= counts[0] > config.longest
        pattern = Signal.like(self.pattern, name="pattern_q", reset_less=True)
        m.d.comb += self.pattern.eq(pattern)
        with m.If(load_request):
            m.d.sync += validator.fill(request.payload, beat, counts[0], featureless, malformed)
            m.d.sync += pattern.present.eq(present)
            m.d.sync += [
                register.eq(given) for register, given in zip(pattern.features, beat.feature, strict=True)
            ]
        return m

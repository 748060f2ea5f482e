"""Turns beats that each hold a whole vector into requests."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig
from neural_cortex.hdl.core import struct_of
from neural_cortex.hdl.lib.arithmetic import at_least
from neural_cortex.hdl.lib.pipeline import hold

from ...engine import Screen, request_layout


def pattern_layout(config: IndexConfig) -> data.StructLayout:
    return data.StructLayout(
        {"present": config.regions, "features": data.ArrayLayout(range(config.columns), config.regions)}
    )


class Intake(wiring.Component):
    """Three pipeline stages. `pattern` is the request's.

    With `full_rate` it passes an operation on every clock. Without, a stage fills only once it is empty:
    that takes two clocks an operation, and keeps `request.ready` away from the wide registers.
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
            """Keep `valid`, and return when the stage loads."""
            loads = ~valid | taken if self._full_rate else ~valid
            m.d.sync += valid.eq(Mux(loads, offered, ~taken))
            return loads

        arrived = Signal()
        checked = Signal()
        requests = stage(request.valid, checked, request.ready)
        checks = stage(checked, arrived, requests)
        takes = stage(arrived, self.enable & command.valid & command.payload.last, checks)
        m.d.comb += command.ready.eq(self.enable & takes)

        # A vector is one beat, so an earlier beat means more places than regions.
        spilled = Signal()
        with m.If(command.valid & command.ready):
            m.d.sync += spilled.eq(~command.payload.last)
        beat, too_many_places = hold(m, command.payload, takes, name="beat"), hold(m, spilled, takes)

        present = Mux(beat.empty, 0, beat.present.as_value())
        bad = Cat(at_least(feature, config.columns) for feature in beat.feature) & present
        screen = Screen(m, config, beat, checks)
        malformed = hold(m, bad.any() | too_many_places, checks, name="malformed")
        fours = [present[i : i + 4] for i in range(0, len(present), 4)]
        counts = [hold(m, sum(four[1:], four[0])[:3], checks, name="count") for four in fours]
        featureless = hold(m, present == 0, checks, name="featureless")
        present, beat = hold(m, present, checks, name="present"), hold(m, beat, checks, name="checked_beat")

        while len(counts) > 1:
            counts = [sum(counts[i + 1 : i + 2], counts[i]) for i in range(0, len(counts), 2)]
        if config.longest < config.regions:
            malformed |= counts[0] > config.longest
        pattern = Signal.like(self.pattern, reset_less=True)
        m.d.comb += self.pattern.eq(pattern)
        with m.If(requests):
            m.d.sync += screen.fill(request.payload, beat, counts[0], featureless, malformed)
            m.d.sync += pattern.present.eq(present)
            m.d.sync += [held.eq(given) for held, given in zip(pattern.features, beat.feature, strict=True)]
        return m

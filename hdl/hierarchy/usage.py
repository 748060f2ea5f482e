"""Finding out whether a level uses a name of the level below."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.index.config import IndexConfig

from ..core import struct_of


class UsageCheck(wiring.Component):
    """Finds out whether any pattern of the level `above` uses a name of the level below.

    It queries that level with `name` in every place, so any match is a use. `name` is read on the clock of
    `start`. `busy` is high from the next clock until `used` is valid. One query is enough, unless
    `max_features` allows a vector fewer features than it has places.
    """

    def __init__(self, above: IndexConfig) -> None:
        self._places = above.regions
        self._window = min(above.longest, above.regions)
        self.queries = -(-self._places // self._window)
        super().__init__(
            {
                "start": In(1),
                "name": In(range(above.columns)),
                "command": Out(stream.Signature(struct_of(above.command_layout))),
                "result": In(stream.Signature(struct_of(above.result_layout))),
                "busy": Out(1),
                "used": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        beat, answer = self.command.payload, self.result.payload
        place = Signal(range(self._places))
        first_place = Signal(range((self.queries - 1) * self._window + 1))
        m.d.comb += [
            beat.present.eq(
                (place >= first_place) & (place < first_place + self._window) if self.queries > 1 else 1
            ),
            beat.last.eq(place == self._places - 1),
            self.result.ready.eq(self.busy),
        ]
        with m.If(self.command.valid & self.command.ready):
            m.d.sync += place.eq(place + 1)
            with m.If(beat.last):
                m.d.sync += [place.eq(0), self.command.valid.eq(0)]
        with m.If(self.busy & self.result.valid):
            m.d.sync += self.used.eq(self.used | answer.present)
            with m.If(answer.last & (first_place == (self.queries - 1) * self._window)):
                m.d.sync += self.busy.eq(0)
            with m.Elif(answer.last):
                m.d.sync += [first_place.eq(first_place + self._window), self.command.valid.eq(1)]
        with m.If(self.start):
            m.d.sync += [
                beat.feature[0].eq(self.name),
                first_place.eq(0),
                self.command.valid.eq(1),
                self.busy.eq(1),
                self.used.eq(0),
            ]
        return m

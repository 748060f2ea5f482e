"""A trained table encoder in hardware, so that an index takes raw samples."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import wiring

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.index.config import IndexConfig

from ..lib.pipeline import delay_flag
from ..lib.ports import forward
from .assembler import Assembler, assembler_latency
from .projected_rows import ProjectedRows, projected_latency
from .repeater import FarRepeater
from .rows import RowReader, reader_latency

PROJECTED_BEAT_CLOCKS = 4


def encoder_latency(encoder: TableEncoder) -> int:
    reading = projected_latency(encoder) + 1 if encoder.projection else reader_latency(encoder)
    return reading + assembler_latency(encoder)


class SampleEncoder(wiring.Component):
    """Turns a stream of samples into an index's `command` stream. It takes a beat every clock.

    A `sample` beat is a command beat with `value` in place of `feature`: one beat per input, in the encoder's
    order, whichever the engine. A text field's value is its category's level, and any other is a gap. A
    pattern with too many beats comes out as one that the index calls invalid. A row waits until its last
    sample shows whether it is far, and its first field leaves `latency` clocks after that. Back-pressure
    stops the whole pipeline, so `sample.ready` follows `command.ready` within the clock.

    With a projection, a row with too few beats is invalid too, and only a row's last beat ever waits.
    `command` then moves at most every `PROJECTED_BEAT_CLOCKS`, with its handshake registered both ways,
    because the index may be far away.

    With `repeats_far`, a far query is followed by a second one at the nearest levels, and the assembler's
    outputs `far_query` and `full_score` describe each command.
    """

    def __init__(self, encoder: TableEncoder, config: IndexConfig, *, repeats_far: bool = False) -> None:
        encoder.check_fits(config)
        self._rows = (ProjectedRows if encoder.projection else RowReader)(encoder, config)
        self._repeater = FarRepeater(encoder, config) if repeats_far else None
        self._assembler = Assembler(encoder, config, describes=repeats_far)
        self.latency = encoder_latency(encoder)
        self._outputs = {
            name: member for name, member in self._assembler.signature.members.items() if name != "field"
        }
        super().__init__({"sample": self._rows.signature.members["sample"], **self._outputs})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.rows, m.submodules.assembler = self._rows, self._assembler
        forward(m, self, self._rows, ("sample",))
        forward(m, self, self._assembler, self._outputs)
        if isinstance(self._rows, ProjectedRows):
            self._register_handshake(m)
        fields = self._rows.field
        if self._repeater is not None:
            m.submodules.repeater = self._repeater
            wiring.connect(m, fields, self._repeater.field)
            fields = self._repeater.repeated
        wiring.connect(m, fields, self._assembler.field)
        return m

    def _register_handshake(self, m: Module) -> None:
        assembled, command = self._assembler.command, self.command
        offered, handing_over = Signal(), Signal()
        taken = delay_flag(m, offered & command.ready, PROJECTED_BEAT_CLOCKS - 2, name="taken")
        m.d.sync += [
            offered.eq((assembled.valid & ~handing_over) | (offered & ~command.ready)),
            handing_over.eq(assembled.valid & ~taken),
        ]
        m.d.comb += [command.valid.eq(offered), assembled.ready.eq(taken)]

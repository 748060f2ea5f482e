"""The second query that gives a far row its likeliest label."""

from typing import Any

from amaranth import Cat, Module
from amaranth.lib import fifo, stream, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.encoders import TableEncoder
from neural_cortex.golden.index.codes import Op
from neural_cortex.golden.index.config import IndexConfig

from .rows import field_layout


class FarRepeater(wiring.Component):
    """Passes rows on with no latency, and follows each far query with the same row as an ordinary one."""

    def __init__(self, encoder: TableEncoder, config: IndexConfig) -> None:
        self._fields = encoder.features if encoder.projection else len(encoder.fields)
        fields = stream.Signature(field_layout(encoder, config))
        super().__init__({"field": In(fields), "repeated": Out(fields)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        field, repeated = self.field, self.repeated
        width = len(_kept(field.payload.known))
        m.submodules.row = row = fifo.SyncFIFOBuffered(width=width, depth=self._fields + 1)
        m.d.comb += row.w_data.eq(_kept(field.payload.known))
        with m.FSM(name="row"):
            with m.State("PASS"):
                wiring.connect(m, wiring.flipped(field), wiring.flipped(repeated))
                m.d.comb += row.w_en.eq(field.valid & field.ready & field.payload.verdict.far_query)
                with m.If(row.w_en & field.payload.known.passed_on.last):
                    m.next = "REPEAT"
            with m.State("REPEAT"):
                m.d.comb += [
                    _kept(repeated.payload.known).eq(row.r_data),
                    repeated.payload.known.passed_on.op.eq(Op.QUERY),
                    repeated.valid.eq(row.r_rdy),
                    row.r_en.eq(repeated.ready),
                ]
                with m.If(repeated.valid & repeated.ready & repeated.payload.known.passed_on.last):
                    m.next = "PASS"
        return m


def _kept(known: Any) -> Any:
    """The parts of a field that a query needs."""
    passed_on = (known.passed_on[name] for name in ("last", "empty", "context"))
    return Cat(known.level, known.present, known.final_field, known.surplus, *passed_on)

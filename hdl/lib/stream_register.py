"""A register in a stream."""

from typing import Any

from amaranth import Module
from amaranth.lib import stream


def staged(m: Module, source: Any, awake: Any) -> Any:
    """The beats of `source` a clock later, at full rate. None is taken until `awake`."""
    later = stream.Signature(source.payload.shape()).create(path=("staged",))
    m.d.comb += source.ready.eq(awake & (later.ready | ~later.valid))
    with m.If(source.ready):
        m.d.sync += [later.valid.eq(source.valid), later.payload.eq(source.payload)]
    return later

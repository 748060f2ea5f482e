"""A register in a stream."""

from typing import Any

from amaranth import Module
from amaranth.lib import stream


def stream_register(m: Module, source: Any, enable: Any) -> Any:
    """The beats of `source` a clock later, at full rate. None is taken while `enable` is low."""
    registered = stream.Signature(source.payload.shape()).create(path=("registered",))
    m.d.comb += source.ready.eq(enable & (registered.ready | ~registered.valid))
    with m.If(source.ready):
        m.d.sync += [registered.valid.eq(source.valid), registered.payload.eq(source.payload)]
    return registered

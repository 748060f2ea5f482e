"""Keeping what a core has learned through a reset."""

from typing import Any

from amaranth import Module, Mux, ResetSignal, Signal

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import to_integers
from neural_cortex.golden.link.commands import abandoning_beat

from ..amaranth_internals.resets import ResetReplacer
from ..core import Core
from .ports import forward

_OUTSTANDING_BITS = 16
_MAGIC = 0x6B3D94C5
"""Random power-up values match this, or its complement, once in 2**31 times."""
_DRAINED_OPERATIONS = 4
"""A bound on the work that a core has accepted, as a multiple of its patience."""


class RetainingCore(Core):
    """Keeps a core's contents and settings through reset, and adds no latency to its streams.

    A reset in the middle of a store would leave the memories half written, so only the power-on reset reaches
    `core`. Any later one drains it: accepted operations finish and their results are dropped, and a half-sent
    operation is ended as an invalid one. `command.ready` stays low until then.

    `power_on_reset` is high while `core` is really being reset. One built with `contents` relies on initial
    values anyway, so it detects power-on by one. A blank core also works from random power-up values.
    """

    def __init__(self, core: Core, contents: Contents | None) -> None:
        super().__init__(core.config, patience=_DRAINED_OPERATIONS * core.patience, **core.extra_ports)
        self._core, self.contents = core, contents
        self.power_on_reset = Signal(init=1, reset_less=True)
        self._core_with_own_reset = ResetReplacer(core, self.power_on_reset)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = self._core_with_own_reset
        forward(m, self, self._core, self.extra_ports)
        command, result = self._core.command, self._core.result
        reset = ResetSignal(allow_reset_less=True)
        m.d.sync += self.power_on_reset.eq(reset & (self.power_on_reset | ~self._initialised(m, reset)))

        # Count the operations inside the core. Counting a clock late keeps the adder off the handshakes.
        half_sent = Signal(reset_less=True)
        accepted = Signal(reset_less=True)
        answered = Signal(reset_less=True)
        outstanding = Signal(_OUTSTANDING_BITS, reset_less=True)
        m.d.sync += [
            accepted.eq(command.valid & command.ready & command.payload.last),
            answered.eq(result.valid & result.ready & result.payload.last),
            outstanding.eq(outstanding + accepted - answered),
        ]
        with m.If(command.valid & command.ready):
            m.d.sync += half_sent.eq(~command.payload.last)
        with m.If(self.power_on_reset):
            m.d.sync += [half_sent.eq(0), accepted.eq(0), answered.eq(0), outstanding.eq(0)]

        draining = Signal(init=1)
        with m.If(~self.power_on_reset & ~half_sent & ~accepted & (outstanding == 0)):
            m.d.sync += draining.eq(0)
        (abandon,) = to_integers(abandoning_beat(self.config))
        m.d.comb += [
            command.payload.eq(Mux(draining, abandon, self.command.payload)),
            command.valid.eq(Mux(draining, half_sent, self.command.valid & ~reset)),
            self.command.ready.eq(command.ready & ~draining & ~reset),
            self.result.payload.eq(result.payload),
            self.result.valid.eq(result.valid & ~draining),
            result.ready.eq(self.result.ready | draining),
        ]
        return m

    def _initialised(self, m: Module, reset: Any) -> Any:
        """Whether the core has had its power-on reset."""
        if self.contents is not None:
            return ~self.power_on_reset
        signature = Signal(32, reset_less=True)
        with m.If(self.power_on_reset):
            m.d.sync += signature.eq(_MAGIC)
        with m.Elif(reset):
            # Synthesis would replace a register that is only ever given one value by a constant.
            m.d.sync += signature.eq(~signature)
        return signature.matches(_MAGIC, _MAGIC ^ 0xFFFFFFFF)

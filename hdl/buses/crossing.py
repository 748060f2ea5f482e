"""Register accesses from the bus's clock to the core's."""

from typing import Any

from amaranth import Module, Mux, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from .access import ACCESS, REQUEST, RESPONSE

RESET_WAIT = 256
"""The bus clocks that an access waits for `core_rst` to end. It is a power of two."""


class ClockCrossing(wiring.Component):
    """Carries each register access from the domain `bus` to `sync` and back, by a four-phase handshake.

    Only single bits are synchronised. The request and the response cross in registers that stand still
    from before the handshake announces them until after it has ended.

    `reset` is for all else in `sync`, and follows both the bus's reset and `core_rst`. No register here is
    reset by it, so an access happens once at most, and is always answered. One that meets a reset waits for
    it to end, but gets `error` if `core_rst` lasts, even when the core's clock has stopped, or cuts it short.
    `interrupted` is high on the clock after a `core_rst` that software may not know of.
    """

    def __init__(self) -> None:
        super().__init__(
            {
                "from_bus": In(ACCESS),
                "bus_irq": Out(1),
                "to_core": Out(ACCESS),
                "core_irq": In(1),
                "core_rst": In(1),
                "reset": Out(1),
                "interrupted": Out(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()

        def synchronised(name: str, source: Any, domain: str, init: int = 0) -> Any:
            copy = Signal(name=name, init=init)
            m.submodules[f"{name}_synchroniser"] = FFSynchronizer(source, copy, o_domain=domain, init=init)
            return copy

        # The bus's reset is held until the core's side has seen it, however slow that clock is.
        reset_wanted = Signal(init=1)
        reset_seen = synchronised("reset_seen", reset_wanted, "sync", init=1)
        reset_echo = synchronised("reset_echo", reset_seen, "bus")
        with m.If(reset_echo):
            m.d.bus += reset_wanted.eq(0)
        resetting = Signal(init=1, reset_less=True)
        m.d.sync += resetting.eq(reset_seen | self.core_rst)
        m.d.comb += self.reset.eq(resetting)

        requesting = Signal()
        acknowledging = Signal(reset_less=True)
        request = Signal(REQUEST, reset_less=True)
        response = Signal(RESPONSE, reset_less=True)
        requested = synchronised("requested", requesting, "sync")
        acknowledged = synchronised("acknowledged", acknowledging, "bus")
        core_is_held = synchronised("core_is_held", self.core_rst, "bus")
        m.d.comb += self.bus_irq.eq(synchronised("irq", self.core_irq, "bus") & ~reset_wanted & ~reset_echo)

        # The bus's side.
        access = self.from_bus
        waited = Signal(range(RESET_WAIT + 1))
        m.d.bus += waited.eq(0)
        with m.If(requesting):
            m.d.comb += [access.done.eq(acknowledged), access.response.eq(response)]
            m.d.bus += requesting.eq(~acknowledged)
        with m.Elif(core_is_held):
            m.d.comb += [access.done.eq(waited[-1]), access.response.error.eq(1)]
            m.d.bus += waited.eq(Mux(access.valid & ~access.done, waited + 1, 0))
        with m.Elif(access.valid & ~acknowledged & ~reset_wanted & ~reset_echo & ~ResetSignal("bus")):
            m.d.bus += [requesting.eq(1), request.eq(access.request)]

        # The core's side. It copies the request first, so that no logic lies on a path between the clocks.
        pending = Signal(reset_less=True)
        copied = Signal(REQUEST, reset_less=True)
        written = Signal(reset_less=True)
        m.d.sync += [pending.eq(0), acknowledging.eq(requested & (acknowledging | pending))]
        with m.If(requested & ~acknowledging & ~pending & (~resetting | self.core_rst)):
            m.d.sync += [pending.eq(1), copied.eq(request)]
        m.d.comb += [self.to_core.valid.eq(pending & ~resetting), self.to_core.request.eq(copied)]
        with m.If(self.to_core.valid):
            m.d.sync += [response.eq(self.to_core.response), written.eq(written | copied.write)]
        with m.Elif(pending):
            m.d.sync += [response.data.eq(0), response.error.eq(1)]
        with m.If(reset_seen):
            m.d.sync += written.eq(0)

        just_reset = Signal(init=1)
        m.d.sync += just_reset.eq(0)
        m.d.comb += self.interrupted.eq(just_reset & written)
        return m

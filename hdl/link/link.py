"""The whole link around one core."""

from typing import Any

from amaranth import ClockDomain, ClockSignal, DomainRenamer, Module, ResetSignal, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out, connect

from neural_cortex.golden.config import Contents
from neural_cortex.golden.link.description import Description

from ..core import Core
from ..lib.ports import forward
from ..memory.port import memory_ports
from .commands import CommandUnpacker
from .replies import ReplySender
from .requests import RequestReceiver
from .results import ResultPacker
from .uart import UartReceiver, UartTransmitter


class Link(wiring.Component):
    """Puts a core behind a UART on the pins `rx` and `tx`.

    It has two RAMs of `buffer_bytes`, which is a power of two. The core has one operation at a time, which
    costs nothing, since it is far faster than the line. `contents` is what the core was built with, whose
    settings the link reports to a host. The core's memory port, if it has one, is the link's too.
    """

    def __init__(
        self,
        core: Core,
        *,
        clock_mhz: float,
        baud: float,
        buffer_bytes: int,
        contents: Contents | None = None,
    ) -> None:
        self.core = core
        self.clocks_per_bit = clock_mhz * 1e6 / baud
        settings = core.config.starting_settings(contents)
        self.description = Description(
            core.config, round(clock_mhz, 3), buffer_bytes, core.patience, settings
        ).with_room()
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1), **memory_ports(core)})

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, buffer_bytes = self.core.config, self.description.buffer_bytes
        m.submodules.uart_in = uart_in = UartReceiver(self.clocks_per_bit)
        m.submodules.uart_out = uart_out = UartTransmitter(self.clocks_per_bit)
        m.submodules.requests = requests = RequestReceiver(buffer_bytes)
        m.submodules.replies = replies = ReplySender(buffer_bytes, self.description.to_bytes())

        # The core, and all that holds one of its beats, can be reset without the rest of the link.
        m.domains.core = domain = ClockDomain(local=True)
        core_reset = Signal(init=1, reset_less=True)
        m.d.sync += core_reset.eq(ResetSignal() | requests.reset_core)
        m.d.comb += [domain.clk.eq(ClockSignal()), domain.rst.eq(core_reset)]
        with_core = DomainRenamer("core")
        m.submodules.core = with_core(core := self.core)
        m.submodules.commands = with_core(commands := CommandUnpacker(config.command_layout.width))
        m.submodules.results = with_core(results := ResultPacker(config.result_layout.width))

        forward(m, self, core, memory_ports(core))
        m.d.comb += [uart_in.rx.eq(self.rx), self.tx.eq(uart_out.tx)]
        connect(m, uart_in.byte, requests.line)
        connect(m, requests.commands, commands.bytes)
        connect(m, requests.request, replies.request)
        connect(m, results.bytes, replies.results)
        connect(m, replies.line, uart_out.byte)
        for source, sink in ((commands.beats, core.command), (core.result, results.beats)):
            m.d.comb += [
                sink.payload.eq(source.payload),
                sink.valid.eq(source.valid),
                source.ready.eq(sink.ready),
            ]

        # Follow the operation in the core, from its first beat to its last result.
        mid_operation = Signal()
        unanswered = Signal()
        answered = Signal()
        counting = Signal(reset_less=True)
        offered = Signal(reset_less=True)
        last_command, last_result = core.command.payload.last, core.result.payload.last
        m.d.sync += [
            offered.eq(core.command.valid),
            counting.eq(core.command.valid | (mid_operation | unanswered) & ~core.result.valid & ~answered),
            replies.moving.eq(core.command.valid & ~offered | core.result.ready),
            replies.idle.eq(requests.empty & commands.idle & ~unanswered & ~core.result.valid),
        ]
        m.d.core += answered.eq(core.result.ready & last_result)
        with m.If(core.command.valid):
            m.d.core += [mid_operation.eq(~last_command), unanswered.eq(last_command)]
        with m.If(counting):
            m.d.core += results.cycles.eq(results.cycles + 1)
        with m.If(answered):
            m.d.core += [unanswered.eq(0), results.cycles.eq(0)]
        m.d.comb += [
            commands.hold.eq(unanswered),
            commands.restart.eq(requests.request.restart),
            replies.mid_operation.eq(mid_operation),
        ]
        return m

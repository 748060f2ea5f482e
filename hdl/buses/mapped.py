"""Any core as a memory-mapped peripheral."""

from typing import Any, ClassVar

from amaranth import ClockDomain, DomainRenamer, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.classifier.config import ClassifierConfig
from neural_cortex.golden.config import Config
from neural_cortex.golden.state import State

from ..classifier.core import ClassifierCore
from ..designs import make_counting_core, parts_of
from ..memory.axi_core import attach_axi_master, axi_ports
from .axi_lite import AxiLiteAdapter
from .crossing import ClockCrossing
from .mailbox import Mailbox
from .registers import RegisterBlock
from .wishbone import WishboneAdapter


class MappedCore(wiring.Component):
    """A core whose commands, results, settings and counters are all registers on one bus, with an interrupt.

    A `State` gives a trained core, which also takes raw samples if it has a table encoder. With `bus_clock`
    the bus's clock serves the bus alone, and the core has `core_clk` and `core_rst`.
    """

    adapter: ClassVar[type[AxiLiteAdapter | WishboneAdapter]]

    def __init__(self, design: Config | State, *, bus_clock: bool = False) -> None:
        config, contents, encoder = parts_of(design)
        core = make_counting_core(config, contents)
        if classifier := ClassifierConfig.of(config, encoder, takes_encoded=True):
            core = ClassifierCore(classifier, core)
        self.core, self.patience, self._bus_clock = core, core.patience, bus_clock
        self._adapter = adapter = self.adapter()
        self._mailbox = Mailbox(core.config)
        self._registers = RegisterBlock(core, contents, encoder, backlog_bits=self._mailbox.backlog_bits)
        clocks = (adapter.clock, adapter.reset, *(("core_clk", "core_rst") if bus_clock else ()))
        bus = self._adapter.signature.members["bus"]
        super().__init__(
            {**dict.fromkeys(clocks, In(1)), adapter.prefix: bus, "irq": Out(1), **axi_ports(core)}
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        adapter, registers = self._adapter, self._registers
        m.submodules.queue_registers = mailbox = self._mailbox
        registers.attach(m)
        attach_axi_master(m, self, self.core)
        wiring.connect(m, wiring.flipped(getattr(self, adapter.prefix)), adapter.bus)
        wiring.connect(m, mailbox.command, registers.command)
        wiring.connect(m, registers.result, mailbox.result)
        wiring.connect(m, mailbox.backlog, registers.backlog)

        m.domains.sync = core_domain = bus_domain = ClockDomain("sync", local=True)
        if self._bus_clock:
            m.domains.bus = bus_domain = ClockDomain("bus", local=True)
            m.submodules.adapter = DomainRenamer("bus")(adapter)
            m.submodules.crossing = crossing = ClockCrossing()
            wiring.connect(m, adapter.access, crossing.from_bus)
            access = crossing.to_core
            m.d.comb += [
                core_domain.clk.eq(self.core_clk),
                core_domain.rst.eq(crossing.reset),
                crossing.core_rst.eq(self.core_rst),
                crossing.core_irq.eq(mailbox.irq),
                self.irq.eq(crossing.bus_irq),
                mailbox.interrupted.eq(crossing.interrupted),
            ]
        else:
            m.submodules.adapter = adapter
            access = adapter.access
            m.d.comb += self.irq.eq(mailbox.irq)
        reset = getattr(self, adapter.reset)
        m.d.comb += [
            bus_domain.clk.eq(getattr(self, adapter.clock)),
            bus_domain.rst.eq(reset if adapter.resets_when else ~reset),
        ]

        # Both parts see every access, and at most one of them has the register.
        own, other = registers.access, mailbox.access
        for part in (own, other):
            m.d.comb += [part.valid.eq(access.valid), part.request.eq(access.request)]
        m.d.comb += [
            access.done.eq(own.done & other.done),
            access.response.data.eq(own.response.data | other.response.data),
            access.response.error.eq(own.response.error & other.response.error),
        ]
        return m


class AxiLiteCore(MappedCore):
    """A core as a peripheral on AXI4-Lite: commands, results, settings and counters are all registers."""

    adapter = AxiLiteAdapter


class WishboneCore(MappedCore):
    """A core as a peripheral on Wishbone: commands, results, settings and counters are all registers."""

    adapter = WishboneAdapter

"""The identity, settings and counters that a core has on any bus."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents

from ..core import Core
from ..lib.retention import RetainingCore
from .register_map import ADDRESS_BITS, IDENTITY, REGISTER_BITS, fingerprint, register_map

_IN_FLIGHT_BITS = 16


class RegisterBlock(wiring.Component):
    """A core's registers. Its streams pass through with no latency, to be counted and to carry settings.

    `read` and `write` take byte addresses, and answer on the same clock. A write takes effect on a clock
    with `enable`, unless it gets `error`, so a bus never waits on the streams. The block then sends the core
    the command for that setting, between two operations, and drops its result. The registers also follow
    setting commands that arrive on the stream.

    `contents` are those that `core` was built with. A bus adapter calls `attach` to add both to its module.
    """

    def __init__(self, core: Core, contents: Contents | None = None) -> None:
        self._core, self._config = core, core.config
        config, retains = core.config, isinstance(core, RetainingCore)
        if isinstance(core, RetainingCore):
            contents = core.contents
        self._values = [
            Signal(max(setting.maximum.bit_length(), 1), init=value, reset_less=retains, name=setting.name)
            for setting, value in zip(config.settings, config.starting_settings(contents), strict=True)
        ]
        # A reset may fall between a write and its command, so a retaining core is sent every setting again.
        unsent = [Signal(init=retains, name=f"{setting.name}_unsent") for setting in config.settings]
        self._settings = list(zip(config.settings, self._values, unsent, strict=True))
        self._word_addresses = {register.name: register.address >> 2 for register in register_map(config)}
        access = {"address": Out(ADDRESS_BITS), "error": In(1)}
        written = {"data": Out(REGISTER_BITS), "strobes": Out(REGISTER_BITS // 8), "enable": Out(1)}
        streams = core.signature.members
        super().__init__(
            {
                "command": streams["command"],
                "result": streams["result"],
                "read": In(wiring.Signature(access | {"data": In(REGISTER_BITS)})),
                "write": In(wiring.Signature(access | written)),
                "core_command": streams["command"].flip(),
                "core_result": streams["result"].flip(),
                "power_on_reset": In(1),
            }
        )

    def attach(self, m: Module) -> None:
        m.submodules.core, m.submodules.registers = self._core, self
        wiring.connect(m, self.core_command, self._core.command)
        wiring.connect(m, self._core.result, self.core_result)
        if isinstance(self._core, RetainingCore):
            m.d.comb += self.power_on_reset.eq(self._core.power_on_reset)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        busy = Signal()
        clear = Signal()
        self._add_streams(m, busy)
        readable = {
            "identity": IDENTITY,
            "fingerprint": fingerprint(self._config),
            "busy": busy,
            **self._add_counters(m, busy, clear),
            **{f"setting_{setting.name}": value for setting, value, _ in self._settings},
        }
        with m.Switch(self.read.address[2:]):
            for name, value in readable.items():
                with m.Case(self._word_addresses[name]):
                    m.d.comb += self.read.data.eq(value)
            with m.Default():
                m.d.comb += self.read.error.eq(1)
        self._add_writes(m, clear)
        with m.If(self.power_on_reset):
            m.d.sync += [value.eq(value.init) for value in self._values]
        return m

    def _add_streams(self, m: Module, busy: Any) -> None:
        command, result, source, sink = self.core_command, self.core_result, self.command, self.result
        beat, injected = source.payload, Signal(source.payload.shape())

        # An operation is under way once its first beat is valid, because a valid beat may not be withdrawn.
        under_way = Signal()
        injecting = Signal()
        dropping = Signal()
        passing = Signal()
        unsent = Cat(is_unsent for *_, is_unsent in self._settings).any()
        m.d.comb += [
            passing.eq(under_way | ~(unsent | injecting)),
            command.valid.eq(injecting | passing & source.valid),
            command.payload.eq(Mux(injecting, injected, beat)),
            source.ready.eq(passing & command.ready),
            sink.payload.eq(result.payload),
            sink.valid.eq(result.valid & ~dropping),
            result.ready.eq(sink.ready | dropping),
        ]
        taken = source.valid & source.ready & beat.last
        answered = result.valid & result.ready & result.payload.last
        with m.If(passing & source.valid):
            m.d.sync += under_way.eq(~taken)
        in_flight = Signal(_IN_FLIGHT_BITS)
        m.d.sync += in_flight.eq(in_flight + taken - (answered & ~dropping))
        m.d.comb += busy.eq(under_way | (in_flight != 0) | unsent | dropping)

        # In a hierarchy the registers hold the top level's settings.
        at_top = taken & (beat.depth == 0) if "depth" in beat.shape().members else taken
        for setting, value, is_unsent in self._settings:
            # A write that is still unsent takes effect after this command, so its value is kept.
            with m.If(at_top & (beat.op == setting.op) & (beat.argument <= setting.maximum) & ~is_unsent):
                m.d.sync += value.eq(beat.argument)

        with m.If(command.ready):
            m.d.sync += injecting.eq(0)
        with m.If(answered):
            m.d.sync += dropping.eq(0)
        with m.If(unsent & ~under_way & (in_flight == 0) & ~dropping & ~self.power_on_reset):
            m.d.sync += [injecting.eq(1), dropping.eq(1), injected.last.eq(1)]
            for place, (setting, value, is_unsent) in enumerate(self._settings):
                with (m.Elif if place else m.If)(is_unsent):
                    m.d.sync += [injected.op.eq(setting.op), injected.argument.eq(value), is_unsent.eq(0)]

    def _add_counters(self, m: Module, busy: Any, clear: Any) -> dict[str, Any]:
        source, sink = self.command, self.result
        answered = sink.valid & sink.ready & sink.payload.last
        status = sink.payload.status
        events = {
            "clocks": Const(1),
            "busy_clocks": busy,
            "operations": source.valid & source.ready & source.payload.last,
            "results": answered,
            **{
                f"count_{code.name.lower()}": answered & (status == int(code))
                for code in self._config.statuses
            },
        }
        counters = {}
        for name, event in events.items():
            # Events are counted a clock late, to keep the handshakes off the carry chains.
            happened, counters[name] = Signal(name=f"{name}_event"), Signal(REGISTER_BITS, name=name)
            m.d.sync += happened.eq(event)
            with m.If(clear):
                m.d.sync += counters[name].eq(0)
            with m.Elif(happened):
                m.d.sync += counters[name].eq(counters[name] + 1)
        return counters

    def _add_writes(self, m: Module, clear: Any) -> None:
        write = self.write
        strobed = Cat(strobe.replicate(8) for strobe in write.strobes)
        m.d.comb += write.error.eq(1)
        m.d.sync += clear.eq(0)
        with m.If(write.enable), m.Switch(write.address[2:]):
            with m.Case(self._word_addresses["clear_counters"]):
                m.d.comb += write.error.eq(0)
                m.d.sync += clear.eq(write.data[0] & write.strobes[0])
            for setting, value, unsent in self._settings:
                written = write.data & strobed | value & ~strobed
                with (
                    m.Case(self._word_addresses[f"setting_{setting.name}"]),
                    m.If(written <= setting.maximum),
                ):
                    m.d.comb += write.error.eq(0)
                    m.d.sync += [value.eq(written), unsent.eq(1)]

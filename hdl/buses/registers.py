"""The identity, settings and counters that a core has on any bus."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents

from ..core import Core
from ..lib.retention import RetainingCore
from .access import ACCESS, Decoder
from .register_map import IDENTITY, REGISTER_BITS, fingerprint, names_of, register_map

_IN_FLIGHT_BITS = 16


def backlog_signature(bits: int) -> wiring.Signature:
    """What a queue in front of the register block tells it, and is told."""
    return wiring.Signature(
        {"operations": Out(bits), "busy": Out(1), "core_busy": In(1), "setting_refused": In(1)}
    )


class RegisterBlock(wiring.Component):
    """A core's registers. Its streams pass through with no latency, to be counted and to carry settings.

    Each access is answered on its first clock, so a bus never waits on the streams. After a write to a
    setting, the block sends the core the command for it, between two operations, and drops its result. The
    registers also follow setting commands that arrive on the stream.

    With `backlog_bits` a queue is in front, and the operations in it keep the old setting. The block
    remembers only one such place in the queue, so it refuses a setting that would need a second.

    `contents` and `encoder` are from the state that `core` was built with. A top module calls `attach` to add
    the block and the core.
    """

    def __init__(
        self,
        core: Core,
        contents: Contents | None = None,
        encoder: dict[str, Any] | None = None,
        *,
        backlog_bits: int = 0,
    ) -> None:
        self._core, self._config = core, core.config
        config, retains = core.config, isinstance(core, RetainingCore) or contents is not None
        if isinstance(core, RetainingCore):
            contents = core.contents
        self._values = [
            Signal(max(setting.maximum.bit_length(), 1), init=value, reset_less=retains, name=setting.name)
            for setting, value in zip(config.settings, config.starting_settings(contents), strict=True)
        ]
        # A reset may fall between a write and its command, so a retaining core is sent every setting again.
        unsent = [Signal(init=retains, name=f"{setting.name}_unsent") for setting in config.settings]
        self._settings = list(zip(config.settings, self._values, unsent, strict=True))
        self._unsent = Cat(unsent).any()
        self._ahead = Signal(backlog_bits, name="ahead_of_setting")
        self._fingerprint = fingerprint(config, encoder)
        # A trained core relies on initial values, so only a blank one must be told of power-on.
        self._follows_power_on = isinstance(core, RetainingCore) and contents is None
        streams = core.signature.members
        super().__init__(
            {
                "command": streams["command"],
                "result": streams["result"],
                "access": In(ACCESS),
                "core_command": streams["command"].flip(),
                "core_result": streams["result"].flip(),
                "power_on_reset": In(1),
                **({"names_used": streams["names_used"].flip()} if "names_used" in streams else {}),
                **({"backlog": In(backlog_signature(backlog_bits))} if backlog_bits else {}),
            }
        )

    def attach(self, m: Module) -> None:
        core: Any = self._core
        m.submodules.core, m.submodules.registers = core, self
        wiring.connect(m, self.core_command, core.command)
        wiring.connect(m, core.result, self.core_result)
        m.d.comb += self.power_on_reset.eq(core.power_on_reset if self._follows_power_on else 0)
        if "names_used" in self.signature.members:
            m.d.comb += self.names_used.eq(core.names_used)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        decoder = Decoder(m, self.access, register_map(self._config))
        clear = Signal()
        busy = self._add_streams(m)
        if "backlog" in self.signature.members:
            m.d.comb += self.backlog.core_busy.eq(busy)
            busy |= self.backlog.busy
        readable = {
            "identity": IDENTITY,
            "fingerprint": self._fingerprint,
            "busy": busy,
            **self._add_counters(m, busy, clear),
            **{f"setting_{setting.name}": value for setting, value, _ in self._settings},
        }
        if "names_used" in self.signature.members:
            free = Signal.like(self.names_used, name="names_free")
            m.d.comb += free.eq(names_of(self._config) - self.names_used)
            readable |= {"names_used": self.names_used, "names_free": free}
        decoder.add_readable(readable)
        self._add_writes(m, decoder, clear)
        with m.If(self.power_on_reset):
            m.d.sync += [value.eq(value.init) for value in self._values]
        return m

    def _add_streams(self, m: Module) -> Any:
        """Pass the streams through, with settings between operations. Returns whether the core is busy."""
        command, result, source, sink = self.core_command, self.core_result, self.command, self.result
        beat, injected = source.payload, Signal(source.payload.shape())

        # An operation is under way once its first beat is valid, because a valid beat may not be withdrawn.
        under_way = Signal()
        injecting = Signal()
        dropping = Signal()
        passing = Signal()
        setting_is_next = self._unsent & ~self._ahead.any()
        m.d.comb += [
            passing.eq(under_way | ~(setting_is_next | injecting)),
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
        with m.If(taken & self._ahead.any()):
            m.d.sync += self._ahead.eq(self._ahead - 1)

        # A core takes no command until it has wiped its memories, or finished what a reset interrupted.
        starting = Signal(init=1)
        with m.If(command.ready):
            m.d.sync += starting.eq(0)
        busy = Signal(name="core_busy")
        m.d.comb += busy.eq(starting | under_way | (in_flight != 0) | self._unsent | dropping)

        # In a hierarchy the registers hold the top level's settings.
        at_top = taken & (beat.depth == 0) if "depth" in beat.shape().members else taken
        for setting, value, is_unsent in self._settings:
            # A write that is still unsent takes effect after this command, so its value is kept.
            with m.If(at_top & (beat.op == setting.op) & setting.allows(beat.argument) & ~is_unsent):
                m.d.sync += value.eq(beat.argument)

        with m.If(command.ready):
            m.d.sync += injecting.eq(0)
        with m.If(answered):
            m.d.sync += dropping.eq(0)
        with m.If(setting_is_next & ~under_way & (in_flight == 0) & ~dropping & ~self.power_on_reset):
            m.d.sync += [injecting.eq(1), dropping.eq(1), injected.last.eq(1)]
            for place, (setting, value, is_unsent) in enumerate(self._settings):
                with (m.Elif if place else m.If)(is_unsent):
                    m.d.sync += [injected.op.eq(setting.op), injected.argument.eq(value), is_unsent.eq(0)]
        return busy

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
                for code in self._config.possible_statuses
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

    def _add_writes(self, m: Module, decoder: Decoder, clear: Any) -> None:
        request = self.access.request
        m.d.sync += clear.eq(0)
        with m.If(decoder.writes("clear_counters")):
            decoder.accept()
            m.d.sync += clear.eq(request.data[0] & request.strobes[0])

        strobed = Cat(strobe.replicate(8) for strobe in request.strobes)
        offered = Signal(name="setting_offered")
        crowded = Signal()
        for setting, value, unsent in self._settings:
            written = request.data & strobed | value & ~strobed
            with m.If(decoder.writes(f"setting_{setting.name}") & setting.allows(written)):
                m.d.comb += offered.eq(1)
                with m.If(~crowded):
                    decoder.accept()
                    m.d.sync += [value.eq(written), unsent.eq(1)]

        if "backlog" in self.signature.members:
            queued, taken = self.backlog.operations, self.command.valid & self.command.ready
            m.d.comb += [
                crowded.eq(self._unsent & (queued != self._ahead)),
                self.backlog.setting_refused.eq(offered & crowded),
            ]
            with m.If(queued == 0):  # An abort empties the queue without passing its operations on.
                m.d.sync += self._ahead.eq(0)
            with m.Elif(offered & ~crowded):
                m.d.sync += self._ahead.eq(queued - (taken & self.command.payload.last))

"""A PM network or hierarchy behind the command and result streams."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal

from neural_cortex.golden.config import Contents
from neural_cortex.golden.errors import InputError
from neural_cortex.golden.pm.codes import WRITES, Op, Status
from neural_cortex.golden.pm.config import PMConfig
from neural_cortex.golden.pm.contents import blank_contents, check_contents, ranges

from ..core import Core
from ..lib.pipeline import delay
from .contents import ROW_LATENCY, copy_row
from .levels import LevelPipeline
from .schedule import Schedule
from .sums import at_most

MAX_DATAPATH_WEIGHTS = 1 << 12


class PMCore(Core):
    """A PM network, or several levels of them, behind the command and result streams.

    Patterns follow each other through the levels. Any other operation waits for them to finish. One register
    holds a module's state on its way out as a result, or, for a write, on its way back in with one value
    changed. `respond` is a query that leaves each module's sum beside its state, followed by a read of the
    sums. After reset the core clears one module on each clock, unless it has `contents`.
    """

    config: PMConfig

    def __init__(self, config: PMConfig, contents: Contents | None = None) -> None:
        at_once = sum(config.lanes(level) * (level.inputs + level.modules) for level in config.levels)
        if at_once > MAX_DATAPATH_WEIGHTS:
            raise InputError(
                f"[pm] fold = {config.fold} gives datapaths for {at_once:,} weights at once, and the RTL's "
                f"limit is {MAX_DATAPATH_WEIGHTS:,}; raise fold, shrink the networks, or use the golden model"
            )
        if contents is not None:
            check_contents(config, contents)
        self._contents = contents
        one_pass = sum(Schedule(config, level).learn_clocks for level in config.levels)
        super().__init__(config, patience=(config.feedback + 2) * one_pass + config.total_modules + 64)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        config, result = self.config, self.result
        m.submodules.levels = levels = LevelPipeline(config, self._contents)
        rows, last_module = levels.rows, config.total_modules - 1

        # The current command

        command = Signal.like(self.command.payload, reset_less=True)
        pending = Signal()
        is_pattern = Signal()
        with m.If(~pending):
            m.d.sync += [command.eq(self.command.payload), is_pattern.eq(self.command.payload.op[1:] == 0)]
        with m.If(self.command.valid & self.command.ready):
            m.d.sync += pending.eq(self.command.payload.last)
        with m.If(levels.pattern.valid & levels.pattern.ready):
            m.d.sync += pending.eq(0)
        m.d.comb += [
            levels.pattern.valid.eq(pending & is_pattern),
            levels.pattern.payload.inputs.eq(command.inputs),
            levels.pattern.payload.learn.eq(command.op[0] == Op.LEARN),
        ]
        writes, sets = self._check_write(m, command), self._check_setting(m, command)

        # The result. Its unused bits are 0, because `found` is 0 unless a row was read.

        row = Signal.like(rows.row, reset_less=True)
        fires = Signal(config.total_modules, reset_less=True)
        last = Signal(reset_less=True)
        status = Signal(Status, reset_less=True)
        may_load = ~result.valid | result.ready
        with m.If(may_load):
            m.d.sync += [
                result.valid.eq(levels.fires.valid),
                fires.eq(Mux(levels.fires.valid, levels.fires.payload, 0)),
                row.eq(rows.found),
                last.eq(1),
                status.eq(Status.DONE),
            ]
        m.d.comb += [
            levels.fires.ready.eq(may_load),
            rows.row.eq(row),
            *copy_row(result.payload, row),
            result.payload.fires.eq(fires),
            result.payload.last.eq(last),
            result.payload.status.eq(status),
        ]
        if config.respond:
            responding = Signal()
            with m.If(may_load & responding):
                m.d.sync += [row.eq(0), row.sum.eq(rows.found.sum)]
            with m.Elif(may_load):
                m.d.sync += row.sum.eq(0)

        # Operations other than patterns

        settings = self._settings(m, levels)
        reads_in_flight = Signal(ROW_LATENCY)
        m.d.sync += reads_in_flight.eq(Cat(rows.read, reads_in_flight))
        arrives = reads_in_flight[-1]
        sent = Signal(range(config.total_modules))
        with m.FSM(name="operation"):
            with m.State("START"):
                m.next = "WIPE" if self._contents is None else "READY"

            with m.State("WIPE"):
                starting = Cat(Const(bit, 1) for bit in blank_contents(config)["enabled"].tolist())
                m.d.comb += rows.write.eq(1)
                m.d.sync += [
                    row.coin.eq(rows.module),
                    row.enabled.eq(starting.bit_select(rows.module, 1)),
                    rows.module.eq(rows.module + 1),
                ]
                with m.If(rows.module == last_module):
                    m.next = "FINISH"

            with m.State("READY"):
                m.d.comb += self.command.ready.eq(~pending)
                m.d.sync += [rows.module.eq(0), sent.eq(0)]
                with m.If(pending & ~is_pattern & levels.idle & ~result.valid):
                    m.next = "DECODE"

            with m.State("DECODE"):
                with m.If(command.op == Op.READ):
                    m.next = "READ"
                with m.Elif(command.op == Op.CLEAR):
                    m.next = "WIPE"
                with m.Elif(writes):
                    m.d.sync += rows.module.eq(command.module)
                    m.next = "WRITE"
                with m.Else():
                    m.next = "FINISH"
                for setting, chosen in zip(config.settings, sets, strict=True):
                    with m.If(chosen):
                        m.d.sync += settings[setting.name].eq(command.argument)
                if config.respond:
                    m.d.sync += responding.eq(command.op == Op.RESPOND)
                    with m.If(command.op == Op.RESPOND):
                        m.next = "ASK"

            if config.respond:
                with m.State("ASK"):
                    # Unlike a query, the command stays pending once the levels have taken its pattern.
                    m.d.comb += levels.pattern.valid.eq(1)
                    m.d.sync += pending.eq(1)
                    with m.If(levels.pattern.ready):
                        m.next = "EVALUATE"

                with m.State("EVALUATE"):
                    m.d.sync += result.valid.eq(0)  # What fires is no part of this result.
                    with m.If(levels.fires.valid):
                        m.next = "READ"

            with m.State("READ"):
                # Rows are read at full rate. If the result stream stalls, reading restarts from that row.
                m.d.comb += rows.read.eq(1)
                m.d.sync += rows.module.eq(rows.module + 1)
                with m.If(arrives & ~may_load):
                    m.next = "REWIND"
                with m.Elif(arrives):
                    m.d.sync += [result.valid.eq(1), sent.eq(sent + 1)]
                    with m.If(sent == last_module):
                        m.d.sync += pending.eq(0)
                        m.next = "FINISH"
                    with m.Else():
                        m.d.sync += [last.eq(0), status.eq(0)]

            with m.State("REWIND"):
                m.d.sync += rows.module.eq(sent)
                with m.If(~reads_in_flight.any()):
                    m.next = "READ"

            with m.State("WRITE"):
                m.d.comb += [rows.read.eq(~reads_in_flight.any()), rows.write.eq(arrives)]
                self._patch(m, row, command)
                with m.If(arrives):
                    m.next = "FINISH"

            with m.State("FINISH"):
                with m.If(~reads_in_flight.any()):
                    m.next = "READY"
                    with m.If(pending):
                        valid = writes | sets.any() | (command.op == Op.CLEAR)
                        m.d.sync += [
                            result.valid.eq(1),
                            status.eq(Mux(valid, Status.DONE, Status.INVALID)),
                            pending.eq(0),
                        ]
        return m

    def _settings(self, m: Module, levels: LevelPipeline) -> dict[str, Any]:
        values = self.config.starting_settings(self._contents)
        registers = {
            setting.name: Signal(setting.maximum.bit_length(), init=value, name=setting.name)
            for setting, value in zip(self.config.settings, values, strict=True)
        }
        m.d.comb += [levels.settings[name].eq(register) for name, register in registers.items()]
        return registers

    def _check_setting(self, m: Module, command: Any) -> Any:
        """A bit for each setting: whether the command, a clock ago, was a valid one for it."""
        valid = Cat(
            (command.op == setting.op) & at_most(command.argument, setting.maximum)
            for setting in self.config.settings
        )
        return delay(m, valid, name="sets")

    def _check_write(self, m: Module, command: Any) -> Any:
        """Whether the command, a clock ago, was a valid write."""
        config, argument = self.config, command.argument
        # The first level whose modules reach as far as this one is its own.
        reached = [at_most(command.module, level.span.stop - 1) for level in config.levels]
        allowed = []
        for op, part in WRITES.items():
            (low, high), codes = ranges(config)[part], 1 << config.result_layout[part].width
            in_range = at_most(argument, high)
            if low:
                in_range |= at_most(argument, codes - 1) & ~at_most(argument, codes + low - 1)
            exists = reached[-1]
            if part in config.top.places:
                exists = Const(0)
                for level, here in reversed(list(zip(config.levels, reached, strict=True))):
                    exists = Mux(here, at_most(command.place, level.places[part] - 1), exists)
            allowed.append((command.op == op) & in_range & exists)
        return delay(m, Cat(allowed).any(), name="writes")

    def _patch(self, m: Module, row: Any, command: Any) -> None:
        for op, part in WRITES.items():
            count = self.config.result_layout[part].count
            with m.If(command.op == op):
                if count is None:
                    m.d.sync += row[part].eq(command.argument)
                for place in range(count or 0):
                    with m.If(command.place == place):
                        m.d.sync += row[part][place].eq(command.argument)

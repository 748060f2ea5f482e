"""A module's datapath with the state of all the modules that share it."""

from functools import cached_property
from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value

from neural_cortex.golden.config import Contents
from neural_cortex.golden.pm.config import Level, PMConfig

from ..lib.arithmetic import at_least
from ..lib.pipeline import delay, delay_flag, unique_name
from ..lib.ram import READ_LATENCY
from .contents import Rows, copy_row
from .module import PMModule
from .schedule import Schedule, Sweep


class Lane:
    """Serves the level's modules from `index` × slots on. The last lane may have slots to spare."""

    def __init__(
        self, m: Module, config: PMConfig, level: Level, index: int, contents: Contents | None
    ) -> None:
        self._m, self._level, self._schedule = m, level, Schedule(config, level)
        self._index, slots = index, self._schedule.slots
        self.modules = range(index * slots, min((index + 1) * slots, level.size))
        self._numbers = range(level.first + self.modules.start, level.first + self.modules.stop)
        self.module = m.submodules[f"module_{index}"] = PMModule(config, level)
        self._code = m.submodules[f"code_{index}"] = Rows(
            self.module.code_fields, slots, contents, self._numbers
        )
        self._predictor = Rows(self.module.predictor_fields, slots, contents, self._numbers)
        m.submodules[f"predictor_{index}"] = self._predictor
        self._sums = None
        if config.respond:
            self._sums = m.submodules[f"sums_{index}"] = Rows(config.sum_fields, slots, None, self._numbers)

    # What belongs to the module in a slot

    @cached_property
    def networks(self) -> dict[int, range]:
        """The slots that each network has here."""
        size, (start, stop) = self._level.modules, (self.modules.start, self.modules.stop)
        return {
            network: range(max(network * size, start) - start, min((network + 1) * size, stop) - start)
            for network in range(start // size, (stop - 1) // size + 1)
        }

    def of_network(self, slot: Any, values: Any) -> Any:
        """Choose from a value for each network of the level."""

        def choose(choices: list[tuple[int, range]]) -> Any:
            half = len(choices) // 2
            if not half:
                return Value.cast(values[choices[0][0]])
            return Mux(at_least(slot, choices[half][1].start), choose(choices[half:]), choose(choices[:half]))

        return choose(list(self.networks.items()))

    def of_module(self, slot: Any, bits: Any) -> Any:
        """Choose from a bit for each module of the level."""
        return bits[self.modules.start : self.modules.stop].bit_select(slot, 1)

    def place(self, slot: Any) -> Any:
        """Its number within its network."""
        size = self._level.modules
        bits = (size - 1).bit_length()
        offsets = {network: (self.modules.start - network * size) % (1 << bits) for network in self.networks}
        return (slot + self.of_network(slot, offsets))[:bits]

    # State

    def gather(self, evaluating: Sweep, flag: Any) -> Any:
        """A flag of each verdict, as a bit for each module, which is stable until the next input."""
        flags = Signal(self._schedule.slots, name=unique_name(self._m, "flags"), reset_less=True)
        with self._m.If(evaluating.active[self._schedule.activate]):
            self._m.d.sync += flags.eq(Cat(flags[1:], flag))
        return flags[: len(self.modules)]

    def recall(self, evaluating: Sweep, adapting: Sweep) -> None:
        """Keep the verdicts from one sweep to the next, in a shift register."""
        m, module, schedule = self._m, self.module, self._schedule
        width = len(module.verdict.as_value())
        verdicts = Signal(width * schedule.slots, name=f"verdicts{self._index}", reset_less=True)
        with m.If(
            evaluating.active[schedule.activate] | (adapting.active[schedule.compare] & schedule.folded)
        ):
            m.d.sync += verdicts.eq(Cat(verdicts[width:], module.verdict))
        m.d.comb += module.stored_verdict.eq(verdicts[:width])

    def connect_rows(self, evaluating: Sweep, adapting: Sweep, port: Any) -> Any:
        """Share the rows between the sweeps and a `RowPort`. Returns what the port finds here."""
        m, module, schedule, numbers = self._m, self.module, self._schedule, self._numbers
        here = (port.module >= numbers.start) & (port.module < numbers.stop)
        read, write = (
            delay_flag(m, here & port.read, name=f"read{self._index}"),
            delay_flag(m, here & port.write, name=f"write{self._index}"),
        )
        slot = delay(m, (port.module - numbers.start)[: len(self._code.read_slot)], name=f"slot{self._index}")

        fetch = schedule.update - schedule.read
        code_slot = Mux(adapting.active[fetch], adapting.slot[fetch], evaluating.slot[0])
        found = Signal.like(port.found, name=f"found{self._index}")
        for rows, old, new, read_slot, written in (
            (self._code, module.code, module.new_code, code_slot, schedule.store),
            (self._predictor, module.predictor, module.new_predictor, adapting.slot[0], schedule.decide),
        ):
            loaded = Signal.like(new, name=unique_name(m, "loaded"))
            m.d.comb += [
                *copy_row(loaded, port.row),
                *copy_row(found, rows.read_data),
                old.eq(rows.read_data),
                rows.read_slot.eq(Mux(read, slot, read_slot)),
                rows.write_slot.eq(Mux(write, slot, adapting.slot[written])),
                rows.write_data.eq(Mux(write, loaded, new)),
                rows.write.eq(write | adapting.active[written]),
            ]
        if sums := self._sums:
            m.d.comb += [
                sums.write_slot.eq(evaluating.slot[schedule.activate]),
                sums.write_data.sum.eq(module.sum),
                sums.write.eq(evaluating.active[schedule.activate]),
                sums.read_slot.eq(slot),
                found.sum.eq(sums.read_data.sum),
            ]
        return Mux(delay_flag(m, read, READ_LATENCY), found, 0)

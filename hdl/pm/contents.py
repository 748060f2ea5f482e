"""Where modules keep their state, and the port that reads and writes it."""

from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Module, Signal
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from neural_cortex.golden.config import Contents
from neural_cortex.golden.layout import Field, Layout
from neural_cortex.golden.pm.config import PMConfig

from ..core import struct_of
from ..lib.ram import READ_LATENCY, Ram

ROW_LATENCY = 1 + READ_LATENCY


def row_of(fields: Iterable[Field]) -> data.StructLayout:
    _last, *members = struct_of(Layout(*fields)).members.items()
    return data.StructLayout(dict(members))


def widest_row(config: PMConfig) -> data.StructLayout:
    return row_of([*config.module_fields(config.most_inputs, config.most_modules), *config.sum_fields])


def copy_row(target: Any, source: Any) -> list[Any]:
    """Assign the parts that two rows share. Arrays are cut short, or padded with zeros."""
    shared = target.shape().members.keys() & source.shape().members.keys()
    return [target[part].eq(source[part]) for part, _ in target.shape() if part in shared]


def packed_rows(fields: Sequence[Field], contents: Contents, modules: range) -> list[int]:
    rows = []
    for module in modules:
        row = 0
        for field in reversed(fields):
            for value in reversed(contents[field.name][module].reshape(-1)[: field.count].tolist()):
                row = row << field.width | value % (1 << field.width)
        rows.append(row)
    return rows


class RowPort(wiring.Signature):
    """Reaches one module's whole state while no pattern is in flight.

    `found` follows `read` by `ROW_LATENCY` clocks, and is otherwise 0. `row` is taken a clock after `write`.
    """

    def __init__(self, config: PMConfig) -> None:
        super().__init__(
            {
                "module": Out(range(config.total_modules + 1)),
                "read": Out(1),
                "write": Out(1),
                "row": Out(widest_row(config)),
                "found": In(widest_row(config)),
            }
        )


class Rows(wiring.Component):
    """Stores some fields of the state of `slots` modules.

    It is a `Ram`, with that latency, or for one module a register that is read at once. It never stalls.
    """

    def __init__(
        self, fields: Sequence[Field], slots: int, contents: Contents | None, modules: range
    ) -> None:
        self._slots = slots
        self._init = None if contents is None else packed_rows(fields, contents, modules)
        super().__init__(
            {
                "read_slot": In(range(slots)),
                "read_data": Out(row_of(fields)),
                "write_slot": In(range(slots)),
                "write_data": In(row_of(fields)),
                "write": In(1),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        width = len(self.read_data.as_value())
        if self._slots == 1:
            row = Signal(width, init=self._init[0] if self._init else 0, reset_less=True)
            m.d.comb += self.read_data.eq(row)
            with m.If(self.write):
                m.d.sync += row.eq(self.write_data)
            return m

        m.submodules.ram = ram = Ram(width, self._slots, init=self._init)
        m.d.comb += [
            ram.read_address.eq(self.read_slot),
            self.read_data.eq(ram.read_data),
            ram.write_address.eq(self.write_slot),
            ram.write_data.eq(self.write_data),
            ram.write_enable.eq(self.write),
        ]
        return m

"""Counting the one-bit parts of Amaranth's netlist."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from amaranth import Fragment
from amaranth.hdl import _ir, _nir

from .fragments import ports_of

_ADDERS = ("+", "-")
_COMPARATORS = ("u<", "u>", "u<=", "u>=", "s<", "s>", "s<=", "s>=")
_SHIFTERS = ("<<", "u>>", "s>>")
_DELAY_LINE_STAGES = 3
"""From this many registers in a row, `synth_xilinx` makes a shift register in a LUT."""


def census(component: Any, platform: Any) -> Counter[str]:
    netlist = _ir.build_netlist(Fragment.get(component, platform), ports=ports_of(component))
    return _Census(netlist.cells).parts


def _varying(nets: Iterable[Any]) -> set[Any]:
    return {net for net in nets if not net.is_const}


class _Census:
    """Counts the parts in the fan-in of the outputs, one bit at a time."""

    def __init__(self, cells: Sequence[Any]) -> None:
        self.parts: Counter[str] = Counter()
        self._cells = cells
        self._counted: set[Any] = set()
        self._driven_register = {
            net: _nir.Net.from_cell(index, bit)
            for index, cell in enumerate(cells)
            if isinstance(cell, _nir.FlipFlop)
            for bit, net in enumerate(cell.data)
        }
        unvisited, live = _varying(cells[0].input_nets()), set()
        readers: dict[Any, set[Any]] = defaultdict(set, {net: {None} for net in unvisited})
        while unvisited:
            live |= unvisited
            sources = {net: _varying(self._visit(net)) for net in unvisited}
            for net, each in sources.items():
                for source in each:
                    readers[source].add(net)
            unvisited = set().union(*sources.values()) - live
        self._count_delay_lines(readers)

    def _count_delay_lines(self, readers: dict[Any, set[Any]]) -> None:
        """A delay line is a row of registers of which only the last has any other reader."""
        inputs = {
            net: cell.data[net.bit]
            for net in readers
            if isinstance(cell := self._cells[net.cell], _nir.FlipFlop)
        }
        before = {net: data for net, data in inputs.items() if data in inputs and len(readers[data]) == 1}
        for net in before.keys() - before.values():
            stages = 1
            while net in before:
                net, stages = before[net], stages + 1
            if stages >= _DELAY_LINE_STAGES:
                self._count("delay_line", 1, ("line", inputs[net]))
                self._count("delay_stage", stages, ("stages", inputs[net]))

    def _count(self, part: str, number: int, identity: Any) -> None:
        """Count each `identity` once, because synthesis merges equal cells that have the same inputs."""
        if identity not in self._counted:
            self._counted.add(identity)
            self.parts[part] += max(number, 0)

    def _visit(self, net: Any) -> Iterable[Any]:
        """Count what drives `net`, and return the nets that it depends on."""
        cell, bit = self._cells[net.cell], net.bit
        if isinstance(cell, _nir.Top):
            return ()
        if isinstance(cell, _nir.FlipFlop):
            data = cell.data[bit]
            self._count("flip_flop", not data.is_const, ("register", data))
            self._count("bare_flip_flop", not data.is_const and not self._is_logic(data), ("bare", data))
            return (data,)
        if isinstance(cell, _nir.AssignmentList):
            conditions, values = self._choices(net)
            varying = self._varying_choices(net, values)
            self._count("multiplexer", len(varying) - 1, net)
            self._count("gate", len(conditions) - max(len(varying), 1), ("select", *conditions))
            return [*conditions, *values]
        if isinstance(cell, _nir.Operator):
            return self._visit_operator(cell, net)
        if isinstance(cell, _nir.PriorityMatch):
            sources = [cell.en, *cell.inputs[: bit + 1]]
            self._count("gate", min(len(_varying(sources)) - 1, 1), net)
            return sources
        if isinstance(cell, _nir.Part):
            sources = cell.value[bit :: cell.stride]
            self._count("multiplexer", min(len(_varying(sources)), 1 << len(cell.offset)) - 1, net)
            return [*sources, *cell.offset]
        if isinstance(cell, _nir.AsyncReadPort | _nir.SyncReadPort):
            depth = self._cells[cell.memory].depth
            self._count("memory_bit", depth, net)
            self._count("memory_column", -(-depth // 16), ("column", net))
            writers = (
                port
                for port in self._cells
                if isinstance(port, _nir.SyncWritePort) and port.memory == cell.memory
            )
            return [*cell.addr, *(n for port in writers for n in (port.data[bit], port.en[bit], *port.addr))]
        if isinstance(cell, _nir.Matches):
            cared = [
                n for place, n in enumerate(cell.value[::-1]) if any(p[place] != "-" for p in cell.patterns)
            ]
            self._count("gate", len(_varying(cared)) - 1, (cell.patterns, *cared))
            return cared
        return list(cell.input_nets())

    def _visit_operator(self, cell: Any, net: Any) -> Iterable[Any]:
        operator, inputs, bit = cell.operator, cell.inputs, net.bit
        if operator == "m":
            sources = [inputs[0][0], inputs[1][bit], inputs[2][bit]]
            ways = len(_varying(sources[1:]))
            self._count("multiplexer" if ways == 2 else "gate", min(ways, 1), (operator, *sources))
        elif operator in ("~", "&", "|", "^"):
            sources = [value[bit] for value in inputs]
            self._count("gate", len(_varying(sources)) - 1, (operator, *sources))
        elif operator in _ADDERS:
            sources = [source for value in inputs for source in value[: bit + 1]]
            self._count("carry", 1, (operator, *sources))
            self._count("carry_chain", 1, ("chain", operator, *inputs))
        else:
            sources = [source for value in inputs for source in value]
            widths, identity = [len(_varying(value)) for value in inputs], (operator, *sources)
            if operator in _COMPARATORS:
                self._count("carry" if min(widths) else "gate", max(widths), identity)
                self._count("carry_chain", min(*widths, 1), ("chain", *identity))
            elif operator in _SHIFTERS:
                self._count("multiplexer", widths[1], net)
            elif operator == "*":
                self._count("carry", max(widths[0], 1) * max(widths[1], 1), identity)
            else:
                self._count("gate", sum(widths) - 1, identity)
        return sources

    def _choices(self, net: Any) -> tuple[list[Any], list[Any]]:
        """The conditions under which a bit is assigned, and the values that it can get."""
        cell, bit = self._cells[net.cell], net.bit
        conditions: list[Any] = []
        values = [cell.default[bit]]
        for assignment in cell.assignments:
            if 0 <= bit - assignment.start < len(assignment.value):
                if assignment.cond.is_const:
                    conditions, values = [], []
                else:
                    conditions.append(assignment.cond)
                values.append(assignment.value[bit - assignment.start])
        return conditions, values

    def _varying_choices(self, net: Any, values: list[Any]) -> set[Any]:
        """The values that need a multiplexer. An enable and a reset supply the old value and constants."""
        return _varying(values) - {self._driven_register.get(net)}

    def _is_logic(self, net: Any) -> bool:
        cell = self._cells[net.cell]
        if isinstance(cell, _nir.AssignmentList):
            choices = self._varying_choices(net, self._choices(net)[1])
            return len(choices) != 1 or self._is_logic(*choices)
        return not isinstance(cell, _nir.FlipFlop | _nir.Top | _nir.Instance)

"""A count of the one-bit parts in any design's Amaranth netlist, from which its LUTs can be estimated."""

from collections import Counter
from typing import Any

from amaranth import Cat, Instance, Module

from ..amaranth_internals.census import census
from ..lib.ram import Ram
from ..netlist import collector_paused


class _WithoutRams:
    """A platform on which each `Ram` is a black box, because its cost depends on where it is placed."""

    def __init__(self, multipliers: int) -> None:
        self.multipliers = multipliers

    def ram_form(self, ram: Ram) -> Module:
        m = Module()
        inputs = Cat(ram.read_address, ram.write_address, ram.write_data, ram.write_enable)
        m.submodules += Instance("ram", i_inputs=inputs, o_data=ram.read_data)
        return m


def count_parts(component: Any, multipliers: int = 0) -> Counter[str]:
    """Only bits that reach an output count, because synthesis prunes the rest.

    A `bare_flip_flop` has no logic before it, so where a LUT and a flip-flop share a cell it wastes the LUT.
    A `carry_chain` costs LUTs at its ends, besides those for each `carry`. A `memory_column` is one bit of up
    to 16 words, as LUT RAM holds them; on a chip with none, each `memory_bit` becomes a `register_bit`.
    """
    with collector_paused():
        return census(component, _WithoutRams(multipliers))

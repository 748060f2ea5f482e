"""A design with free inputs, and the statements to be checked on it."""

from typing import Any

from amaranth import Cat, ClockDomain, Instance, Module, Mux, Signal, Value
from amaranth.asserts import AnyConst, AnySeq
from amaranth.lib import wiring

from ..parts import Part
from ..rams import StrictRams, strict_rtlil

TOP = "harness"


def choose_freely(m: Module, component: Any, flow: Any) -> None:
    for _, member, value in component.signature.flatten(component):
        if member.flow == flow and len(Value.cast(value)):
            m.d.comb += Value.cast(value).eq(AnySeq(len(Value.cast(value))))


def implies(condition: Any, fact: Any) -> Any:
    return ~Value.cast(condition).bool() | fact.bool()


class Harness(wiring.Component):
    """The solver chooses the inputs and `reset` on every clock, the RAMs' first contents and undefined reads.

    A property may drive an input itself, through `m`. Registers that it adds are reset with the design.
    """

    def __init__(self, design: Any) -> None:
        super().__init__({"clk": wiring.In(1)})
        self.m = m = Module()
        m.domains.sync = domain = ClockDomain()
        self.reset = domain.rst
        m.d.comb += [domain.clk.eq(self.clk), self.reset.eq(AnySeq(1))]
        self.design = Part.of(design, StrictRams(junk=lambda m, word: AnySeq(len(word))))
        m.submodules.design = self.design.fragment
        choose_freely(m, design, wiring.In)
        self.claims: dict[str, Any] = {}
        self.covers: dict[str, Any] = {}
        self.hints = [self.reset.eq(0)]
        """Inputs that are fixed while covers are sought, which shortens the search."""
        self._assumptions: list[Any] = []

    def stand_in_for(self, path: str) -> Any:
        """Take a part's logic out of the design and let the solver drive its outputs. Returns its ports."""
        part = self.design[path]
        part.fragment.statements.clear()
        part.fragment.subfragments.clear()
        choose_freely(self.m, part.ports, wiring.Out)
        return part.ports

    def assume(self, fact: Any, *, when: Any = 1) -> None:
        self._assumptions.append(implies(when, fact))

    def claim(self, name: str, fact: Any, *, when: Any = 1) -> None:
        """Claims of the same name add up."""
        self.claims[name] = self.claims.get(name, 1) & implies(when, fact)

    def cover(self, name: str, event: Any) -> None:
        self.covers[name] = event.bool()

    def any(self, width: int) -> Any:
        value = Signal(width)
        self.m.d.comb += value.eq(AnySeq(width))
        return value

    def any_constant(self, bound: int) -> Any:
        value = Signal(range(bound))
        self.m.d.comb += value.eq(AnyConst(max(len(value), 1)))
        self.assume(value < bound)
        return value

    def past(self, value: Any) -> Any:
        before = Signal(len(Value.cast(value)))
        self.m.d.sync += before.eq(value)
        return before

    def count(self, up: Any, down: Any, most: int) -> Any:
        """The pulses on `up` less those on `down`, with room to exceed `most`."""
        count = Signal(range(most + 2))
        self.m.d.sync += count.eq(count + up - down)
        return count

    def steady_for(self, condition: Any, clocks: int) -> Any:
        """Whether `condition` holds now, and did on the `clocks` before."""
        run = Signal(clocks)
        self.m.d.sync += run.eq(Mux(condition, Cat(1, run), 0))
        return condition & run[-1]

    def rtlil(self, checked: dict[str, Any], cell: str) -> str:
        """The design with its assumptions, and an `$assert` or a `$cover` cell for each of `checked`."""
        for number, fact in enumerate(self._assumptions):
            self.m.submodules[f"assumption{number}"] = Instance("$assume", i_A=fact, i_EN=Value.cast(1))
        for name, fact in checked.items():
            self.m.submodules[name] = Instance(cell, i_A=fact, i_EN=Value.cast(1))
        # Amaranth escapes the type of an instance, and gives its own assertions no names.
        return strict_rtlil(self, TOP).replace("cell \\$", "cell $")

    def elaborate(self, platform: Any) -> Module:
        return self.m

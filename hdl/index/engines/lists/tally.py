"""A small count of searches at one stage of the sweep."""

from typing import Any

from amaranth import Cat, Module, Signal


def tally(m: Module, up: Any, down: Any, most: int, name: str) -> Any:
    """A thermometer code, so that "any" is its first bit and "full" its last, with no logic after them."""
    code = Signal(most, name=name)
    with m.If(up & ~down):
        m.d.sync += code.eq(Cat(1, code))
    with m.Elif(down & ~up):
        m.d.sync += code.eq(code[1:])
    return code

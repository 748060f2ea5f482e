"""Small pieces of logic for the rules. Unlike the core's data registers, all of these are reset."""

from collections.abc import Iterator
from functools import reduce
from typing import Any

from amaranth import Module, Mux, Signal, Value

Rules = Iterator[tuple[str, Any]]
"""Each event's name, and the condition for it."""


def wire(m: Module, value: Any) -> Any:
    """Amaranth repeats the logic of an expression at each use, and that of a signal only once."""
    signal = Signal(Value.cast(value).shape())
    m.d.comb += signal.eq(value)
    return signal


def later(m: Module, value: Any, clocks: int = 1) -> Any:
    for _ in range(clocks):
        value, before = Signal(Value.cast(value).shape()), value
        m.d.sync += value.eq(before)
    return value


def extreme(m: Module, beats: Any, values: list[Any]) -> Any:
    """The least of `values` by `lt`, or the greatest by `gt`."""
    return reduce(lambda first, second: wire(m, Mux(beats(first, second), first, second)), values)


def countdown(m: Module, start: Any, count: Any, step: Any = 1) -> Any:
    """It is `count` on the clock after `start`, and falls to 0 on the clocks with `step`."""
    left = Signal(Value.cast(count).shape())
    m.d.sync += left.eq(Mux(start, count, left - (step & left.any())))
    return left


def highest_since(m: Module, clear: Any, valid: Any, value: Any) -> Any:
    highest = Signal(len(value))
    with m.If(clear):
        m.d.sync += highest.eq(0)
    with m.Elif(valid & (value > highest)):
        m.d.sync += highest.eq(value)
    return highest

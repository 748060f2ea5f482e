"""The sums and limits of a module's datapath."""

from collections.abc import Sequence
from typing import Any

from amaranth import Const, Module, Mux, Signal

from ..lib.arithmetic import at_least

RADIX = 4
"""Terms added in one clock."""


def sum_clocks(terms: int, leave: int = 1) -> int:
    clocks = 1
    while -(-terms // RADIX**clocks) > leave:
        clocks += 1
    return clocks


def pipelined_sum(
    m: Module, terms: Sequence[Any], values: range, when: Any, name: str, leave: int = 1
) -> Any:
    """The sum of terms within `values`, `sum_clocks` after `when`. No register follows the last `leave`."""
    for clock in range(1, sum_clocks(len(terms), leave) + 1):
        groups = [terms[start : start + RADIX] for start in range(0, len(terms), RADIX)]
        shape = range(values[0] * RADIX**clock, values[-1] * RADIX**clock + 1)
        terms = [Signal(shape, name=f"{name}{n}_d{clock}", reset_less=True) for n in range(len(groups))]
        # The enable stops toggling between inputs, which saves power and simulation time.
        with m.If(when if clock == 1 else 1):
            m.d.sync += [term.eq(sum(group[1:], group[0])) for term, group in zip(terms, groups, strict=True)]
    return sum(terms[1:], terms[0])


def negated_if(negative: Any, value: Any) -> Any:
    """As an inversion and a carry, which the adder that follows absorbs at no cost."""
    return Mux(negative, ~value, value) + negative


def times(factor: int, value: Any) -> Any:
    """A product with a constant, as shifts and adds, so that no DSP block is inferred."""
    terms = [value.shift_left(bit) for bit in range(factor.bit_length()) if factor >> bit & 1] or [Const(0)]
    return sum(terms[1:], terms[0])


def merged(values: Sequence[Any]) -> Any:
    """The bitwise OR, as a balanced tree."""
    half = len(values) // 2
    return merged(values[:half]) | merged(values[half:]) if half else values[0]


def at_most(value: Any, bound: int) -> Any:
    """`value <= bound`, with a comparator only as wide as the bound, and none if that is all ones."""
    bits = bound.bit_length()
    within = ~value[bits:].any()
    return within & (value[:bits] <= bound) if bound & (bound + 1) else within


def clip(value: Any, low: int, high: int) -> Any:
    """A signed value limited to `low` (0 or less) and `high`."""
    negative, rest = value[-1], value[:-1]
    too_low = negative & ~at_least(rest, (1 << len(rest)) + low) if low else negative
    # The test may as well include `high`; choose the bound with fewer bits to look at.
    too_high = ~negative & at_least(rest, high + high % 2)
    return Mux(too_low, low, Mux(too_high, high, value))

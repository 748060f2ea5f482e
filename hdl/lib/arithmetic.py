"""Pipelined arithmetic in plain logic: one adder a stage, a new operand every clock, and no DSP block.

These add statements to the module, so call them outside any `If` or `State`, which would gate them.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import add, and_, or_, xor
from typing import Any, NamedTuple

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.utils import ceil_log2

from .pipeline import Pipelined, delay, unique_name

GATES_PER_CLOCK = 2


def _tree(m: Module, values: Sequence[Any], combine: Callable[..., Any], fan_in: int, name: str) -> Pipelined:
    """Combines `fan_in` values in each register, until one is left."""
    latency = 0
    while len(values) > 1:
        groups = (values[start : start + fan_in] for start in range(0, len(values), fan_in))
        latency += 1
        values = [delay(m, reduce(combine, group), name=f"{name}_d{latency - 1}") for group in groups]
    return Pipelined(values[0], latency)


def total(m: Module, terms: Sequence[Any], name: str = "sum") -> Pipelined:
    """The sum, by a tree of adders."""
    return _tree(m, terms, add, 2, name)


def larger(value: Any, other: Any) -> Any:
    return Mux(exceeds(value, other), value, other)


def largest(m: Module, values: Sequence[Any], name: str = "largest") -> Pipelined:
    """The maximum, by a tree of comparators."""
    return _tree(m, values, larger, 2, name)


def any_of(m: Module, values: Sequence[Any], name: str = "any") -> Pipelined:
    """The bitwise OR, by a tree with one look-up table a stage. It takes at least one clock."""
    return _tree(m, values, or_, 4, name) if len(values) > 1 else Pipelined(delay(m, values[0], name=name), 1)


def any_of_clocks(values: int) -> int:
    return max(-(-ceil_log2(values) // 2), 1)


def multiply(m: Module, multiplier: Any, multiplicand: Any, name: str = "product") -> Pipelined:
    """The product. The multiplier should be the narrower operand, or a positive integer."""
    if isinstance(multiplier, int):
        shifts = [bit for bit in range(multiplier.bit_length()) if multiplier >> bit & 1]
        return total(m, [multiplicand.shift_left(bit) for bit in shifts], name)
    terms = [Mux(multiplier[bit], multiplicand, 0).shift_left(bit) for bit in range(len(multiplier))]
    product = total(m, terms, name)
    return Pipelined(product.value[: len(multiplier) + len(multiplicand)], product.latency)


def divide(m: Module, dividend: Any, divisor: Any, quotient_bits: int) -> tuple[Pipelined, Pipelined]:
    """Quotient and remainder by long division. The quotient must fit `quotient_bits`."""
    divisor = Value.cast(divisor)
    remainder, digits = dividend[quotient_bits:], dividend[:quotient_bits]
    for stage in range(quotient_bits):
        # Each stage moves one dividend bit out of the top of `digits` and one quotient bit in below.
        partial = Cat(digits[-1], remainder)
        difference = partial - divisor
        fits = ~difference[-1]
        remainder = delay(
            m, Mux(fits, difference.as_unsigned(), partial)[: len(divisor)], name=f"remainder_d{stage}"
        )
        digits = delay(m, Cat(fits, digits[:-1]), name=f"digits_d{stage}")
        if not isinstance(divisor, Const):
            divisor = delay(m, divisor, name=f"divisor_d{stage}")
    return Pipelined(digits, quotient_bits), Pipelined(remainder, quotient_bits)


def exceeds(value: Any, other: Any) -> Any:
    """`value > other` as a borrow, which is smaller: Yosys gives `>` an equality test too."""
    return (Value.cast(other) - Value.cast(value))[-1]


def at_least(value: Any, bound: int) -> Any:
    """`value >= bound` as plain gates, which are faster than the carry chain that `>=` becomes."""
    if bound >> len(value):
        return Const(0)
    result = Const(1)
    for bit in range(len(value)):
        if bound % (2 << bit):
            result = value[bit] & result if bound >> bit & 1 else value[bit] | result
    return result


def several(bits: Any) -> Any:
    """Whether more than one of `bits` is set, as a balanced tree of gates."""
    if len(bits) < 2:
        return Const(0)
    low, high = bits[: len(bits) // 2], bits[len(bits) // 2 :]
    return several(low) | several(high) | (low.any() & high.any())


class _Gate(NamedTuple):
    """A function of at most four bits, so one look-up table. `_counter` numbers the operands."""

    function: Callable[..., Any]
    operands: tuple[int, ...]
    depth: int


def _parity(*bits: Any) -> Any:
    return reduce(xor, bits)


def _all(*bits: Any) -> Any:
    return reduce(and_, bits)


def _majority(a: Any, b: Any, c: Any) -> Any:
    return a & b | (a | b) & c


def _two_or_three(a: Any, b: Any, c: Any, d: Any) -> Any:
    return a & b ^ c & d ^ (a ^ b) & (c ^ d)


def _middle_carry(first_four: Any, fourth: Any, all_seven: Any) -> Any:
    """The carry from adding the sums of bits 1 to 3 and 5 to 7 to bit 4, found from two parities."""
    return first_four & ~all_seven | ~first_four & fourth


def _counter(inputs: int) -> tuple[list[_Gate], list[int]]:
    """Gates that reduce `inputs` bits to their count, and the bits of that count.

    Bits are numbered as they arise: the inputs, then the gates. Adding seven bits at once takes five gates
    where three full adders take six, and adding the last four takes three. So 16 bits take 21, not 30.
    """
    gates: list[_Gate] = []

    def depth(bit: int) -> int:
        return 0 if bit < inputs else gates[bit - inputs].depth

    def gate(function: Callable[..., Any], *operands: int) -> int:
        gates.append(_Gate(function, operands, max(map(depth, operands)) + 1))
        return inputs + len(gates) - 1

    count, ones, twos = [], list(range(inputs)), list[int]()
    while ones:
        fours = []
        while len(ones) > 1:
            ones.sort(key=depth)
            taken = len(ones) if len(ones) <= 4 else 7 if len(ones) >= 7 and len(ones) != 8 else 3
            bits, ones = ones[:taken], ones[taken:]
            parity = gate(_parity, *bits[:4])
            if taken == 7:
                first_four, parity = parity, gate(_parity, parity, *bits[4:])
                twos += [gate(_majority, *bits[:3]), gate(_majority, *bits[4:])]
                twos.append(gate(_middle_carry, first_four, bits[3], parity))
            else:
                twos.append(gate({2: _all, 3: _majority, 4: _two_or_three}[taken], *bits))
                fours += [gate(_all, *bits)] if taken == 4 else []
            ones.append(parity)
        count += ones
        ones, twos = twos, fours
    return gates, count[: inputs.bit_length()]


def count_ones_clocks(inputs: int) -> int:
    return -(-max((gate.depth for gate in _counter(inputs)[0]), default=1) // GATES_PER_CLOCK)


def count_ones(m: Module, words: Sequence[Any]) -> list[Any]:
    """For each bit position, how many of `words` have it set: one word per bit of the counts, lowest first.

    They follow by `count_ones_clocks`. Working on whole words keeps simulation fast.
    """
    gates, count = _counter(len(words))
    bits = [Pipelined(word, 0) for word in words]
    for function, operands, depth in gates:
        clock = (depth - 1) // GATES_PER_CLOCK
        value = Signal(len(words[0]), name=unique_name(m, "partial_count"))
        m.d.comb += value.eq(function(*(bits[operand].at(m, clock) for operand in operands)))
        bits.append(Pipelined(value, clock))
    return [bits[bit].at(m, count_ones_clocks(len(words))) for bit in count]

"""Jaccard similarity: exactly for one name a clock, and roughly for a whole row."""

import math
from typing import Any

from amaranth import Cat, Const, Module, Mux

from neural_cortex.golden.index.config import IndexConfig

from ..lib.arithmetic import divide, multiply
from ..lib.pipeline import Pipelined, delay, register, unique_name

_FRACTION_BITS = 5
_STEPS = 1 << _FRACTION_BITS
_LOGARITHMS = [round(_STEPS * math.log2(1 + mantissa / _STEPS)) for mantissa in range(_STEPS)]
ESTIMATE_CLOCKS = 4


def similarity(m: Module, config: IndexConfig, score: Any, sizes: Any, factor: Any) -> Pipelined:
    """score ÷ union, with `config.similarity_bits` of fraction. `sizes` is the sum of the two sizes."""
    both = multiply(m, factor, delay(m, sizes, name="sizes"))
    score = delay(m, score, both.latency + 1, name="score")
    union = delay(m, (both.value - score)[: config.similarity_bits // 2], name="union")
    dividend = delay(m, score).shift_left(config.similarity_bits)
    quotient, _ = divide(m, dividend, union, config.similarity_bits + 1)
    return Pipelined(quotient.value, quotient.latency + both.latency + 2)


def _logarithm(m: Module, value: Any, name: str) -> Any:
    """log2 of a positive value, in fixed point, two clocks later. The integer part is never all ones."""
    exponent = register(unique_name(m, f"{name}_exponent"), range(len(value) + 1))
    mantissa = register(unique_name(m, f"{name}_mantissa"), _FRACTION_BITS)
    m.d.sync += [exponent.eq(0), mantissa.eq(0)]
    for bit in range(1, len(value)):
        with m.If(value[bit]):
            below = Cat(Const(0, _FRACTION_BITS), value[:bit])
            m.d.sync += [exponent.eq(bit), mantissa.eq(below[-_FRACTION_BITS:])]
    columns = (
        sum((entry >> bit & 1) << row for row, entry in enumerate(_LOGARITHMS))
        for bit in range(_FRACTION_BITS)
    )
    fraction = Cat(Const(column, _STEPS).bit_select(mantissa, 1) for column in columns)
    return delay(m, Cat(fraction, exponent), name=f"{name}_logarithm")


def _logarithm_spread(largest: int) -> float:
    """How far the errors of `_logarithm` lie apart, in its last place, over the values up to `largest`."""
    dropped = 1 - 0.5 ** max(largest.bit_length() - 1 - _FRACTION_BITS, 0)
    errors = [
        entry - _STEPS * math.log2(1 + (mantissa + lost) / _STEPS)
        for mantissa, entry in enumerate(_LOGARITHMS)
        for lost in (0, dropped)
    ]
    return max(errors) - min(errors)


def estimate(m: Module, score: Any, sizes: Any) -> Any:
    """log(score ÷ sizes) plus a constant, after `ESTIMATE_CLOCKS`. It is 0 for a score of 0.

    The ratio rises with the similarity, and its logarithm needs no multiplier in each lane.
    """
    score, sizes = delay(m, score, name="score"), delay(m, sizes, name="sizes")
    ratio = _logarithm(m, score, "score") + ~_logarithm(m, sizes, "sizes")
    return delay(m, Mux(delay(m, score == 0, 2, name="no_score"), 0, ratio), name="estimate")


def estimate_tolerance(config: IndexConfig) -> int:
    """A name whose estimate is this far below another's is certain to be less similar."""
    return math.floor(_logarithm_spread(config.max_score) + _logarithm_spread(2 * config.longest)) + 1
